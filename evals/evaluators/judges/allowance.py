"""Each workspace's monthly allowance of judge calls. Months are those of UTC."""

from datetime import UTC, date, datetime

import msgspec
from dateutil.relativedelta import relativedelta
from django.db.models import Sum

from decimal_web import storage
from decimal_web.accounts.access import Caller
from decimal_web.clock import DAY, HOUR, now_us, to_datetime, to_us
from decimal_web.errors import Refusal
from evals.evaluators.models import Allowance, JudgeUse

DEFAULT_MONTHLY_CALLS = 10_000
PACE_DAYS = 7
_COUNTS = ("calls", "errors", "tokens", "costed", "cost_nanos")


class AllowanceUsed(Refusal):
    status = 429

    def __init__(self) -> None:
        super().__init__("This month's allowance of judge calls is used up. An admin can raise it in Settings.")


class AllowanceState(msgspec.Struct):
    monthly_calls: int
    used: int
    remaining: int
    tokens: int
    cost_usd: float | None  # Of the calls whose price is known. None when there is none.
    calls_without_price: int
    resets_at: datetime
    runs_out_on: date | None  # At the pace of the last days. None when it lasts the month, or is used up.


def month_start() -> datetime:
    return datetime.now(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def next_month_start() -> datetime:
    start: datetime = month_start() + relativedelta(months=1)
    return start


def monthly_calls(workspace_id: int) -> int:
    allowance = Allowance.objects.filter(workspace_id=workspace_id).first()
    return allowance.monthly_calls if allowance else DEFAULT_MONTHLY_CALLS


def set_allowance(caller: Caller, calls: int) -> None:
    with storage.workspace_turn(caller.workspace_id):
        Allowance.objects.update_or_create(workspace_id=caller.workspace_id, defaults={"monthly_calls": calls})
        caller.audit("allowance.set", f"{calls:,} judge calls a month")


def remaining_calls(workspace_id: int) -> int:
    days = JudgeUse.objects.filter(workspace_id=workspace_id, day_us__gte=to_us(month_start()))
    return max(0, monthly_calls(workspace_id) - int(days.aggregate(used=Sum("calls"))["used"] or 0))


def require_allowance(workspace_id: int) -> None:
    if not remaining_calls(workspace_id):
        raise AllowanceUsed


def spend(workspace_id: int, wanted: int, day_us: int) -> int:
    """Take up to `wanted` calls before they are made, and say how many there were to take."""
    with storage.workspace_turn(workspace_id):
        granted = min(wanted, remaining_calls(workspace_id))
        if granted:
            count_use(workspace_id, day_us, calls=granted)
    return granted


def count_use(workspace_id: int, day_us: int, **counts: int) -> None:
    row = (workspace_id, day_us, *(counts.get(name, 0) for name in _COUNTS))
    storage.upsert(JudgeUse, ("workspace_id", "day_us"), _COUNTS, [row], add=True)


def allowance_state(workspace_id: int) -> AllowanceState:
    now, start, end = now_us(), to_us(month_start()), next_month_start()
    pace_start = now // DAY * DAY - (PACE_DAYS - 1) * DAY
    days = list(JudgeUse.objects.filter(workspace_id=workspace_id, day_us__gte=min(start, pace_start)))
    month = {name: sum(getattr(day, name) for day in days if day.day_us >= start) for name in _COUNTS}
    limit = monthly_calls(workspace_id)
    remaining = max(0, limit - month["calls"])

    runs_out_on = None
    if remaining and (recent := [day for day in days if day.day_us >= pace_start and day.calls > 0]):
        elapsed = max(HOUR, now - min(day.day_us for day in recent))
        runs_out = now + remaining * elapsed // sum(day.calls for day in recent)
        runs_out_on = to_datetime(runs_out).date() if runs_out < to_us(end) else None
    return AllowanceState(
        monthly_calls=limit,
        used=month["calls"],
        remaining=remaining,
        tokens=month["tokens"],
        cost_usd=month["cost_nanos"] / 1e9 if month["costed"] else None,
        calls_without_price=month["calls"] - month["costed"],
        resets_at=end,
        runs_out_on=runs_out_on,
    )
