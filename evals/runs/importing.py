"""Stores a file of Pipecat results as a run."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import islice
from typing import IO, NamedTuple

import msgspec

from decimal_web.clock import now_us
from decimal_web.errors import Invalid, Refusal
from decimal_web.limits import NAME_LENGTH
from decimal_web.storage import workspace_turn
from decimal_web.text import check_depth
from evals.ingest.store import pack, store_packed
from evals.runs import pipecat
from evals.runs.masking import masked_structs
from evals.runs.models import Run
from evals.runs.results import CaseOutcome, CaseResult
from evals.runs.store import (
    PIPECAT_SOURCE,
    add_cases,
    case_key,
    change_run,
    digest,
    known_uids,
    new_case,
    preview,
    start_run,
)
from traces import record
from traces.formats.files.json_values import read_values
from traces.formats.values import check_trace_limits

BATCH = 200
ERRORS_SHOWN = 100
NO_TEXT = "This Pipecat result does not hold the whole conversation, so evaluators do not apply to it."


class UnreadLine(msgspec.Struct):
    line: int
    detail: str


class Imported(NamedTuple):
    run: Run
    added: int
    errors: list[UnreadLine]
    error_count: int


def import_pipecat(
    workspace_id: int, agent_name: str, file: IO[bytes], *, label: str = "", file_name: str = "", run: Run | None = None
) -> Imported:
    """The same results under the same label are the same run. `run` is one that is going, to add them to instead."""
    fingerprint, errors, error_count = _survey(file)
    target = run or _run_for(workspace_id, agent_name, digest(fingerprint, label), label, file_name)
    results, added = _results(agent_name, file), 0
    while batch := dict(islice(results, BATCH)):
        added += _store(target, batch)
    if run is None:
        change_run(target, state=Run.State.FINISHED, unread_lines=error_count)
    elif added:
        change_run(run, unread_lines=run.unread_lines + error_count)
    return Imported(target, added, errors, error_count)


def _lines(file: IO[bytes]) -> Iterator[tuple[str, CaseResult] | UnreadLine]:
    for line, row, problem in read_values(file):
        try:
            if problem:
                raise Invalid(problem)
            check_depth(row)
            check_trace_limits(size=len(msgspec.json.encode(row)))
            yield digest(row), pipecat.read_result(row)
        except Refusal as error:
            yield UnreadLine(line, str(error))


def _survey(file: IO[bytes]) -> tuple[str, list[UnreadLine], int]:
    """A fingerprint of the results, the first lines that are not results, and the number of those."""
    fingerprint, found, errors, error_count = blake2b(), False, [], 0
    for line in _lines(file):
        if isinstance(line, UnreadLine):
            error_count += 1
            errors += [line] if error_count <= ERRORS_SHOWN else []
        else:
            found = True
            fingerprint.update(line[0].encode())
    if not found:
        cause = f"Line {errors[0].line}: {errors[0].detail}" if errors else "It is empty."
        raise Invalid(f"`file` holds no Pipecat result. {cause}")
    return fingerprint.hexdigest(), errors, error_count


def _results(agent_name: str, file: IO[bytes]) -> Iterator[tuple[str, CaseResult]]:
    """By an id made from the line, so that a file that has grown adds only its new lines to the agent's traces."""
    seen: Counter[str] = Counter()
    for line in _lines(file):
        if not isinstance(line, UnreadLine):
            seen[line[0]] += 1
            yield digest(agent_name, line[0], seen[line[0]]), line[1]


def _run_for(workspace_id: int, agent_name: str, fingerprint: str, label: str, file_name: str) -> Run:
    with workspace_turn(workspace_id):
        same = Run.objects.filter(workspace_id=workspace_id, agent__name=agent_name, fingerprint=fingerprint)
        fields = {"label": label, "setup": preview(file_name, NAME_LENGTH), "fingerprint": fingerprint}
        return same.select_related("agent").first() or start_run(workspace_id, agent_name, Run.Source.PIPECAT, **fields)


def _store(run: Run, batch: dict[str, CaseResult]) -> int:
    keys = [case_key(result.name, result.entry) for result in batch.values()]
    cases = list(
        map(new_case, batch, keys, masked_structs(run.workspace_id, list(batch.values()), CaseResult), strict=True)
    )
    counted = (CaseOutcome.PASSED, CaseOutcome.FAILED)
    traces = [pack(_trace(run, case.row.uid, case.result)) for case in cases if case.result.outcome in counted]
    with workspace_turn(run.workspace_id):
        known = known_uids(run, batch)
        if fresh := [case for case in cases if case.row.uid not in known]:
            add_cases(run, fresh, traced=store_packed(run.workspace_id, traces))
    return len(fresh)


def _trace(run: Run, uid: str, result: CaseResult) -> record.Trace:
    """It has no end, because the length of a whole call is not the latency of a reply."""
    passed = result.outcome is CaseOutcome.PASSED
    name = "simulation" if result.simulation else "scenario"
    reason = f"{result.name}: {result.reason or ('passed' if passed else 'failed')}"
    said = result.simulation.conversation if result.simulation else []
    trace = record.Trace(
        id=uid,
        agent=run.agent.name,
        source_type="evaluation",
        start_us=now_us(),
        input="\n".join(line.text for line in said if line.role == "user"),
        output="\n".join(line.text for line in said if line.role == "assistant"),
        tool_calls=[record.ToolCall(line.tool.name, line.tool.args) for line in said if line.tool],
        scores=[record.SentScore(name, PIPECAT_SOURCE, float(passed), passed, reason, source_label="Pipecat")],
        metadata={"scenario": result.name, "entry": result.entry, "attempt": result.attempt},
    )
    if not trace.input and not trace.output:
        trace.capture_hint = NO_TEXT
    return trace
