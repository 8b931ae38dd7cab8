from evals.evaluators.checks.base import Check, Graded, Outcome
from evals.evaluators.checks.shared import answer_missing, excerpt, has_answer
from evals.verdicts.terms import Area
from traces.record import Trace


class Completion(Check):
    """Passes when the agent succeeded and gave an answer."""

    template = "completion"
    area = Area.QUALITY
    title = "Completed with an answer"

    def evaluate(self, trace: Trace) -> Outcome:
        if trace.status != "success":
            ending = "in an error" if trace.status == "error" else f"as {trace.status}"
            cause = f": {excerpt(trace.error)}" if trace.error.strip() else "."
            return Graded.from_bool(False, f"The trace ended {ending}{cause}")
        if not has_answer(trace):
            return answer_missing(trace)
        return Graded.from_bool(True, "The agent succeeded, with an answer.")
