from typing import Annotated

from msgspec import Meta

from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace


class NotContains(Check):
    """Fails when the answer contains any of the phrases that you name."""

    template = "not_contains"
    area = Area.CUSTOM
    title = "Does not contain"

    phrases: Annotated[list[shared.Phrase], Meta(min_length=1, max_length=100, title="Forbidden phrases")]
    case_sensitive: shared.CaseSensitive = False

    def evaluate(self, trace: Trace) -> Outcome:
        if not shared.has_answer(trace):
            return shared.nothing_to_search(trace)
        if found := shared.phrases_in(shared.known_answer(trace), self.phrases, self.case_sensitive):
            return Graded.from_bool(False, f"The answer contains {shared.listed([*map(shared.quoted, found)])}.")
        return shared.ANSWER_CUT if trace.output_cut else Graded.from_bool(True, "The answer has no forbidden phrase.")
