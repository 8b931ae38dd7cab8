from typing import Annotated

from msgspec import Meta

from decimal_web.text import Name, shorten
from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace


class RequiredTools(Check):
    """Passes when the agent called each of the tools that you name, and the call did not fail."""

    template = "required_tools"
    area = Area.AGENTIC
    title = "Required tools"

    tools: Annotated[list[Name], Meta(min_length=1, max_length=100, title="Tools")]
    in_order: Annotated[bool, Meta(title="In this order")] = False

    def evaluate(self, trace: Trace) -> Outcome:
        worked = [call.name for call in trace.tool_calls if not call.failed]
        called = list(dict.fromkeys(call.name for call in trace.tool_calls))
        if missing := [tool for tool in self.tools if tool not in called]:
            others = shared.listed([shorten(name, 80) for name in called]) or "no tool"
            return Graded.from_bool(False, f"The agent never called {shared.listed(missing)}. It called {others}.")
        if broken := [tool for tool in self.tools if tool not in worked]:
            return Graded.from_bool(False, f"Every call of {shared.listed(broken)} failed.")
        if self.in_order:
            later = iter(worked)
            for position, tool in enumerate(self.tools):
                if tool not in later:
                    return Graded.from_bool(False, f"{tool} was not called after {self.tools[position - 1]}.")
        return Graded.from_bool(True, f"The agent called {shared.listed(self.tools)}.")
