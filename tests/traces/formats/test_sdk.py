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
        ("trace-langchain-null-start", "Hello", '"Hello there."', [], 250),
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
