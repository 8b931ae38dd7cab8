"""Two runs side by side: pairs their cases, and says which changed."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from operator import attrgetter

import msgspec

from evals.runs.counts import FAILED, PASSED
from evals.runs.figures import WORST_FIRST, CaseRow, RunCheck, RunFigures, cases_by_id
from evals.runs.models import Case
from evals.runs.paired import case_difference, paired_test
from evals.verdicts.terms import State

_outcome = attrgetter("outcome")


class CaseChange(StrEnum):
    """In the order in which cases are listed."""

    REGRESSED = "regressed"
    IMPROVED = "improved"
    CHECKS_CHANGED = "checks_changed"  # As often passed as before, but other checks fail.
    NOT_COUNTED = "not_counted"  # Skipped or errored in either run.
    ONLY_CANDIDATE = "only_candidate"
    ONLY_BASELINE = "only_baseline"
    UNCHANGED = "unchanged"

    @property
    def label(self) -> str:
        return self.replace("only_", "only in the ").replace("_", " ").capitalize()


class Pair(msgspec.Struct, gc=False):
    change: CaseChange
    baseline: Sequence[CaseRow]
    candidate: Sequence[CaseRow]
    difference: float | None = None
    newly_failing: bool = False


class ComparedSide(msgspec.Struct):
    """A case in one run. The id, answer and reason are those of the attempt that best shows the change."""

    id: int
    url: str
    outcome: str
    attempts: int
    passed: int
    failed: int
    answer: str
    reason: str


class ComparedCase(msgspec.Struct):
    name: str
    entry: str
    change: CaseChange
    newly_failing: bool
    baseline: ComparedSide | None
    candidate: ComparedSide | None

    @property
    def sides(self) -> tuple[ComparedSide | None, ComparedSide | None]:
        return self.baseline, self.candidate


class ComparedCheck(msgspec.Struct):
    baseline: RunCheck
    candidate: RunCheck

    @property
    def sides(self) -> tuple[RunCheck, RunCheck]:
        return self.baseline, self.candidate


class Comparison:
    def __init__(self, baseline: RunFigures, candidate: RunFigures) -> None:
        self.baseline, self.candidate = baseline, candidate
        before, after = baseline.attempts, candidate.attempts
        by_change: dict[CaseChange, list[Pair]] = {change: [] for change in CaseChange}
        for key in after | before:
            pair = _pair(before.get(key, ()), after.get(key, ()))
            by_change[pair.change].append(pair)
        self.pairs = [pair for pairs in by_change.values() for pair in pairs]
        self.changes = {str(change): len(pairs) for change, pairs in by_change.items()}
        self.newly_failing = [pair for pair in self.pairs if pair.newly_failing]
        self.test = paired_test([pair.difference for pair in self.pairs if pair.difference is not None])

    @property
    def checks(self) -> list[ComparedCheck]:
        before = {(check.name, check.source): check for check in self.baseline.checks}
        after = {(check.name, check.source): check for check in self.candidate.checks}
        return [
            ComparedCheck(before.get(key, RunCheck(*key)), after.get(key, RunCheck(*key))) for key in after | before
        ]


def describe(pairs: Sequence[Pair]) -> list[ComparedCase]:
    """With their names and answers, for one page of pairs."""
    shown = [_telling_attempts(pair) for pair in pairs]
    cases = cases_by_id(row for rows in shown for row in rows if row)
    described = []
    for pair, rows in zip(pairs, shown, strict=True):
        before, after = (cases.get(row.id) if row else None for row in rows)
        if case := after or before:  # Unless it has just been deleted.
            sides = _side(before, pair.baseline), _side(after, pair.candidate)
            described.append(ComparedCase(case.name, case.entry, pair.change, pair.newly_failing, *sides))
    return described


def _pair(baseline: Sequence[CaseRow], candidate: Sequence[CaseRow]) -> Pair:
    if not baseline or not candidate:
        return Pair(CaseChange.ONLY_BASELINE if baseline else CaseChange.ONLY_CANDIDATE, baseline, candidate)
    change, difference, newly_failing = _movement(_outcomes(baseline), _outcomes(candidate))
    if change is CaseChange.UNCHANGED and candidate[0].outcome == FAILED:
        change = change if _failed_checks(baseline) == _failed_checks(candidate) else CaseChange.CHECKS_CHANGED
    return Pair(change, baseline, candidate, difference, newly_failing)


def _outcomes(attempts: Sequence[CaseRow]) -> tuple[str, ...]:
    return tuple(map(_outcome, attempts))


@lru_cache(maxsize=1024)
def _movement(baseline: tuple[str, ...], candidate: tuple[str, ...]) -> tuple[CaseChange, float | None, bool]:
    """From each side's outcomes: the change, the difference in pass rate, and whether the case is newly failing."""
    before, after = ([each == PASSED for each in side if each in (PASSED, FAILED)] for side in (baseline, candidate))
    if not before or not after:
        return CaseChange.NOT_COUNTED, None, False
    difference = case_difference(before, after)
    change = CaseChange.IMPROVED if difference > 0 else CaseChange.REGRESSED if difference else CaseChange.UNCHANGED
    return change, difference, (all(before) and not all(after)) or (any(before) and not any(after))


def _failed_checks(attempts: Sequence[CaseRow]) -> set[str]:
    return {check.name for row in attempts for check in row.checks if check.state == State.FAILED}


def _telling_attempts(pair: Pair) -> tuple[CaseRow | None, CaseRow | None]:
    """Each side's worst attempt, but its best where the case was better than in the other run."""

    def pick(attempts: Sequence[CaseRow], best: bool) -> CaseRow | None:
        return (max if best else min)(attempts, key=lambda row: WORST_FIRST[row.outcome]) if attempts else None

    regressed, improved = pair.change is CaseChange.REGRESSED, pair.change is CaseChange.IMPROVED
    return pick(pair.baseline, regressed), pick(pair.candidate, improved)


def _side(case: Case | None, attempts: Sequence[CaseRow]) -> ComparedSide | None:
    if case is None:
        return None
    outcomes = Counter(row.outcome for row in attempts)
    counts = len(attempts), outcomes[PASSED], outcomes[FAILED]
    return ComparedSide(case.id, case.get_absolute_url(), case.outcome, *counts, case.answer, case.reason)
