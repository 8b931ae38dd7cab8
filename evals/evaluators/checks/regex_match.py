from typing import Annotated

from msgspec import Meta

from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, Outcome
from evals.verdicts.terms import Area
from traces.formats.patterns import compiled
from traces.record import Trace


class RegexMatch(Check):
    """Passes when a regular expression matches somewhere in the answer or, if you choose, nowhere."""

    template = "regex_match"
    area = Area.CUSTOM
    title = "Matches a pattern"

    pattern: Annotated[
        str, Meta(min_length=1, max_length=1_000, title="Pattern", description=r"In RE2 syntax, such as ORD-\d{5}.")
    ]
    forbidden: Annotated[bool, Meta(title="Fail when it matches")] = False
    case_sensitive: shared.CaseSensitive = True

    def __post_init__(self) -> None:
        compiled(self.pattern, self.case_sensitive)

    def evaluate(self, trace: Trace) -> Outcome:
        if not shared.has_answer(trace):
            return shared.nothing_to_search(trace) if self.forbidden else shared.answer_missing(trace)
        match = shared.sure_match(compiled(self.pattern, self.case_sensitive), trace)
        if match is not None:
            return Graded.from_bool(
                not self.forbidden, f"{shared.quoted(match)} matches {shared.quoted(self.pattern)}."
            )
        if trace.output_cut:
            return shared.ANSWER_CUT
        return Graded.from_bool(self.forbidden, f"Nothing in the answer matches {shared.quoted(self.pattern)}.")
