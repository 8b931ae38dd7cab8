"""A client trace's input and answer. A tracer's preview may be cut, a dump, or the text of some other step."""

from decimal_web.text import as_text
from traces.formats import previews
from traces.formats import sdk_langchain as langchain
from traces.formats.chat import said_in
from traces.formats.nesting import spans_below
from traces.formats.otlp.payloads import last_user_text
from traces.formats.sdk_wire import SentTrace
from traces.record import LlmCall, Span, Trace

NO_TEXT = "The tracer captured no text. Install the provider's OpenInference package, or turn its text capture on."
ONE_STEP = (
    "The trace is one model call that asked for a tool, so it has no answer. "
    "Put the whole loop inside `decimalai.providers.agent_run()`."
)
_LAST_STEPS = 8  # How far back a graph's answer is looked for.


def read_texts(trace: Trace, sent: SentTrace, *, is_redacted: bool) -> None:
    """Call it when the trace has its spans, model calls and tool calls."""
    calls = _own_calls(trace)
    if not (asked := as_text(sent.user_input_preview)) and (given := as_text(sent.input)):
        trace.input = said_in(given, "user")
    else:
        trace.input, trace.input_cut = _input(trace, calls, asked)
    whole, preview = as_text(sent.final_output), as_text(sent.final_output_preview)
    replies = [call.reply.content for call in reversed(trace.llm_calls) if call.reply]
    if is_redacted:
        trace.output, trace.output_cut = preview, previews.may_be_cut(preview)
    elif not (whole or preview) and sent.output is not None:
        trace.output = said_in(as_text(sent.output), "assistant")
    elif _is_openai_agents(trace) and calls and any(reply.startswith(whole or preview) for reply in replies):
        # This tracer sends the last thing that any model said, be it a guardrail's or a remark beside a tool call.
        trace.output, trace.output_cut = _last_word(trace, calls)
    elif whole and previews.may_be_cut(whole, (previews.FINAL_OUTPUT_LENGTH,)):
        trace.output, trace.output_cut = previews.fullest(whole, replies, (previews.FINAL_OUTPUT_LENGTH,))
    elif whole:
        trace.output = whole
    elif preview and not _is_of_a_step(trace, preview):
        trace.output, trace.output_cut = _answer(trace, preview, replies)
    else:
        trace.output, trace.output_cut = _last_word(trace, calls)
    if not trace.output and trace.status == "success":
        trace.capture_hint = _capture_hint(trace)


def is_one_model_call(spans: list[Span]) -> bool:
    """As the client traces a provider's own library: the program runs its tools outside the trace."""
    return len(spans) == 1 and spans[0].name.startswith("llm:") and not spans[0].parent_id


def _is_openai_agents(trace: Trace) -> bool:
    return any(span.kind == "agent" and "output_type" in span.attributes for span in trace.spans)


def _own_calls(trace: Trace) -> list[LlmCall]:
    """Without those of guardrails."""
    aside = [span.id for span in trace.spans if span.kind == "guardrail" or span.name.startswith("guardrail:")]
    inside = spans_below(trace.spans, aside).union(aside) if aside else ()
    return [call for call in trace.llm_calls if call.span_id not in inside]


def _input(trace: Trace, calls: list[LlmCall], preview: str) -> tuple[str, bool]:
    asked = [m.content for call in calls or trace.llm_calls for m in reversed(call.messages) if m.role == "user"]
    given = [span.input for span in trace.spans if not span.parent_id]
    said = last_user_text(calls[0].messages) if calls else ""
    if said and preview in given:
        joined = "\n".join(message.content[:200] for message in calls[0].messages[:200] if message.content)
        if joined[:200] == preview:  # The OpenTelemetry tracers send the whole prompt, system message first.
            return said, False
    if preview.startswith(('"', '{"', "[")) and preview not in asked:
        text = langchain.question_of(given, said) if preview in given else None
        if text := text or _quoted_text(trace, preview, asked):
            return text, False
    return previews.fullest(preview, asked, _lengths(trace, preview))


