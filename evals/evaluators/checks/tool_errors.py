from typing import Annotated

from msgspec import Meta

from decimal_web.text import shorten
from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, NotApplicable, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace


class ToolErrors(Check):
    """Fails when a tool call raised an error or never returned."""

    template = "tool_errors"
    area = Area.AGENTIC
    title = "No tool errors"

    max_errors: Annotated[int, Meta(ge=0, le=10_000, title="Most failed calls")] = 0
    forgive_retried: Annotated[bool, Meta(title="Ignore a failure when the same tool succeeds later")] = False

    def evaluate(self, trace: Trace) -> Outcome:
        calls = trace.tool_calls
        if not calls:
            return NotApplicable("The trace has no tool calls.")
        last_success = {call.name: at for at, call in enumerate(calls) if self.forgive_retried and not call.failed}
        failed = [call for at, call in enumerate(calls) if call.failed and at > last_success.get(call.name, -1)]
        tally = f"{len(failed):,} of {shared.counted(len(calls), 'tool call')} failed"
        if len(failed) > self.max_errors:
            cause = shared.excerpt(failed[0].error) or "no message was recorded"
            return Graded.from_bool(False, f"{shorten(failed[0].name, 80)} failed: {cause} ({tally}).")
        return shared.CRASHED if shared.has_crashed(trace) else Graded.from_bool(True, f"{tally}.")
