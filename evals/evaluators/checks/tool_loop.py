from collections import Counter
from typing import Annotated

from msgspec import Meta

from decimal_web.text import shorten
from evals.evaluators.checks.base import Check, Graded, NotApplicable, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace


class ToolLoop(Check):
    """Fails when the agent makes the same tool call again and again."""

    template = "tool_loop"
    area = Area.AGENTIC
    title = "No tool loop"

    max_repeats: Annotated[int, Meta(ge=1, title="Most identical calls")] = 3

    def evaluate(self, trace: Trace) -> Outcome:
        if not trace.tool_calls:
            return NotApplicable("The trace has no tool calls.")
        call, count = Counter(call.signature for call in trace.tool_calls).most_common(1)[0]
        return Graded.from_bool(count <= self.max_repeats, f"{shorten(call, 200)} was called {count} times.")
