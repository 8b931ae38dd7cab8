import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decimal_web.errors import Refusal
from tests.traces_for_tests import sdk_sample
from traces.formats.sdk import read_trace
from traces.formats.sdk_wire import SentLlmCall, SentSpan, SentTrace
from traces.record import Trace

LONG = " ".join(f"word{number}" for number in range(400))


def with_reply(reply, **fields):
    return read_trace(
        {"llm_calls": [{"rendered_input": [{"role": "user", "content": LONG}], "output": reply}], **fields}
    )


@pytest.mark.parametrize(
    ("sample", "question", "answer", "tools", "tokens"),
    [
        ("trace-generic", "Where is order A1?", "Order A1 has", [("lookup_order", {"order_id": "A1"})], 1000),
        ("trace-langchain", "Order A1?", '{"status": "shipped"', [("lookup_order", {"order_id": "A1"})], 500),
        ("trace-langchain-null-start", "Hello", "Hello there.", [], 250),
        (
            "trace-openai-agents-evaluation",
            "My mug broke, I want a refund",
            "## Skill",
            [("load_skill", {"name": "refund-policy-3dd2be29"})],
            100,
        ),
    ],
)
def test_each_tracers_recording(sample, question, answer, tools, tokens):
    trace = read_trace(sdk_sample(sample))
    assert (trace.input, trace.total_tokens) == (question, tokens)
    assert trace.output.startswith(answer)
    assert [(call.name, call.args) for call in trace.tool_calls] == tools
    assert all(call.result and not call.failed for call in trace.tool_calls)


@pytest.mark.parametrize("preview", [None, LONG[:200], LONG[:199] + "…", LONG[:200] + "...", LONG[:2000]])
@pytest.mark.parametrize(
    "reply",
    [{"content": LONG}, {"messages": [{"content": LONG}]}, {"content": [{"type": "text", "text": LONG}]}],
)
def test_the_whole_text_is_taken_from_a_model_call(preview, reply):
    trace = with_reply(reply, user_input_preview=preview, final_output_preview=preview)
    assert (trace.input, trace.output, trace.input_cut, trace.output_cut) == (LONG, LONG, False, False)


@pytest.mark.parametrize(
    ("preview", "cut"),
    [("x" * 199, False), ("x" * 200, True), ("x" * 200 + "…", True), ("x" * 201, False), ("x" * 2000, True)],
)
def test_only_a_preview_of_full_length_is_possibly_cut(preview, cut):
    trace = with_reply({"content": LONG}, final_output_preview=preview)
    assert (trace.output, trace.output_cut) == (preview, cut)


@pytest.mark.parametrize(
    "reply", [{"error": "rate limit"}, {"content": "Let me look.", "tool_calls": [{"name": "lookup", "args": {}}]}]
)
def test_a_step_is_not_an_answer(reply):
    assert with_reply(reply, status="error").output == ""


def test_a_redacted_answer_is_replaced_everywhere():
    secret = 'Your "PIN" is 4711.\n' + LONG
    spans = [{"output_preview": secret[:200], "attributes": {"raw": json.dumps({"text": secret})}}]
    trace = with_reply({"content": secret}, final_output=secret, final_output_preview="[redacted]", spans=spans)
    assert (trace.output, trace.llm_calls[0].reply.content, trace.spans[0].output) == ("[redacted]",) * 3
    assert b"4711" not in msgspec.json.encode(trace)


def test_redacting_a_short_answer_leaves_ids_and_times_alone():
    sent = sdk_sample("trace-generic") | {"final_output": "2", "final_output_preview": "[number]"}
    assert (read_trace(sent).id, read_trace(sent).latency_ms) == (sent["id"].replace("-", ""), 199)


def test_a_cut_tool_result_is_completed_from_the_next_model_call_or_marked():
    spans = [{"span_type": "tool", "name": "search", "output_preview": LONG[:200]}]
    assert read_trace({"spans": spans}).tool_calls[0].result_cut
    calls = [{"rendered_input": [{"role": "tool", "content": LONG}]}]
    (call,) = read_trace({"spans": spans, "llm_calls": calls}).tool_calls
    assert (call.result, call.result_cut) == (LONG, False)


