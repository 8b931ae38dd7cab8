"""Ids, times, scores and JSON as senders write them, and the limits on one trace."""

from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from decimal_web.clock import to_us
from decimal_web.errors import Invalid, TooLarge
from decimal_web.limits import MIB, NAME_LENGTH, SCORES_PER_TRACE, SPANS_PER_TRACE, TRACE_BYTES
from decimal_web.text import as_text, check_depth, parse_json, shorten

LATEST_US = to_us(datetime(2200, 1, 1, tzinfo=UTC))
RUN_SESSION = "decimal-run-"  # With the id of a case's trace, the session that `decimal-web run` gives to an agent.


def hex_id(text: str | None) -> str:
    """A UUID as 32 hex digits, or nothing when it is not one."""
    try:
        return UUID(text).hex if text else ""
    except ValueError:
        return ""


def case_trace_id(session_id: str | None) -> str:
    """The id of the trace that a run's session is named after, or nothing for any other session."""
    return hex_id(session_id.removeprefix(RUN_SESSION)) if session_id and session_id.startswith(RUN_SESSION) else ""


def read_time(text: str | None, field: str) -> int | None:
    if not text:
        return None
    try:
        moment = to_us(datetime.fromisoformat(text.strip().upper()))
    except ValueError:
        raise Invalid(f"`{field}` must be an ISO 8601 time, such as 2027-01-02T07:32:10Z.") from None
    if not 0 <= moment < LATEST_US:
        raise Invalid(f"`{field}` must lie between the years 1970 and 2199.")
    return moment


def read_name(value: Any, field: str) -> str:
    name = as_text(value)
    if len(name) > NAME_LENGTH:
        raise Invalid(f"`{field}` is longer than {NAME_LENGTH} characters, which is the limit.")
    return name


def read_score(value: Any) -> float | None:
    """None unless it is a number from 0 to 1. True and false count as 1 and 0."""
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else None


def json_or_text(value: Any) -> Any:
    """The object or list that a string holds as JSON, else the value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            parsed = parse_json(value)
            check_depth(parsed)
        except Invalid:
            return value
        return parsed
    return value


def not_a_score(value: Any) -> str:
    return f"The value {shorten(as_text(value) or 'null', 50)} is not a number from 0 to 1."


def check_trace_limits(*, size: int = 0, spans: int = 0, calls: int = 0, scores: int = 0) -> None:
    if size > TRACE_BYTES:
        raise TooLarge(f"The trace is larger than {TRACE_BYTES // MIB} MiB, which is the limit.")
    if spans > SPANS_PER_TRACE:
        raise Invalid(f"The trace has more than {SPANS_PER_TRACE:,} spans, which is the limit.")
    if calls > SPANS_PER_TRACE:
        raise Invalid(f"The trace has more than {SPANS_PER_TRACE:,} model calls or tool calls, which is the limit.")
    if scores > SCORES_PER_TRACE:
        raise Invalid(f"The trace has more than {SCORES_PER_TRACE:,} scores, which is the limit.")
