"""The five built-in checks. They are read off a trace's row, and never stored."""

from evals.verdicts.models import Score
from evals.verdicts.terms import BUILT_IN, PASS_MARK, Area, State
from traces.models import Trace

BUILT_IN_NAMES = ("completion", "has_output", "tool_compliance", "latency", "token_efficiency")
ZERO_AT_MS = 10_000
ZERO_AT_TOKENS = 5_000
SLOWEST_PASS_MS = int(ZERO_AT_MS * (1 - PASS_MARK))
MOST_PASSING_TOKENS = int(ZERO_AT_TOKENS * (1 - PASS_MARK))


def built_in_values(trace: Trace) -> tuple[float | None, ...]:
    """In the order of the names. None where a check does not apply, as on a trace that is still open."""
    if trace.is_open:
        return (None,) * len(BUILT_IN_NAMES)
    return (
        float(trace.status == "success"),
        None if trace.has_output is None else float(trace.has_output),
        float(not trace.failed_tool),
        max(0, ZERO_AT_MS - (trace.latency_ms or 0)) / ZERO_AT_MS,
        max(0, ZERO_AT_TOKENS - (trace.total_tokens or 0)) / ZERO_AT_TOKENS,
    )


def built_in_scores(trace: Trace) -> list[Score]:
    if trace.is_open:
        return []
    return [
        Score(name=name, source=BUILT_IN, state=_state(value), score=value, area=Area.QUALITY, reason=reason)
        for name, value, reason in zip(BUILT_IN_NAMES, built_in_values(trace), _reasons(trace), strict=True)
    ]


def _state(value: float | None) -> State:
    if value is None:
        return State.NOT_APPLICABLE
    return State.PASSED if value >= PASS_MARK else State.FAILED


def _reasons(trace: Trace) -> tuple[str, ...]:
    error = f": {trace.error_preview}" if trace.error_preview and trace.status != "success" else ""
    output = {True: "there is an answer", False: "the answer is blank", None: "no text was captured"}
    return (
        f"the status is {trace.status}{error}",
        output[trace.has_output],
        f"{trace.failed_tool} failed or never returned" if trace.failed_tool else "no tool call failed",
        "no duration was reported" if trace.latency_ms is None else f"{trace.latency_ms / 1000:,g} s",
        "no token usage was reported" if trace.total_tokens is None else f"{trace.total_tokens:,} tokens",
    )
