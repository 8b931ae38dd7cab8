"""A line of this server's own JSON Lines export: a trace's record, and all that was concluded about it."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from decimal_web.errors import Invalid
from decimal_web.text import check_depth, convert
from traces.formats.sdk_wire import ShortText
from traces.formats.values import LATEST_US, check_trace_limits, hex_id, read_name
from traces.record import Trace

MARK = "decimal_web_export"
Training = Literal["keep", "repair", "replay", "drop"]


class ExportedScore(msgspec.Struct):
    name: ShortText
    source: ShortText
    state: ShortText  # passed, failed, or the cause of having no score
    score: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    area: ShortText = ""  # Blank on a compatibility score.
    direct: bool = True
    pushed: bool = False
    source_label: ShortText = ""
    reason: str = ""


class ExportedAnnotation(msgspec.Struct):
    author: str
    created_at: datetime
    fields: dict[str, Any]


class ExportedTrace(msgspec.Struct, kw_only=True):
    """What most readers want comes first. `record` holds the rest, without a second copy of the input and output."""

    decimal_web_export: Literal[1] = 1
    id: str
    agent_name: ShortText
    started_at: datetime
    status: str
    input: str
    output: str
    version: ShortText = ""
    eval_verdict: str | None = None  # The verdicts are worked out again on import, from the scores and the label.
    label: Literal["pass", "fail"] | None = None
    training_verdict: Training | None = None
    training_override: Training | None = None
    scores: list[ExportedScore] = []
    annotations: list[ExportedAnnotation] = []
    record: Trace


def read_exported(value: dict[str, Any]) -> ExportedTrace:
    """With the whole record in `record`. The file may have been edited, so nothing in it is taken on trust."""
    of_record = value["record"].values() if isinstance(value.get("record"), dict) else ()
    for part in (value.get("annotations"), *of_record):
        for item in part if isinstance(part, list) else [part]:
            check_depth(item)
    exported: ExportedTrace = convert(value, ExportedTrace)
    trace = exported.record
    trace.id, trace.agent = hex_id(exported.id), exported.agent_name
    trace.input, trace.output = exported.input, exported.output
    if not trace.id or not trace.agent.strip():
        raise Invalid("`id` must be a UUID, and `agent_name` must not be blank.")
    trace.parent_id, trace.manifest_id = hex_id(trace.parent_id), hex_id(trace.manifest_id)
    for field in ("source_type", "environment", "session_id", "routing_id", "service_version"):
        read_name(getattr(trace, field), f"record.{field}")
    for score in trace.scores:
        for name in (score.name, score.source, score.source_label):
            read_name(name, "record.scores")
    _check_figures(trace)
    check_trace_limits(spans=len(trace.spans), scores=len(trace.scores))
    return exported


def _check_figures(trace: Trace) -> None:
    times = [trace.start_us, trace.end_us]
    times += [time for span in trace.spans for time in (span.start_us, span.end_us, *(e.time_us for e in span.events))]
    times += [time for call in trace.llm_calls for time in (call.start_us, call.end_us)]
    counts = [
        (c.input_tokens, c.output_tokens, c.cached_tokens, c.reasoning_tokens, c.cost_usd) for c in trace.llm_calls
    ]
    for what, figures, most in (
        ("A time", times, LATEST_US),
        ("A token count or cost", [count for of_call in counts for count in of_call], 2**64),
        ("A score", [score.score for score in trace.scores], 1),
        ("The prompt version", [trace.prompt_version], 2**31 - 1),
    ):
        if not all(figure is None or 0 <= figure <= most for figure in figures):
            raise Invalid(f"{what} in `record` is out of range.")
