"""Seeded damage to real recordings. Whatever comes of it is refused or stored, and what is stored can be read."""

import gzip
import json
import random

import pytest

from evals.ingest.store import pack
from evals.otlp.assembly import receive
from tests.otlp_for_tests import FOLDER, SAMPLES, recorded_body
from traces.formats.otlp import wire
from traces.formats.otlp.assemble import assemble
from traces.formats.otlp.pieces import joined
from traces.formats.values import json_or_text
from traces.models import Trace

ODD = [
    None,
    True,
    -1,
    2**63 - 1,
    1e300,
    "",
    "\0",
    "NaN",
    '"',
    "[{",
    "[" * 300,
    [],
    {},
    [[]],
    [None],
    [{}],
    {"type": []},
]
ODD += [{"type": "tool", "data": {"content": {}}}, {"role": {}, "content": 1}, [["user"]], {"args": 1, "kwargs": []}]
REQUESTS = [request for sample in SAMPLES.values() for request in sample["requests"]]
BODIES = [recorded_body(r) for r in REQUESTS if r["signal"] == "traces" and r["content_type"].endswith("protobuf")]
BODIES += [gzip.decompress(path.read_bytes()) for path in sorted((FOLDER.parent / "frameworks").iterdir())]


def damaged(value, rng, rate):
    if rng.random() < rate:
        return rng.choice(ODD)
    if isinstance(value, dict):
        return {key: damaged(item, rng, rate) for key, item in value.items() if rng.random() > rate}
    if isinstance(value, list):
        return [damaged(item, rng, rate) for item in value]
    return value if (inner := json_or_text(value)) is value else json.dumps(damaged(inner, rng, rate))


def damaged_traces(body, rng):
    traces, rate = wire.read_protobuf_spans(body).traces, rng.choice([0.03, 0.1, 0.3])
    for pieces in traces.values():
        for part in [*pieces.spans, *(event for span in pieces.spans for event in span.events)]:
            part.attributes = {key: damaged(value, rng, rate) for key, value in part.attributes.items()}
    return traces


def test_any_value_in_any_attribute_is_read():
    rng, read = random.Random(1), 0
    for body in BODIES * 8:
        for uid, pieces in damaged_traces(body, rng).items():
            if assembled := assemble(uid, joined([pieces])):
                read += bool(pack(assembled.trace).body)
    assert read > len(BODIES) * 6


def test_damaged_traces_are_stored_and_shown(workspace, api):
    rng = random.Random(2)
    for body in BODIES:
        assert not receive(workspace.id, damaged_traces(body, rng)).refused
    uids = Trace.objects.values_list("uid", flat=True)
    assert {api.get(f"traces/{uid}").status_code for uid in uids} == {200}


@pytest.mark.parametrize("signal", ["traces", "logs", "scores"])
def test_damaged_requests_give_no_500(api, signal):
    rng, statuses = random.Random(signal), set()
    for request in rng.choices([request for request in REQUESTS if request["signal"] == signal], k=40):
        body = bytearray(recorded_body(request))
        if request["content_type"] == "application/json":
            body = json.dumps(damaged(json.loads(body), rng, 0.1 if signal == "scores" else 0.002)).encode()
        else:
            body[rng.randrange(len(body))] = rng.randrange(256)
        statuses.add(api.post(request["path"], bytes(body), request["content_type"]).status_code)
    assert len(statuses) > 1
    assert max(statuses) < 500
