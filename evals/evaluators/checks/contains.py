from typing import Annotated

from msgspec import Meta

from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace


class Contains(Check):
    """Passes when the answer contains the phrases that you name."""

    template = "contains"
    area = Area.CUSTOM
    title = "Contains"

    phrases: Annotated[list[shared.Phrase], Meta(min_length=1, max_length=100, title="Phrases")]
    any_one: Annotated[bool, Meta(title="One of them is enough")] = False
    case_sensitive: shared.CaseSensitive = False

    def evaluate(self, trace: Trace) -> Outcome:
        if not shared.has_answer(trace):
            return shared.answer_missing(trace)
        found = shared.phrases_in(shared.known_answer(trace), self.phrases, self.case_sensitive)
        missing = [shared.quoted(phrase) for phrase in self.phrases if phrase not in found]
        if not missing or (found and self.any_one):
            return Graded.from_bool(True, f"The answer contains {shared.listed([*map(shared.quoted, found)])}.")
        if trace.output_cut:
            return shared.ANSWER_CUT
        return Graded.from_bool(False, f"The answer lacks {shared.listed(missing)}.")
