import json
import random

import pytest
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from tests.otlp_for_tests import SAMPLES, post_recorded, recorded_body
from traces.bodies import read_record
from traces.formats.values import json_or_text
from traces.models import Trace


@pytest.mark.parametrize("name", SAMPLES)
def test_a_recording_gives_the_true_answers(api, name):
    sample = SAMPLES[name]
    for request in sample["requests"]:
        assert post_recorded(api, request).status_code in (200, 202)

    trace = api.get(f"traces/{sample['trace_id']}").json()
    record = read_record(Trace.objects.get().id)
    absent = sample["not_in_recording"]
    for field in ("agent_name", "session_id", "input", "output", "status", "input_tokens", "total_tokens"):
        assert (trace[field] or None) == (None if field in absent else sample[field]), field
    assert len(trace["spans"]) == sample["span_count"]
    assert (sample["error"] or "") in record.error
    assert record.documents == sample.get("retrieved_documents", [])
    assert bool(record.capture_hint) == ("output" in absent)
    for call, true in zip(trace["tool_calls"], [] if "tool_calls" in absent else sample["tool_calls"], strict=True):
        assert [call[key] for key in ("name", "args", "failed")] == [true[key] for key in ("name", "args", "failed")]
        assert call["result"] == json_or_text(true["result"])
        assert "tool_calls.error" in absent or true.get("error", "") in (call["error"] or "")
    for call, true in zip(record.llm_calls, sample["llm_calls"], strict=True):
        assert call.model in (true["model"], true["response_model"])
        counts = [call.input_tokens, call.output_tokens, call.cached_tokens or 0, call.reasoning_tokens or 0]
        assert counts == [true[f"{kind}_tokens"] for kind in ("input", "output", "cached_input", "reasoning")]
    true_scores = [(true["name"], true["score"]) for true in sample.get("evaluations", [])]
    true_scores += [("helpful", 1)] if name == "langfuse_sdk" else []
    assert [(score.name, score.score) for score in record.scores] == true_scores
    assert Trace.objects.get().cost_usd > 0


@pytest.mark.parametrize("name", SAMPLES)
def test_any_order_split_and_repeat_ends_in_the_same_trace(api, work, name):
    for request in SAMPLES[name]["requests"]:
        post_recorded(api, request)
    work()
    expected = outcome()

    for seed in range(2):
        Trace.objects.all().delete()
        rng = random.Random(f"{name} {seed}")
        items = [item for request in SAMPLES[name]["requests"] for item in one_at_a_time(request)]
        items += rng.sample(items, 2)
        rng.shuffle(items)
        while items:
            path, content_type, body = items.pop()
            while content_type.endswith("protobuf") and items and items[-1][0] == path and rng.random() < 0.4:
                body += items.pop()[2]  # Two messages, joined, are one that holds both.
            assert api.post(path, body, content_type).status_code in (200, 202)
        work()
        assert outcome() == expected


def outcome():
    row = Trace.objects.get()
    return read_record(row.id), row.agent.name, row.status, row.verdict, row.start_us, row.cost_nanos


def one_at_a_time(request):
    """A request for each span or log record of a recorded one."""
    body, path, content_type = recorded_body(request), request["path"], request["content_type"]
    if request["signal"] not in ("traces", "logs"):
        yield path, content_type, body
    elif content_type == "application/json":
        for group in json.loads(body)["resourceSpans"]:
            for scoped in group["scopeSpans"]:
                for span in scoped["spans"]:
                    yield path, content_type, {"resourceSpans": [group | {"scopeSpans": [scoped | {"spans": [span]}]}]}
    else:
        shape, word, field = (LogsData, "logs", "log_records") if "logs" in path else (TracesData, "spans", "spans")
        for group in getattr(shape.FromString(body), f"resource_{word}"):
            for scoped in getattr(group, f"scope_{word}"):
                for item in getattr(scoped, field):
                    single = {"resource": group.resource, f"scope_{word}": [{"scope": scoped.scope, field: [item]}]}
                    yield path, content_type, shape(**{f"resource_{word}": [single]}).SerializeToString()
