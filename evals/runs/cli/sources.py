"""Finds the cases and the runs that a command line names."""

import io
import re
import sys
from itertools import count
from pathlib import Path

import msgspec

from decimal_web.errors import Invalid, NotFound
from evals.runs.case_files import read_cases
from evals.runs.cases import Script
from evals.runs.cli.server import Server
from evals.runs.shapes import RunList

DATASET_PREFIX = "dataset:"
DATASETS_AT_ONCE = 100
_RUN_ID = re.compile(r"(?:https?://\S+/runs/)?([0-9]{1,18})(?:\?\S*)?")


class _Dataset(msgspec.Struct):
    id: str | int
    name: str
    current_version_id: str | None = None


class _Datasets(msgspec.Struct):
    datasets: list[_Dataset]


def load_cases(server: Server, source: str) -> list[Script]:
    """`source` is a file, `-` for standard input, or a saved dataset's name or id."""
    path = Path(source)
    if source == "-":
        data = sys.stdin.buffer.read()
    elif path.exists() and not source.startswith(DATASET_PREFIX):
        data = path.read_bytes()
    else:
        data = _download(server, source.removeprefix(DATASET_PREFIX))
    try:
        return read_cases(io.BytesIO(data))
    except Invalid as error:
        raise Invalid(f"{source} cannot be run.\n{error}") from None


def find_run_id(server: Server, name: str, agent_name: str | None, baseline_for: int | None = None) -> int:
    """`name` is a run's id or URL, `latest`, or a label, which stands for the newest run that has it.

    A baseline is the newest that has finished, so that one which is going at the same time holds nobody up.
    """
    if match := _RUN_ID.fullmatch(name.strip()):
        return int(match[1])
    if agent_name is None:
        raise Invalid(f"Give --agent too, to find the run {name!r}.")
    label = None if name == "latest" else name.removeprefix("label:")
    for run in server.get("runs", RunList, agent_name=agent_name, label=label).runs:
        if baseline_for is None or (run.id != baseline_for and run.state == "finished"):
            return run.id
    wanted = "run" if baseline_for is None else "other finished run"
    raise NotFound(f"The agent {agent_name!r} has no {wanted}" + (f" labelled {label!r}." if label else "."))


def _download(server: Server, name: str) -> bytes:
    for offset in count(0, DATASETS_AT_ONCE):
        datasets = server.get("datasets", _Datasets, limit=DATASETS_AT_ONCE, offset=offset).datasets
        if found := next((dataset for dataset in datasets if name in (dataset.name, str(dataset.id))), None):
            version = server.get(f"datasets/{found.id}", _Dataset).current_version_id
            if version is None:
                raise Invalid(f"The dataset {name!r} has no version yet. Build one first.")
            return server.get(f"datasets/{found.id}/versions/{version}/export", bytes, format="jsonl")
        if len(datasets) < DATASETS_AT_ONCE:
            break
    raise NotFound(f"There is no file or saved dataset named {name!r}.")
