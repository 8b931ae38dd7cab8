"""What each column of a trace rollup counts.

Each is given twice: as a test on a row in memory, which moves the rollups, and as a query, which lists the traces
behind a figure. They stand side by side so that a figure and its list cannot drift apart.
"""

from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q

from decimal_web import storage
from evals.verdicts.builtins import MOST_PASSING_TOKENS, SLOWEST_PASS_MS
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import AREA_BITS, Area, TrainingVerdict
from traces.models import Trace
from traces.record import OPEN_STATUSES

MILLION = 1_000_000


class Counter(NamedTuple):
    holds: Callable[[Trace], bool]
    query: Q


def _equals(column: str, value: object) -> Counter:
    return Counter(lambda trace: getattr(trace, column) == value, Q(**{column: value}))


def _when_settled(holds: Callable[[Trace], bool], query: Q) -> Counter:
    return Counter(lambda trace: holds(trace) and not trace.is_open, query & ~Q(status__in=OPEN_STATUSES))


def _has_area(column: str, area: Area) -> Counter:
    bit = AREA_BITS[area]
    masks = [mask for mask in range(2 ** len(Area)) if mask & bit]
    return Counter(lambda trace: getattr(trace, column) & bit != 0, Q(**{f"{column}__in": masks}))


# These columns take few values, so what the counters make of each combination is worked out once.
_STANDING = (
    *("status", "verdict", "computed_verdict", "compat_status", "areas_graded", "areas_failed"),
    *("disputed", "incomplete", "is_failure", "decided_by_pushes", "has_output"),
)
_BY_STANDING = {
    "traces": Counter(lambda trace: True, Q()),
    "succeeded": _equals("status", "success"),
    "errored": _equals("status", "error"),
    "settled": _when_settled(lambda trace: True, Q()),
    "passed": _equals("verdict", "pass"),
    "failed": _equals("verdict", "fail"),
    "review": _equals("verdict", "review"),
    "unevaluated": _equals("verdict", ""),
    "disputed": _equals("disputed", True),
    "incomplete": _equals("incomplete", True),
    "failures": _equals("is_failure", True),
    # Without people's labels, so that clearing a review queue does not look like a change in the agent.
    "machine_evaluated": Counter(lambda trace: trace.computed_verdict != "", ~Q(computed_verdict="")),
    "machine_passed": _equals("computed_verdict", "pass"),
    "decided_by_pushes": _equals("decided_by_pushes", True),
    **{str(verdict): _equals("compat_status", str(verdict)) for verdict in TrainingVerdict},
    **{f"{area}_graded": _has_area("areas_graded", area) for area in Area},
    **{f"{area}_failed": _has_area("areas_failed", area) for area in Area},
    "answered": _when_settled(lambda trace: trace.has_output is True, Q(has_output=True)),
    "blank": _when_settled(lambda trace: trace.has_output is False, Q(has_output=False)),
}
_BY_MEASURE = {
    "tool_failed": _when_settled(lambda trace: trace.failed_tool != "", ~Q(failed_tool="")),
    "slow": _when_settled(lambda trace: (trace.latency_ms or 0) > SLOWEST_PASS_MS, Q(latency_ms__gt=SLOWEST_PASS_MS)),
    "token_heavy": _when_settled(
        lambda trace: (trace.total_tokens or 0) > MOST_PASSING_TOKENS, Q(total_tokens__gt=MOST_PASSING_TOKENS)
    ),
    "timed": Counter(lambda trace: trace.latency_ms is not None, Q(latency_ms__isnull=False)),
    "costed": Counter(lambda trace: trace.cost_nanos is not None, Q(cost_nanos__isnull=False)),
}
COUNTERS = _BY_STANDING | _BY_MEASURE
# `quality_millionths` adds up `quality_avg` over the traces that have a grade.
SUMS = ("latency_ms", "input_tokens", "output_tokens", "cost_nanos", "quality_millionths")
TRACE_COLUMNS = (*COUNTERS, *SUMS)
_standing_of = attrgetter(*_STANDING)


def contribution(card: Scorecard) -> list[int]:
    """What one trace adds to each of `TRACE_COLUMNS`."""
    trace = card.trace
    quality = round((card.quality_avg or 0) * MILLION) if trace.computed_verdict else 0
    sums = [trace.latency_ms or 0, trace.input_tokens or 0, trace.output_tokens or 0, trace.cost_nanos or 0, quality]
    return [*_counts(_standing_of(trace)), *[counter.holds(trace) for counter in _BY_MEASURE.values()], *sums]


@lru_cache(maxsize=4096)
def _counts(standing: tuple[Any, ...]) -> tuple[int, ...]:
    trace = storage.new(Trace, **dict(zip(_STANDING, standing, strict=True)))
    return tuple(int(counter.holds(trace)) for counter in _BY_STANDING.values())
