"""Which of a run's cases a list shows."""

from typing import Annotated, Literal

import msgspec

from evals.runs.facts import OWN, Facts, read_facts
from evals.runs.figures import WORST_FIRST, CaseRow, RunFigures
from evals.runs.kinds import ending_meaning, trouble_title
from evals.runs.results import CaseOutcome
from evals.verdicts.filters import Text


class CaseFilter(msgspec.Struct, kw_only=True, omit_defaults=True):
    outcome: CaseOutcome | None = None
    kind: Annotated[Text | None, msgspec.Meta(description="Cases with this kind of failure.")] = None
    turn: Annotated[int, msgspec.Meta(ge=0, le=2 * 10**9, description="The turn of `kind`, from 1.")] | None = None
    ending: Text | None = None
    check: Annotated[Text | None, msgspec.Meta(description="Cases on which this check had `result`.")] = None
    source: Text = OWN
    result: Literal["passed", "failed", "unscored"] = "failed"
    flaky: bool = False

    @property
    def description(self) -> str:
        trouble = self.kind and trouble_title(self.kind, self.turn)
        ending = self.ending and f"ending: {ending_meaning(self.ending).title}"
        check = self.check and f"{self.check} {self.result}"
        return ", ".join(filter(None, [self.outcome, trouble, ending, check, "flaky" * self.flaky]))


def matching_cases(figures: RunFigures, wanted: CaseFilter) -> list[CaseRow]:
    """The worst first."""
    rows = figures.rows
    if wanted.outcome:
        rows = [row for row in rows if row.outcome == wanted.outcome]
    if wanted.kind or wanted.ending:
        texts = {text for text in {row.facts for row in rows} if _has_trouble(read_facts(text), wanted)}
        rows = [row for row in rows if row.facts in texts]
    if wanted.check:
        state = (wanted.check, wanted.source, wanted.result)
        alike = {(row.facts, row.grades): row for row in rows}
        fitting = {key for key, row in alike.items() if state in [(c.name, c.source, c.result) for c in row.checks]}
        rows = [row for row in rows if (row.facts, row.grades) in fitting]
    if wanted.flaky:
        return sorted((row for row in rows if row.key in figures.flaky_keys), key=lambda row: (row.key, row.attempt))
    return sorted(rows, key=lambda row: WORST_FIRST[row.outcome])


def _has_trouble(facts: Facts, wanted: CaseFilter) -> bool:
    if wanted.ending and facts.ending != wanted.ending:
        return False
    return not wanted.kind or any(
        kind == wanted.kind and wanted.turn in (None, turn + 1) for kind, turn in facts.groups
    )
