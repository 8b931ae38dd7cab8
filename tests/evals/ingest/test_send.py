import gzip
import json
import random
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from decimal_web.accounts.models import Workspace
from decimal_web.limits import MIB
from tests.conftest import Api
from tests.otlp_for_tests import TRACE_ID, agent_span, request_of
from tests.traces_for_tests import push, sdk_sample, send, sent_trace


def nested(levels):
    value = "deep"
    for _ in range(levels):
        value = [value]
    return value


def test_a_trace_sent_again_stores_nothing(api):
    trace_id = send(api)
    again = api.post("traces", sent_trace(id=trace_id.replace("-", ""), final_output_preview="Changed"))
    assert again.json()["duplicate"]
    assert api.get(f"traces/{trace_id}").json()["output"] == "Order A1 has shipped."
    assert api.get("traces/stats").json()["total_traces"] == 1


def test_an_id_is_unique_only_within_its_workspace(api):
    other = Api(Workspace.objects.create(slug="other"))
    trace_id = send(api)
    assert other.get(f"traces/{trace_id}").status_code == 404
    send(other, id=trace_id, agent_name="theirs")
    assert [client.get(f"traces/{trace_id}").json()["agent_name"] for client in (api, other)] == ["support", "theirs"]


@pytest.mark.parametrize("status", ["running", "partial"])
def test_an_open_trace_waits_unscored_until_a_later_copy_replaces_it(api, status):
    trace_id = send(api, status=status, scores={"early": 0}, agent_name="first", final_output_preview="Thinking")
    assert api.get(f"traces/{trace_id}/eval-breakdown").json()["source_groups"] == []
    send(api, id=trace_id, scores={"late": 1}, age=timedelta(days=3))
    send(api, id=trace_id, status=status)
    trace = api.get(f"traces/{trace_id}").json()
    assert (trace["status"], trace["agent_name"], trace["eval_verdict"]) == ("success", "support", "pass")
    assert [api.get("traces", {"q": word}).json()["total"] for word in ("thinking", "shipped")] == [0, 1]


def test_a_bad_item_is_reported_by_position_and_the_rest_are_stored(api):
    batch = [*sdk_sample("traces-batch-raw"), {"id": "nope"}, 7, {"metadata": {"a": nested(300)}}, sent_trace()]
    reply = api.post("traces/batch", batch).json()
    assert reply["count"] == api.get("traces").json()["total"] == 4
    assert [error["index"] for error in reply["errors"]] == [3, 4, 5]
    assert "`id`" in reply["errors"][0]["detail"]
    assert "unknown" in [agent["agent_name"] for agent in api.get("agents").json()["agents"]]


@pytest.mark.parametrize(
    ("at_limit", "past_limit", "status", "named"),
    [
        (lambda: {"agent_name": "a" * 255}, lambda: {"agent_name": "a" * 256}, 422, "255"),
        (lambda: {"spans": [{}] * 10_000}, lambda: {"spans": [{}] * 10_001}, 422, "10,000 spans"),
        (
            lambda: {"scores": dict.fromkeys(map(str, range(1000)), 1)},
            lambda: {"scores": dict.fromkeys(map(str, range(1001)), 1)},
            422,
            "1,000 scores",
        ),
        (lambda: {"extra": nested(199)}, lambda: {"extra": nested(200)}, 422, "200 levels"),
        (lambda: {"final_output": "a" * (16 * MIB - 999)}, lambda: {"final_output": "a" * 16 * MIB}, 413, "16 MiB"),
    ],
)
def test_limits(api, at_limit, past_limit, status, named):
    trace_id = send(api, final_output_preview=None, **at_limit())
    assert api.get(f"traces/{trace_id}").status_code == 200
    reply = api.post("traces", sent_trace(**past_limit()))
    assert reply.status_code == status
    assert named in reply.json()["detail"]


@pytest.mark.parametrize("calls", [[{}] * 10_001, [{"tool_calls": [{}] * 5_001}] * 2])
def test_calls_are_limited_as_spans_are(api, calls):
    assert "10,000 model calls or tool calls" in api.post("traces", sent_trace(llm_calls=calls)).json()["detail"]


def test_pushes_cannot_take_a_trace_past_its_limit_of_scores(api):
    trace_id = send(api, scores=dict.fromkeys(map(str, range(1000)), 1))
    assert push(api, trace_id, "custom", **{"7": 0}).status_code == 200
    assert "1,000 scores" in push(api, trace_id, more=1).json()["detail"]


