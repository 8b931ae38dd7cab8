"""How scoring is doing, for banners, Settings, alerts and metrics."""

from typing import Literal, NamedTuple

import msgspec
from django.conf import settings
from django.db.models import Count, Min

from decimal_web.clock import MINUTE, SECOND, now_us
from evals.evaluators.judges.config import BAD_MODEL, judge_config
from evals.evaluators.models import Lane, Owed, Provider

FAILING_AFTER = 5


class JudgeHealth(msgspec.Struct):
    """`failing` means that the last calls all failed. `paused` means that no trace is sent, and the work waits."""

    state: Literal["off", "ready", "failing", "paused"]
    problem: str = ""


class Backlog(NamedTuple):
    size: int
    oldest_seconds: float


def judge_health() -> JudgeHealth:
    if judge_config() is None:
        return JudgeHealth("off", BAD_MODEL if settings.JUDGE_MODEL else "")
    provider = Provider.objects.first() or Provider()
    if provider.paused:
        return JudgeHealth("paused", provider.last_error)
    if provider.failures_in_a_row >= FAILING_AFTER:
        return JudgeHealth("failing", provider.last_error)
    return JudgeHealth("ready")


def backlog(*, judges: bool, workspace_id: int | None = None) -> Backlog:
    """The checks that are owed: in one workspace, or on the whole server."""
    owed = Owed.objects.filter(lane__in=[Lane.JUDGE, Lane.JUDGE_EXISTING] if judges else [Lane.FREE])
    if workspace_id:
        owed = owed.filter(workspace_id=workspace_id)
    row = owed.aggregate(size=Count("id"), oldest=Min("owed_us"))
    return Backlog(row["size"], max(0, now_us() - row["oldest"]) / SECOND if row["size"] else 0)


def free_checks_are_late(workspace_id: int) -> bool:
    """They take under a second, so this means that no worker is running, or that it is far behind."""
    return Owed.objects.filter(lane=Lane.FREE, workspace_id=workspace_id, due_us__range=(1, now_us() - MINUTE)).exists()
