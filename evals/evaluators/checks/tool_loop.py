from collections import Counter
from typing import Annotated

from msgspec import Meta

from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, NotApplicable, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace

ARGUMENTS_UNKNOWN = NotApplicable(
    "A tool was called many times, but its arguments were cut or not recorded. Send each call's whole `args`."
)


class ToolLoop(Check):
    """Fails when the agent makes the same tool call again and again."""

    template = "tool_loop"
    area = Area.AGENTIC
    title = "No tool loop"

    max_repeats: Annotated[int, Meta(ge=1, le=10_000, title="Most identical calls")] = 3

    def evaluate(self, trace: Trace) -> Outcome:
        if not trace.tool_calls:
            return NotApplicable("The trace has no tool calls.")
        repeats = Counter((call.signature, call.args_cut or call.args is None) for call in trace.tool_calls)
        looping = [(*call, count) for call, count in repeats.most_common() if count > self.max_repeats]
        for signature, unsure, count in looping:
            if not unsure:
                return Graded.from_bool(False, f"{shared.excerpt(signature)} was called {count:,} times.")
        if looping:
            return shared.not_captured(trace) if trace.capture_hint else ARGUMENTS_UNKNOWN
        if shared.has_crashed(trace):
            return shared.CRASHED
        return Graded.from_bool(True, f"No call was made more than {shared.counted(max(repeats.values()), 'time')}.")
