import pytest

from tests.otlp_for_tests import agent_span, attributes, chat_span, read, span, tool_span
from traces.formats.otlp.conventions.runs import SCOPE

WEB_REQUEST = span(1, None, {"http.route": "/chat"}, name="POST /chat")


def asks(call_id, name="lookup", **args):
    return {"role": "assistant", "parts": [{"type": "tool_call", "id": call_id, "name": name, "arguments": args}]}


def tells(call_id, result):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]}


def tools_of(trace):
    return [(call.name, call.args, call.result, call.failed) for call in trace.tool_calls]


def test_tool_calls_of_earlier_turns_are_not_this_traces():
    history = ["Where is A0?", asks("old", order="A0"), tells("old", "lost"), {"role": "ai", "content": "Lost."}, "A1?"]
    trace = read(
        WEB_REQUEST,
        chat_span(2, messages=["Which desk answers this?"], reply="orders"),
        chat_span(3, messages=history, reply=asks("new", order="A1")),
        chat_span(4, messages=[*history, asks("new", order="A1"), tells("new", "shipped")]),
    )
    assert tools_of(trace) == [("lookup", {"order": "A1"}, "shipped", False)]


@pytest.mark.parametrize("call_id", ["", "call_0"])
def test_a_repeated_call_counts_each_time_though_its_id_is_missing_or_the_same(call_id):
    once = ["A1?", asks(call_id), tells(call_id, "busy")]
    trace = read(
        WEB_REQUEST,
        chat_span(2, messages=once[:1], reply=asks(call_id)),
        chat_span(3, messages=once, reply=asks(call_id)),
        chat_span(4, messages=[*once, asks(call_id), tells(call_id, "shipped")]),
    )
    assert [call.result for call in trace.tool_calls] == ["busy", "shipped"]


@pytest.mark.parametrize(("error", "failed"), [(None, False), ("crashed", True)])
def test_a_result_that_was_not_recorded_is_a_failure_only_in_an_errored_trace(error, failed):
    trace = read(agent_span(answer=None, error=error), chat_span(2, reply=asks("a", order="A1")))
    assert tools_of(trace) == [("lookup", {"order": "A1"}, None, failed)]


def test_a_tool_call_that_two_tracers_record_counts_once():
    same = {"args": {"order": "A1"}, "at": (20, 30)}
    assert len(read(agent_span(), tool_span(2, **same), tool_span(3, **same, scope="other")).tool_calls) == 1
    assert len(read(agent_span(), tool_span(2, **same), tool_span(3, parent=2)).tool_calls) == 1
    assert len(read(agent_span(), tool_span(2, **same), tool_span(3, **same)).tool_calls) == 2


def test_model_calls_side_by_side_count_twice_unless_two_tracers_describe_one():
    first, at = chat_span(2, at=(20, 30)), (21, 29)
    assert read(WEB_REQUEST, first, chat_span(3, at=at)).total_tokens == 24
    assert read(WEB_REQUEST, first, chat_span(3, at=at, scope="other", tokens=(10, 3))).total_tokens == 25
    assert read(WEB_REQUEST, first, chat_span(3, at=at, scope="other")).total_tokens == 12
    assert len(read(WEB_REQUEST, first, chat_span(3, at=at, scope="other", tokens=(None, None))).llm_calls) == 1


def test_a_model_span_around_another_lends_it_what_it_lacks():
    inner = chat_span(3, parent=2, messages=[], reply=None, at=(21, 24))
    trace = read(WEB_REQUEST, chat_span(2, tokens=(None, None)), inner)
    assert (len(trace.llm_calls), trace.total_tokens, trace.output) == (1, 12, "It has shipped.")


def test_a_sub_agent_gives_neither_the_name_nor_the_answer_but_its_tokens_count():
    trace = read(
        agent_span(question=None, answer=None),
        chat_span(2),
        tool_span(3, name="ask_expert", at=(30, 90)),
        agent_span(4, 3, "Check A1.", "Checked.", "expert", at=(31, 89), error="gave up"),
        chat_span(5, parent=4, messages=["Check A1."], reply="Checked."),
    )
    assert (trace.agent, trace.input, trace.output) == ("support", "Where is A1?", "It has shipped.")
    assert (trace.status, trace.total_tokens) == ("success", 24)


