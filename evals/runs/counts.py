"""How many of a run's cases had each outcome, and its pass rate."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from django.db.models import Count, Q

from evals.runs.models import Case
from evals.runs.results import CaseOutcome
from evals.verdicts.rates import Rate, wilson

PASSED, FAILED = CaseOutcome.PASSED.value, CaseOutcome.FAILED.value


class RunCounts(msgspec.Struct):
    """`cases` counts each attempt. While `scoring` is above 0, that many may still change."""

    cases: dict[str, int]
    pass_rate: Rate
    scoring: int


def pass_rate(passed: int, failed: int, distinct: int) -> Rate:
    """The interval is that of the number of distinct cases, since repeats of one are not independent."""
    total = passed + failed
    return Rate(passed, total, passed / total, *wilson(passed / total, distinct)) if total else Rate(0, 0)


def counts_of_runs(run_ids: Collection[int]) -> dict[int, RunCounts]:
    """For a list of runs, in one query."""
    counts = {str(outcome): Count("key", filter=Q(outcome=outcome)) for outcome in CaseOutcome}
    distinct = Count("key", filter=Q(outcome__in=(PASSED, FAILED)), distinct=True)
    by_run = Case.objects.filter(run_id__in=run_ids).values("run_id")
    rows: Iterable[Any] = by_run.annotate(**counts, distinct=distinct, owed=Count("key", filter=Q(scoring=True)))
    found = {
        row["run_id"]: RunCounts(
            {name: row[name] for name in counts}, pass_rate(row[PASSED], row[FAILED], row["distinct"]), row["owed"]
        )
        for row in rows
    }
    return {key: found.get(key) or RunCounts(dict.fromkeys(counts, 0), Rate(0, 0), 0) for key in run_ids}