WORDS = st.sampled_from(["role", "content", "type", "text", "tool_calls", "function", "tool", "user", "{'a': 1}", "{"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


def some_fields(shape):
    return st.dictionaries(st.sampled_from(shape.__struct_fields__), VALUES, max_size=2)


@given(some_fields(SentTrace), some_fields(SentSpan), some_fields(SentLlmCall))
def test_anything_is_refused_or_read_into_a_record_that_can_be_stored(fields, span, call):
    try:
        trace = read_trace({"spans": [{"span_type": "tool"} | span], "llm_calls": [call]} | fields)
    except Refusal as refusal:
        assert str(refusal)
    else:
        assert msgspec.json.decode(msgspec.json.encode(trace), type=Trace).id == trace.id


def test_redaction_reaches_the_users_own_fields_and_the_rest_of_a_cut_answer():
    calls = [{"tool_calls": [{"tool_name": "find", "result": {"name": "Ann Example"}}]}]
    trace = read_trace({"llm_calls": calls, "final_output": "Ann Example", "final_output_preview": "..."})
    assert (trace.output, trace.tool_calls[0].result) == ("...", {"name": "..."})
    secret = LONG * 8 + " 4711"
    spans = [{"output_preview": preview} for preview in (secret[:500], secret[:300] + "…")]
    trace = with_reply({"content": secret}, final_output=secret[:20_000], final_output_preview="[gone]", spans=spans)
    assert [trace.llm_calls[0].reply.content, *(span.output for span in trace.spans)] == ["[gone]"] * 3


def test_a_redacted_preview_of_full_length_is_possibly_cut():
    assert read_trace({"final_output": LONG, "final_output_preview": "x" * 200}).output_cut


def test_the_lengths_of_the_other_tracers():
    assert read_trace({"final_output_preview": "x" * 300 + "…"}).output_cut
    assert read_trace({"final_output_preview": "x" * 500, "spans": [{"output_preview": "x" * 200}]}).output_cut
    assert not read_trace({"final_output_preview": "x" * 500}).output_cut
    calls = [{"tool_calls": [{"tool_name": "find", "result": {"text": "x…[truncated, 7 more chars]"}}]}]
    assert read_trace({"llm_calls": calls}).tool_calls[0].result_cut


def test_json_that_a_program_wraps_around_a_reply_stays_as_it_is():
    wrapped = json.dumps({"answer": "Yes.", "sources": []})
    assert with_reply({"content": "Yes."}, final_output_preview=wrapped).output == wrapped
    assert with_reply({"content": "Yes."}, final_output_preview='"No" or "Yes."').output == '"No" or "Yes."'


def test_a_beginning_that_two_results_share_completes_neither():
    spans = [{"span_type": "tool", "name": "search", "output_preview": LONG[:200]}]
    calls = [{"rendered_input": [{"role": "tool", "content": LONG + ending} for ending in "ab"]}]
    assert read_trace({"spans": spans, "llm_calls": calls}).tool_calls[0].result_cut


def test_a_call_that_is_still_running_never_returned():
    calls = [{"tool_calls": [{"tool_name": "search", "status": "running"}]}]
    assert read_trace({"llm_calls": calls}).tool_calls[0].failed


def test_long_arguments_are_taken_from_the_models_request():
    args = {"text": LONG}
    reply = {"tool_calls": [{"name": "save", "args": args}]}
    calls = [{"output": reply, "tool_calls": [{"tool_name": "save", "args": {"input": str(args)}}]}]
    assert read_trace({"llm_calls": calls}).tool_calls[0].args == args


@pytest.mark.parametrize(("reported", "counted"), [(3, 1203), (1500, 1500)])
def test_cached_tokens_count_once(reported, counted):
    call = {"input_tokens": reported, "cache_read_tokens": 1000, "cache_creation_tokens": 200}
    assert read_trace({"llm_calls": [call]}).input_tokens == counted


def test_the_generic_tracers_steps_stay_in_the_order_in_which_they_were_logged():
    times = [{"started_at": f"2027-01-02T07:00:0{a}Z", "ended_at": f"2027-01-02T07:00:0{b}Z"} for a, b in ("45", "16")]
    spans = [time | {"span_type": "tool", "name": name} for time, name in zip(times, "ab", strict=True)]
    calls = [time | {"output": {"content": name}} for time, name in zip(times, "ab", strict=True)]
    trace = read_trace({"spans": spans, "llm_calls": calls})
    assert ([call.name for call in trace.tool_calls], trace.output) == (["a", "b"], "b")


def test_a_steps_status_is_read_in_any_letter_case():
    trace = read_trace({"spans": [{"span_type": "tool", "name": "find", "status": "ERROR", "output_preview": "Boom"}]})
    assert (trace.spans[0].failed, trace.tool_calls[0].failed, trace.tool_calls[0].error) == (True, True, "Boom")


@pytest.mark.parametrize(
    ("sent", "texts"),
    [
        ({"input": "Q?", "output": "A."}, ("Q?", "A.")),
        ({"input": "q" * 200, "output": "a" * 200}, ("q" * 200, "a" * 200)),
        ({"input": [{"role": "user", "content": "Q?"}], "output": {"total": 3}}, ("Q?", '{"total":3}')),
        ({"input": "Q?", "output": "A.", "llm_calls": [{"rendered_input": "x", "output": "y"}]}, ("Q?", "A.")),
        ({"input": "x", "output": "y", "user_input_preview": "Q?", "final_output_preview": "A."}, ("Q?", "A.")),
    ],
)
def test_input_and_output_stand_in_for_the_clients_fields(sent, texts):
    trace = read_trace(sent)
    assert (trace.input, trace.output) == texts
    assert not trace.input_cut and not trace.output_cut
