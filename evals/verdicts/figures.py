"""Reads the rollups. No figure comes from scanning traces."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Q, QuerySet

from decimal_web import storage
from decimal_web.clock import DAY, HOUR, now_us
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import KNOWN_CHECK_KEY, CheckRollup, KnownCheck, Rollup
from evals.verdicts.rollups import HOURS_READ
from traces.agents.models import Agent

# For each built-in check, the columns that count the traces it scored, and those that it failed. A leading minus
# subtracts.
BUILT_IN_COUNTS = {
    "completion": (("settled",), ("settled", "-succeeded")),
    "has_output": (("answered", "blank"), ("blank",)),
    "tool_compliance": (("settled",), ("tool_failed",)),
    "latency": (("settled",), ("slow",)),
    "token_efficiency": (("settled",), ("token_heavy",)),
}


class LastGrade(NamedTuple):
    agent_id: int
    name: str
    source: str
    area: str
    bucket_us: int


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
    return next((int(key) for (key,) in storage.select_in(Agent, ["id"], workspace_id, "name", [name])), 0)


def rollups_in[R: Rollup](model: type[R], workspace_id: int, scope: TraceFilter) -> QuerySet[R]:
    """The rollups for the scope's agent, time, kind, environment and version. Its other fields are not applied.

    Where no rollups cover the time range exactly, these are of the days that it touches.
    """
    owner = {"agent_id": agent_id_of(workspace_id, scope.agent_name)} if scope.agent_name else {}
    return _of_any_owner(model, scope).filter(**(owner or {"workspace_id": workspace_id}))


def rollups_of[R: Rollup](model: type[R], agent_ids: Sequence[int], scope: TraceFilter) -> QuerySet[R]:
    """As `rollups_in`, for these agents of the caller's workspace. Naming it too would make SQLite read all of it."""
    return _of_any_owner(model, scope).filter(agent_id__in=agent_ids)


def _of_any_owner[R: Rollup](model: type[R], scope: TraceFilter) -> QuerySet[R]:
    since, until = scope.time_range()
    size = bucket_size(scope) or DAY
    times = {"bucket_us__gte": None if since is None else since // size * size, "bucket_us__lt": until}
    return model._default_manager.filter(
        scope.rollup_keys(),
        hourly=size == HOUR,
        **{name: value for name, value in times.items() if value is not None},
    )


def known_checks(workspace_id: int, agent_name: str | None) -> QuerySet[KnownCheck]:
    return KnownCheck.objects.filter(Q(agent__name=agent_name) if agent_name else Q(), agent__workspace_id=workspace_id)


def last_grades(checks: QuerySet[KnownCheck], scope: TraceFilter) -> list[LastGrade]:
    """For those of `checks` that graded a trace in the scope. The ORM takes longer to write this than it runs."""
    known, known_values = checks.values_list(*KNOWN_CHECK_KEY).query.sql_with_params()
    rollups = _of_any_owner(CheckRollup, scope).values_list(*KNOWN_CHECK_KEY, "bucket_us", "passed", "failed")
    in_scope, values = rollups.query.sql_with_params()
    own = " AND ".join(f"rollups.{key} = known.{key}" for key in KNOWN_CHECK_KEY)
    last = f"SELECT bucket_us FROM ({in_scope}) AS rollups WHERE {own} AND passed + failed > 0 ORDER BY 1 DESC LIMIT 1"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT known.*, ({last}) FROM ({known}) AS known WHERE area != ''", values + known_values)
        return [LastGrade._make(row) for row in cursor.fetchall() if row[-1] is not None]


def totals(rollups: QuerySet[Any], columns: Sequence[str]) -> dict[str, int]:
    return next(iter(totals_by(rollups, (), columns)), dict.fromkeys(columns, 0))


def totals_by(rollups: QuerySet[Any], keys: Sequence[str], columns: Sequence[str]) -> list[dict[str, Any]]:
    """One dictionary of `keys` and summed `columns` for each group. A group may be all zeros, once its traces move."""
    try:
        rows, values = rollups.values_list(*keys, *columns).query.sql_with_params()
    except EmptyResultSet:
        return []
    # The ORM takes longer to write these sums than the database takes to add them up.
    groups = [f'"{key}"' for key in keys]
    sums = [f'CAST(COALESCE(SUM("{column}"), 0) AS bigint)' for column in columns]
    grouping = f"GROUP BY {', '.join(groups)}" if keys else ""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(groups + sums)} FROM ({rows}) AS rollups {grouping}", values)
        return [dict(zip((*keys, *columns), row, strict=True)) for row in cursor.fetchall()]


def add_up(sums: dict[str, int], terms: Sequence[str]) -> int:
    return sum(-sums[term[1:]] if term.startswith("-") else sums[term] for term in terms)