def test_a_failure_ends_the_run_unless_an_answer_follows_it():
    refused = {"reply": None, "tokens": (None, None), "error": "rate limit"}
    assert read(WEB_REQUEST, chat_span(2, **refused), chat_span(3)).status == "success"
    assert read(agent_span(answer="Sorry, try later."), chat_span(2, **refused)).status == "success"
    trace = read(WEB_REQUEST, chat_span(2, reply="Let me see."), chat_span(3, **refused))
    assert (trace.status, trace.error, trace.output, trace.capture_hint) == ("error", "rate limit", "", "")
    assert read(WEB_REQUEST, agent_span(2, 1, answer=None, error="too many turns")).status == "error"


def test_embeddings_are_no_model_calls():
    values = {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "e5", "gen_ai.usage.input_tokens": 99}
    assert read(WEB_REQUEST, span(2, 1, values)) is None
    assert read(WEB_REQUEST, span(2, 1, values), chat_span(3)).total_tokens == 12


def test_a_blank_answer_is_told_from_text_that_was_not_captured():
    assert read(WEB_REQUEST, chat_span(2, reply=None)).capture_hint == ""
    hidden = read(agent_span(answer="__REDACTED__"))
    assert (hidden.output, "OPENINFERENCE_HIDE_OUTPUTS" in hidden.capture_hint) == ("", True)
    bare = read(span(1, None, {"llm.request.type": "chat", "gen_ai.request.model": "gpt-4o"}))
    assert "TRACELOOP_TRACE_CONTENT" in bare.capture_hint


@pytest.mark.parametrize(
    ("returned", "output"),
    [
        ({"input": "Where is A1?", "output": "Shipped."}, "Shipped."),
        ({"answer": "yes", "confidence": 0.9}, '{"answer": "yes", "confidence": 0.9}'),
        ({"desk": "orders"}, '{"desk": "orders"}'),
        ({"draft": "It has shipped.", "tries": 1}, "It has shipped."),
        ("<generator object stream at 0x7f00>", "It has shipped."),
        ("[1] says it has shipped", "[1] says it has shipped"),
    ],
)
def test_the_answer_is_taken_out_of_a_frameworks_wrapping_but_not_out_of_a_record(returned, output):
    assert read(agent_span(answer=returned), chat_span(2)).output == output


@pytest.mark.parametrize("answer", ['{"answer": "x"}', ""])
def test_a_runs_own_span_holds_the_very_text(answer):
    trace = read(agent_span(question='{"q": "x"}', answer=answer, scope=SCOPE), chat_span(2, error="rate limit"))
    assert (trace.input, trace.output, trace.status, trace.capture_hint) == ('{"q": "x"}', answer, "success", "")


def test_flattened_messages_are_sorted_as_numbers_and_a_cut_list_gives_way_to_the_request():
    flat = {
        f"llm.input_messages.{n}.message.{k}": v for n in range(12) for k, v in (("role", "user"), ("content", f"Q{n}"))
    }
    assert read(span(1, None, {"openinference.span.kind": "LLM"} | dict(sorted(flat.items())))).input == "Q11"
    raw = {"input.value": {"messages": [{"role": "user", "content": f"Q{n}"} for n in range(13)]}}
    cut = dict(list(flat.items())[8:])
    assert read(span(1, None, {"openinference.span.kind": "LLM"} | cut | raw)).input == "Q12"


def test_labels_and_unknown_spans_are_kept():
    resource = {"deployment.environment.name": "staging", "service.version": "1.4", "service.name": "shop"}
    link = {"traceId": "f" * 32, "spanId": "f" * 16, "attributes": attributes({})}
    trace = read(WEB_REQUEST | {"links": [link]}, chat_span(2), span(3, 1, {"ours": 1.5}), resource=resource)
    assert (trace.agent, trace.environment, trace.service_version) == ("shop", "staging", "1.4")
    assert (trace.parent_id, trace.spans[2].attributes) == ("f" * 32, {"ours": 1.5})


def test_parents_that_form_a_circle():
    assert read(chat_span(2, parent=3), span(3, 2, {}), span(4, 4, {})).output == "It has shipped."