def test_the_request_limit_holds_after_decompression(api):
    headers = {"Content-Encoding": "gzip"}
    assert api.post("traces", gzip.compress(json.dumps(sent_trace()).encode()), headers=headers).status_code == 200
    for body, given in ((gzip.compress(b" " * (64 * MIB + 1), 1), headers), (b" " * (64 * MIB + 1), {})):
        reply = api.post("traces", body, headers=given)
        assert (reply.status_code, "64 MiB" in reply.json()["detail"]) == (413, True)
    assert api.post("traces", b"not gzip", headers=headers).status_code == 400


@pytest.mark.parametrize("body", [b"", b"{", b"[" * 100_000, b"\xff\xfe", b"null", b'{"spans": 3}', b"9" * 5000])
def test_what_is_not_a_trace_is_refused(api, body):
    assert api.post("traces", body).status_code == 422


def test_odd_text_and_numbers_are_ordinary(api):
    odd = "a\0b \ud83d 😀"
    call = {"tool_name": odd, "status": "success", "args": {odd: 2**70}, "result": {"ratio": float("nan")}}
    trace_id = send(
        api,
        agent_name=odd,
        session_id=odd,
        user_input_preview=odd,
        final_output_preview=odd,
        error_message=odd,
        metadata={"environment": odd},
        llm_calls=[{"model_name": odd, "input_tokens": 2**70, "tool_calls": [call]}],
        eval_scores=[{"name": odd, "source": odd, "score": 1, "reason": odd}],
    )
    assert push(api, trace_id, odd, **{odd: 0}).status_code == 200
    trace = api.get(f"traces/{trace_id}").json()
    assert trace["input"] == "a\0b \ufffd 😀"
    assert (trace["input_tokens"], trace["eval_verdict"]) == (2**70, "fail")
    assert trace["tool_calls"][0]["args"] == {"a\0b \ufffd 😀": 2**70}
    assert trace["tool_calls"][0]["result"] == {"ratio": "NaN"}
    assert api.get("traces", {"agent_name": trace["agent_name"], "q": "b\0"}).json()["total"] == 1


@pytest.mark.parametrize("name", ["team/a b#1?", "../..", "サポート", "مساعد", "<script>{{ 7 }}", "a%2Fb"])
def test_any_name_will_do(api, name):
    send(api, agent_name=name)
    assert api.get("traces", {"agent_name": name}).json()["traces"][0]["agent_name"] == name


@pytest.mark.parametrize(
    "text", ["2027-01-02T12:00:00Z", "2027-01-02T17:30:00+05:30", "2027-01-02 12:00:00", "2027-01-02T04:00:00.000-0800"]
)
def test_times_with_any_offset_or_none(api, text):
    assert api.get(f"traces/{send(api, started_at=text)}").json()["started_at"] == "2027-01-02T12:00:00Z"


@pytest.mark.parametrize("text", ["yesterday", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"])
def test_a_time_that_cannot_be_is_refused_by_name(api, text):
    assert "`started_at`" in api.post("traces", sent_trace(started_at=text)).json()["detail"]


def test_a_missing_start_is_the_earliest_spans_else_the_time_received(api):
    spans = [{"started_at": "2027-01-02T12:00:05Z"}, {"started_at": "2027-01-02T12:00:01Z"}]
    assert api.get(f"traces/{send(api, started_at=None, spans=spans)}").json()["started_at"] == "2027-01-02T12:00:01Z"
    bare = api.get(f"traces/{api.post('traces', {}).json()['id']}").json()
    assert datetime.now(UTC) - datetime.fromisoformat(bare["started_at"]) < timedelta(minutes=1)


def test_the_client_reads_back_what_it_sent(api):
    sent = sdk_sample("trace-openai-agents-evaluation")
    api.post("traces", sent)
    trace = api.get(f"traces/{sent['id'][:8]}").json()
    for field in sent.keys() - {"spans", "llm_calls", "eval_scores"}:
        assert trace[field] == sent[field], field
    for kind in ("spans", "llm_calls"):
        for returned, original in zip(trace[kind], sent[kind], strict=True):
            assert {field: returned[field] for field in original} == original


def test_an_ambiguous_beginning_of_an_id_is_refused(api):
    for _ in range(2):
        send(api, id="12345678" + uuid4().hex[8:])
    assert api.get("traces/12345678").status_code == 422


def test_every_name_may_be_as_long_as_allowed_in_the_widest_characters(api):
    chance = random.Random(1)
    agent, environment, version, check, source = (
        "".join(chr(chance.randrange(0x20000, 0x2A000)) for _ in range(255)) for _ in range(5)
    )
    resource = {"deployment.environment.name": environment, "service.version": version}
    assert api.post("/v1/traces", request_of(agent_span(name=agent), resource=resource)).status_code == 200
    assert push(api, TRACE_ID, source, **{check: 0}).status_code == 200
    [trace] = api.get("traces", {"environment": environment, "check": check}).json()["traces"]
    assert (trace["environment"], trace["version"]) == (environment[:63] + "…", version[:63] + "…")
