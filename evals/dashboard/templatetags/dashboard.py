"""Tags for the dashboard's own pages."""

from datetime import datetime
from typing import Any

from django import template

from decimal_web.clock import to_datetime, to_us
from evals.dashboard.scopes import WINDOWS
from evals.verdicts.filters import TraceFilter

register = template.Library()
SPARK_WIDTH, SPARK_HEIGHT = 100, 20
LATEST_US = to_us(datetime.fromisoformat("9999-12-31"))


@register.simple_tag
def list_url(scope: TraceFilter, **changes: str) -> str:
    # A literal in a template is a SafeString, which msgspec does not encode.
    return scope.but(**{name: str.__str__(value) for name, value in changes.items()}).url


@register.simple_tag(takes_context=True)
def without(context: template.Context, field: str) -> str:
    """This page's query string without one filter, from the first page on."""
    fields = context["request"].GET.copy()
    for name in (field, "cursor"):
        fields.pop(name, None)
    return f"?{fields.urlencode()}"


@register.inclusion_tag("dashboard/windows.html", takes_context=True)
def windows(context: template.Context, days: int) -> dict[str, Any]:
    return {"request": context["request"], "windows": WINDOWS, "chosen": days}


@register.inclusion_tag("dashboard/agent_pager.html", takes_context=True)
def agent_pager(context: template.Context, offset: int, limit: int, total: int) -> dict[str, Any]:
    last = min(offset + limit, total)
    return {
        "request": context["request"],
        "first": offset + 1,
        "last": last,
        "previous": max(offset - limit, 0),
        "next": last if last < total else None,
        "total": total,
    }


@register.filter
def points(change: float) -> str:
    """A difference of shares, in percentage points."""
    return f"{change * 100:+.1f}".replace("-", "−")


@register.filter
def sparkline(shares: list[float | None]) -> str:
    """The points of an SVG polyline. The first comes twice, so that a single one shows as a dot."""
    step = SPARK_WIDTH / max(len(shares) - 1, 1)
    dots = [f"{x * step:.1f},{(1 - share) * SPARK_HEIGHT:.1f}" for x, share in enumerate(shares) if share is not None]
    return " ".join(dots[:1] + dots)


@register.filter
def utc_field(moment: datetime | None) -> str:
    """The value of a `datetime-local` input. An offset can put a time beyond the years that Python has."""
    return f"{to_datetime(min(max(to_us(moment), 0), LATEST_US)):%Y-%m-%dT%H:%M}" if moment else ""
