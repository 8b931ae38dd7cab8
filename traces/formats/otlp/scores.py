"""Scores, which travel as `gen_ai.evaluation.result` events and so wait for their trace like any log record."""

from typing import Any

from decimal_web.errors import Invalid
from decimal_web.limits import NAME_LENGTH
from decimal_web.text import as_text, shorten
from traces.formats.attributes import mapping, text
from traces.formats.otlp.pieces import Log, Pieces
from traces.formats.values import hex_id, not_a_score, read_name, read_score, read_time
from traces.record import SentScore, SpanEvent

EVALUATION = "gen_ai.evaluation.result"
_NAME, _VALUE, _LABEL, _REASON = (
    f"gen_ai.evaluation.{key}" for key in ("name", "score.value", "score.label", "explanation")
)
_SOURCE, _CATEGORY = "decimal.score.source", "decimal.score.category"
_LABELS = {
    **dict.fromkeys(("pass", "passed", "correct", "relevant"), True),
    **dict.fromkeys(("fail", "failed", "incorrect", "not_relevant", "irrelevant"), False),
}


def read_scores(pieces: Pieces) -> list[SentScore]:
    """Of several with one name and source, the latest counts."""
    events = [event for span in pieces.spans for event in span.events if event.name == EVALUATION]
    events += [log.event for log in pieces.logs if log.event.name == EVALUATION]
    if not events:
        return []
    scores = map(_score, sorted(events, key=lambda event: (event.time_us or 0, as_text(event.attributes))))
    return list({(score.name, score.source): score for score in scores if score.name}.values())


def read_langfuse_score(sent: Any, received_us: int) -> tuple[str, Log]:
    """The trace's id and the score, or a refusal."""
    if not isinstance(sent, dict):
        raise Invalid("A score must be a JSON object.")
    if not (trace_id := hex_id(text(sent, "traceId"))):
        raise Invalid("`traceId` must be a trace's id, of 32 hex digits. Scores of sessions and runs are not kept.")
    if not (name := read_name(sent.get("name"), "name").strip()):
        raise Invalid("`name` is required.")
    if sent.get("dataType") not in (None, "NUMERIC", "BOOLEAN"):
        raise Invalid("`dataType` must be NUMERIC or BOOLEAN: a score is true, false or a number from 0 to 1.")
    if (value := read_score(sent.get("value"))) is None:
        raise Invalid(f"`value` is refused. {not_a_score(sent.get('value'))}")
    attributes = {_NAME: name, _VALUE: value, _REASON: text(sent, "comment"), _SOURCE: "langfuse"}
    moment = read_time(text(sent, "timestamp"), "timestamp") or received_us
    return trace_id, Log(text(sent, "observationId")[:16], SpanEvent(EVALUATION, moment, attributes))


def event_of(score: SentScore, time_us: int | None) -> SpanEvent:
    """The event that is read as this score."""
    values: dict[str, Any] = {_NAME: score.name, _SOURCE: score.source, _CATEGORY: score.category}
    if score.score is None:
        return SpanEvent(EVALUATION, time_us, values | {"error.type": score.reason})
    label = {True: "pass", False: "fail", None: ""}[score.passed]
    return SpanEvent(EVALUATION, time_us, values | {_VALUE: score.score, _LABEL: label, _REASON: score.reason})


def _score(event: SpanEvent) -> SentScore:
    values = mapping(event.body) | event.attributes
    source = shorten(text(values, _SOURCE), NAME_LENGTH) or "opentelemetry"
    name, label, value = shorten(text(values, _NAME), NAME_LENGTH), text(values, _LABEL), values.get(_VALUE)
    passed = _LABELS.get(label.lower())
    if error := text(values, "error.type"):
        return SentScore(name, source, reason=f"The evaluation failed: {error}")
    if (score := read_score(passed if value is None else value)) is None:
        return SentScore(name, source, reason=not_a_score(label if value is None else value))
    return SentScore(name, source, score, passed, text(values, _REASON), text(values, _CATEGORY))
