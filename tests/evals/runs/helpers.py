"""Makes runs through the API, as Pipecat's users and the runner do."""

import json
import secrets

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT

from decimal_web.clock import now_us
from tests.traces_for_tests import SAMPLES

PIPECAT = SAMPLES / "pipecat"


def sample_lines(name):
    return [json.loads(line) for line in (PIPECAT / name).read_text().splitlines()]


def upload(api, content, **fields):
    """`content` is bytes, or a list of results."""
    data = content if isinstance(content, bytes) else "\n".join(map(json.dumps, content)).encode()
    form = {"file": SimpleUploadedFile("results.jsonl", data), "agent_name": "shop"} | fields
    return api.post("runs/import", form, MULTIPART_CONTENT)


def scripted(name, outcome, attempt=1):
    """A Pipecat line with the outcome P (passed), F (failed), E (errored) or S (skipped)."""
    return {
        "scenario": name,
        "attempt": attempt,
        "passed": outcome == "P",
        "error": "No such file." if outcome == "E" else None,
        "skipped": "No audio." if outcome == "S" else None,
        "failures": [{"kind": "text_mismatch", "turn_index": 1, "reason": "It lacks 30."}] * (outcome == "F"),
    }


def results(**cases):
    """`a="PF"` is the case a, which passed and then failed."""
    return [scripted(name, letter, n) for name, letters in cases.items() for n, letter in enumerate(letters, 1)]


def reply(output="", **fields):
    return {"span_id": secrets.token_hex(8), "start_us": now_us() - 9000, "end_us": now_us(), "output": output} | fields


def run_attempts(api, *attempts):
    """Each attempt is (turns, replies). Returns the run's id and the trace ids."""
    run_id = api.post("runs", {"agent_name": "shop", "source": "runner"}).json()["id"]
    trace_ids = api.post(f"runs/{run_id}/trace-ids", {"count": len(attempts)}).json()["trace_ids"]
    batch = [
        {"name": f"case {index}", "trace_id": trace_ids[index], "turns": turns, "replies": replies}
        for index, (turns, replies) in enumerate(attempts)
    ]
    for added in (len(batch), 0):  # The second is a retry.
        assert api.post(f"runs/{run_id}/cases", {"attempts": batch}).json() == {"added": added}
    return run_id, trace_ids


def cases_of(api, run_id):
    """Each case whole, by its name."""
    heads = api.get(f"runs/{run_id}/cases").json()["cases"]
    return {head["name"]: api.get(f"runs/{run_id}/cases/{head['id']}").json() for head in heads}
