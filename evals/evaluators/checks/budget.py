from typing import Annotated

from msgspec import Meta

from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, NotApplicable, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace


class Budget(Check):
    """Fails when a trace takes too many steps, seconds or tokens. A step is a model call or a tool call."""

    template = "budget"
    area = Area.AGENTIC
    title = "Within budget"

    max_steps: Annotated[int, Meta(ge=1, le=10**6, title="Most steps")] | None = 20
    max_seconds: Annotated[float, Meta(gt=0, le=10**6, title="Most seconds")] | None = 60
    max_tokens: Annotated[int, Meta(ge=1, le=10**9, title="Most tokens")] | None = 50_000

    def __post_init__(self) -> None:
        if self.max_steps is None and self.max_seconds is None and self.max_tokens is None:
            raise ValueError("Set at least one of `max_steps`, `max_seconds` and `max_tokens`.")

    def evaluate(self, trace: Trace) -> Outcome:
        latency = trace.latency_ms
        figures = (
            ("steps", len(trace.llm_calls) + len(trace.tool_calls) or None, self.max_steps),
            ("seconds", None if latency is None else latency / 1000, self.max_seconds),
            ("tokens", trace.total_tokens, self.max_tokens),
        )
        measured = [(unit, used, most) for unit, used, most in figures if used is not None and most is not None]
        over = [figure for figure in measured if figure[1] > figure[2]]
        usage = ", ".join(f"{_figure(used)} of {_figure(most)} {unit}" for unit, used, most in over or measured)
        if over:
            return Graded.from_bool(False, f"Over budget: {usage}.")
        if not measured:
            return NotApplicable("The trace reports none of the figures that the budget limits.")
        return shared.CRASHED if shared.has_crashed(trace) else Graded.from_bool(True, f"Within budget: {usage}.")


def _figure(value: float) -> str:
    return f"{value:,}".removesuffix(".0")
