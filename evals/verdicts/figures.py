"""Reads the rollups. No figure comes from scanning traces."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.db.models import BigIntegerField, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Cast, Coalesce

from decimal_web.clock import DAY, HOUR, now_us
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import KNOWN_CHECK_KEY, CheckRollup, FailureRollup, KnownCheck, TraceRollup
from evals.verdicts.rollups import HOURS_READ
from traces.agents.models import Agent

R = TypeVar("R", TraceRollup, CheckRollup, FailureRollup)

# For each built-in check, the columns that count the traces it scored, and those that it failed. A leading minus
# subtracts.
BUILT_IN_COUNTS = {
    "completion": (("settled",), ("settled", "-succeeded")),
    "has_output": (("answered", "blank"), ("blank",)),
    "tool_compliance": (("settled",), ("tool_failed",)),
    "latency": (("settled",), ("slow",)),
    "token_efficiency": (("settled",), ("token_heavy",)),
}


def bucket_size(scope: TraceFilter) -> int | None:
    """HOUR or DAY: the rollups that cover the scope's time range exactly. None when neither does."""
    since, until = scope.time_range()
    edges = [edge for edge in (since, until) if edge is not None]
    recent = since is not None and since >= now_us() - HOURS_READ
    if scope.days != 1 and all(edge % DAY == 0 for edge in edges):
        return DAY
    return HOUR if recent and all(edge % HOUR == 0 for edge in edges) else None


def agent_id_of(workspace_id: int, name: str) -> int:
    """0, which matches no row, for an agent that does not exist."""
    return Agent.objects.filter(workspace_id=workspace_id, name=name).values_list("id", flat=True).first() or 0


def rollups_in(model: type[R], workspace_id: int, scope: TraceFilter) -> QuerySet[R]:
    """The rollups for the scope's agent, time, kind, environment and version. Its other fields are not applied.

    Where no rollups cover the time range exactly, these are of the days that it touches.
    """
    owner = {"agent_id": agent_id_of(workspace_id, scope.agent_name)} if scope.agent_name else {}
    return _of_any_owner(model, scope).filter(**(owner or {"workspace_id": workspace_id}))


def rollups_of(model: type[R], agent_ids: Sequence[int], scope: TraceFilter) -> QuerySet[R]:
    """As `rollups_in`, for these agents of the caller's workspace. Naming it too would make SQLite read all of it."""
    return _of_any_owner(model, scope).filter(agent_id__in=agent_ids)


def _of_any_owner(model: type[R], scope: TraceFilter) -> QuerySet[R]:
    since, until = scope.time_range()
    size = bucket_size(scope) or DAY
    times = {"bucket_us__gte": None if since is None else since // size * size, "bucket_us__lt": until}
    return model.objects.filter(
        scope.rollup_keys(),
        hourly__in=[size == HOUR],  # Django would write a bare `NOT hourly`, which SQLite cannot look up in an index.
        **{name: value for name, value in times.items() if value is not None},
    )


def known_checks(workspace_id: int, agent_name: str | None) -> QuerySet[KnownCheck]:
    return KnownCheck.objects.filter(Q(agent__name=agent_name) if agent_name else Q(), agent__workspace_id=workspace_id)


def grades_of_check(scope: TraceFilter) -> QuerySet[CheckRollup]:
    """For a subquery of `known_checks`: the scope's rollups in which the outer check graded a trace."""
    own = _of_any_owner(CheckRollup, scope).filter(**{key: OuterRef(key) for key in KNOWN_CHECK_KEY})
    return own.filter(Q(passed__gt=0) | Q(failed__gt=0))


def totals(rollups: QuerySet[Any], columns: Sequence[str]) -> dict[str, int]:
    row = rollups.aggregate(**_sums(columns))
    return {column: row[f"sum_{column}"] for column in columns}


def totals_by(rollups: QuerySet[Any], keys: Sequence[str], columns: Sequence[str]) -> list[dict[str, Any]]:
    """One dictionary of `keys` and summed `columns` for each group. A group may be all zeros, once its traces move."""
    rows = rollups.values_list(*keys).annotate(**_sums(columns)).order_by()
    return [dict(zip((*keys, *columns), row, strict=True)) for row in rows]


def add_up(sums: dict[str, int], terms: Sequence[str]) -> int:
    return sum(-sums[term[1:]] if term.startswith("-") else sums[term] for term in terms)


def _sums(columns: Sequence[str]) -> dict[str, Any]:
    return {f"sum_{column}": Cast(Coalesce(Sum(column), 0), BigIntegerField()) for column in columns}