def _answer(trace: Trace, preview: str, replies: list[str]) -> tuple[str, bool]:
    answer, is_cut = previews.fullest(preview, replies, _lengths(trace, preview))
    if answer in replies:
        return answer, False
    last = trace.llm_calls[-1].reply if trace.llm_calls else None
    if preview.startswith(langchain.STRUCTURED_ANSWER) and last and last.tool_requests:
        return as_text(last.tool_requests[-1].args), False
    if preview.startswith('"'):
        text = _quoted_text(trace, preview, replies)
        return (answer, is_cut) if text is None else (text, False)
    dumps = []
    if langchain.is_message_dump(preview):
        dumps = [preview]
    elif preview.startswith('{"') and langchain.is_its_trace(trace.spans, preview):
        # A state. If it is cut before its answer, that is in what one of the last steps returned.
        dumps = [preview, *(span.output for span in trace.spans[-_LAST_STEPS:] if is_cut)]
    found = (
        langchain.text_in(dump[: langchain.DUMP_LENGTH], replies[:_LAST_STEPS], after=langchain.ANSWER_KEY)
        for dump in dumps
    )
    if text := next(filter(None, found), None):
        return text, False
    return ("", False) if preview.startswith('{"content": "", "additional_kwargs"') else (answer, is_cut)


def _quoted_text(trace: Trace, preview: str, texts: list[str]) -> str | None:
    """Only where it shows that the tracer added the quotes."""
    text = langchain.unquoted(preview) if langchain.is_its_trace(trace.spans, preview) else None
    return langchain.text_in(preview, texts, after=langchain.NOTHING) if text is None else text


def _is_of_a_step(trace: Trace, preview: str) -> bool:
    """Whether the preview is not an answer, but what came out of the last step that gave anything."""
    if preview.startswith('{"messages"') and langchain.is_message_dump(preview):
        return True
    sources = [span for span in trace.spans if span.output == preview]
    if not sources:
        return False
    last = trace.llm_calls[-1] if trace.llm_calls else None
    only_asks = last and last.sent.get("tool_calls") and last.reply and not last.reply.content
    if last and only_asks and any(span.kind == "llm" and span.id == last.span_id for span in sources):
        return True  # The provider's raw response.
    failures = [span.end_us for span in trace.spans if span.failed] + [c.end_us for c in trace.llm_calls if c.failed]
    failed_us = max(filter(None, failures), default=0)
    return trace.status == "error" and all(span.end_us and span.end_us < failed_us for span in sources)


def _last_word(trace: Trace, calls: list[LlmCall]) -> tuple[str, bool]:
    """An earlier reply, or one that asks for a tool, is a step and no answer."""
    reply = calls[-1].reply if calls else None
    if reply is None or not reply.tool_requests:
        return reply.content if reply else "", False
    if trace.status == "success" and _is_openai_agents(trace):  # The agent is set to stop at a tool's result.
        for call in trace.tool_calls[-len(reply.tool_requests) :]:
            if not call.failed:
                return call.result_text, call.result_cut
    return "", False


def _lengths(trace: Trace, preview: str) -> tuple[int, ...]:
    """The tracers that cut at the wider length repeat the text on a span."""
    if len(preview) == previews.WIDE_LENGTH:
        texts = (text for span in trace.spans for text in (span.input, span.output))
        if any(text in (preview, preview[:200]) for text in texts):
            return (previews.WIDE_LENGTH,)
    return previews.PREVIEW_LENGTHS


def _capture_hint(trace: Trace) -> str:
    if is_one_model_call(trace.spans) and trace.tool_calls:
        return ONE_STEP
    traced = trace.llm_calls and any(span.name.startswith("llm:") for span in trace.spans)
    return NO_TEXT if traced and not trace.input and not any(c.messages or c.reply for c in trace.llm_calls) else ""
