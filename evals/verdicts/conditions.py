"""Turns a filter's fields into conditions on traces, each with the rollup columns that count it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q

from evals.verdicts.counters import COUNTERS
from evals.verdicts.figures import BUILT_IN_COUNTS
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup, Failure, FailureRollup, Score, TraceRollup
from evals.verdicts.scorecard import UNUSUAL_STATES
from evals.verdicts.terms import BUILT_IN, State
from traces.formats.values import hex_id
from traces.record import DEFAULT_ENVIRONMENT, OPEN_STATUSES

_COUNTED_AS: dict[str, dict[str, tuple[str, ...]]] = {
    "status": {"success": ("succeeded",), "error": ("errored",)},
    "verdict": {
        "pass": ("passed",),
        "fail": ("failed",),
        "review": ("review",),
        "unevaluated": ("unevaluated",),
        "evaluated": ("passed", "failed", "review"),
    },
    "machine_verdict": {"pass": ("machine_passed",), "evaluated": ("machine_evaluated",)},
    "marked": {"failure": ("failures",), "disputed": ("disputed",), "incomplete": ("incomplete",)},
    "compat_status": {name: (name,) for name in ("keep", "repair", "replay", "drop")},
}
NOTHING = Q(id__in=[])
FEW_FAILURES = 1000


class Condition(NamedTuple):
    query: Q
    terms: tuple[str, ...] = ()  # Columns to add up; a leading minus subtracts. Empty where an index serves.
    rollup: type[Any] = TraceRollup  # Whose columns those are.
    rollup_rows: Q = Q()
    exact: bool = True  # Or else the columns count these traces and some others.


def conditions_of(wanted: TraceFilter) -> Iterator[Condition]:
    """For every field but the search and those that are keys of the rollups."""
    for field, choices in _COUNTED_AS.items():
        if value := getattr(wanted, field):
            yield _counted(choices[value]) if value in choices else _other_status(value)
    if wanted.area:
        yield _counted(_result_terms((f"{wanted.area}_graded",), (f"{wanted.area}_failed",), wanted.area_result))
    if wanted.check:
        yield _built_in(wanted.check, wanted.result) if wanted.source == BUILT_IN else _check(wanted)
    if (group := wanted.failure_group) is not None:
        member = Exists(Failure.objects.filter(trace_id=OuterRef("id"), group=group))
        yield Condition(Q(member), ("traces",), FailureRollup, Q(group=group))
    indexed = {
        "session_id": wanted.session_id,
        "parent_uid": wanted.parent_trace_id and (hex_id(wanted.parent_trace_id) or "none"),
        "manifest_uid": wanted.manifest_id and (hex_id(wanted.manifest_id) or "none"),
    }
    yield from (Condition(Q(**{column: value}) & ~Q(**{column: ""})) for column, value in indexed.items() if value)


def finds_only_unusual(wanted: TraceFilter) -> bool:
    """Whether every match has `is_unusual`, which `Scorecard.conclude` sets."""
    failed = wanted.result in UNUSUAL_STATES and wanted.check not in (None, "latency", "token_efficiency")
    return bool(
        wanted.status not in (None, "success")
        or wanted.verdict in ("fail", "review")
        or wanted.compat_status not in (None, "keep")
        or wanted.environment not in (None, DEFAULT_ENVIRONMENT)
        or wanted.kind == "evaluation"
        or wanted.marked in ("failure", "disputed")
        or wanted.failure_group is not None
        or (wanted.area and wanted.area_result == "failed")
        or failed
    )


def few_failures(wanted: TraceFilter) -> list[int] | None:
    """The ids of all traces, of any workspace, that failed the filter's check. None unless there are only a few."""
    if not wanted.check or wanted.result != State.FAILED or wanted.source == BUILT_IN:
        return None
    failed = Score.objects.filter(Q(source=wanted.source) if wanted.source else Q(), name=wanted.check, state="failed")
    ids = list(failed.values_list("trace_id", flat=True)[: FEW_FAILURES + 1])
    return ids if len(ids) <= FEW_FAILURES else None


def _counted(terms: tuple[str, ...]) -> Condition:
    """The terms that add are disjoint, and one that subtracts lies within them."""
    added = Q(*(COUNTERS[term].query for term in terms if term[0] != "-"), _connector=Q.OR)
    return Condition(Q(added, *(~COUNTERS[term[1:]].query for term in terms if term[0] == "-")), terms)


def _other_status(status: str) -> Condition:
    if status in OPEN_STATUSES:
        return Condition(Q(status=status), ("traces", "-settled"), exact=False)
    return Condition(Q(status=status), ("settled", "-succeeded", "-errored"))


def _result_terms(scored: tuple[str, ...], failed: tuple[str, ...], result: str | None) -> tuple[str, ...]:
    return {None: scored, "failed": failed, "passed": (*scored, *(f"-{term}" for term in failed))}[result]


def _built_in(name: str, result: State | None) -> Condition:
    if (name, result) == ("has_output", State.NOT_APPLICABLE):
        return Condition(COUNTERS["settled"].query & Q(has_output=None), ("settled", "-answered", "-blank"))
    if name not in BUILT_IN_COUNTS or result not in (None, State.PASSED, State.FAILED):
        return Condition(NOTHING)
    if (name, result) == ("completion", State.PASSED):
        return _counted(("succeeded",))
    return _counted(_result_terms(*BUILT_IN_COUNTS[name], result))


def _check(wanted: TraceFilter) -> Condition:
    states = (str(wanted.result),) if wanted.result else ("passed", "failed")
    scores = Score.objects.filter(trace_id=OuterRef("id"), name=wanted.check or "", state__in=states)
    if not wanted.source:  # Two sources may score one trace under one name, so the rollups would count it twice.
        return Condition(Q(Exists(scores)), states, CheckRollup, Q(name=wanted.check), exact=False)
    return Condition(
        Q(Exists(scores.filter(source=wanted.source))), states, CheckRollup, Q(name=wanted.check, source=wanted.source)
    )
