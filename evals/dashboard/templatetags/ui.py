"""The small pieces of every page: `{% load ui %}`. They are cheap enough for table rows, which components are not."""

from datetime import datetime
from functools import cache, lru_cache
from importlib.resources import files
from io import BytesIO
from urllib.parse import parse_qsl, urlencode
from zipfile import ZipFile

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from decimal_web.clock import to_datetime
from evals.dashboard import texts
from evals.verdicts.rates import Rate
from traces.agents.lookup import agent_url

register = template.Library()
register.filter(agent_url)
register.simple_tag(texts.long_text)
register.simple_tag(texts.diff)
register.filter(texts.pretty)

# Lucide's own tag lists this archive anew for each icon, which would add a third of a second to a first page.
_ICONS = ZipFile(BytesIO(files("lucide").joinpath("lucide.zip").read_bytes()))
GOOD_FROM, WARN_FROM = 0.9, 0.7
_BADGES = {
    word: look
    for look, words in {
        ("good", "check"): "pass passed success keep finished enabled ok resolved delivered improved matched yes",
        ("bad", "x"): "fail failed drop regressed timeout no",
        ("bad", "triangle-alert"): "error firing",
        ("warn", "eye"): "review",
        ("warn", "triangle-alert"): "disputed degraded incomplete errored stopped",
        ("warn", "wrench"): "repair",
        ("warn", "rotate-ccw"): "replay",
        ("accent", "loader"): "running partial waiting scoring",
        ("accent", "flask-conical"): "evaluation",
        ("neutral", "pause"): "paused",
    }.items()
    for word in words.split()
}


@register.simple_tag
@cache
def icon(name: str, size: int = 14) -> SafeString:
    drawing = " ".join(_ICONS.read(f"{name}.svg").decode().split())
    ours = f'class="icon" aria-hidden="true" width="{size:d}" height="{size:d}"'
    return SafeString(drawing.replace('xmlns="http://www.w3.org/2000/svg" width="24" height="24"', ours, 1))


@register.filter
@lru_cache
def badge(word: str | None) -> SafeString:
    """A verdict, a status or a state, in its colour and with its icon. No word at all is Unevaluated."""
    word = str(word or "unevaluated")
    tone, icon_name = _BADGES.get(word, ("neutral", "minus"))
    label = word.replace("_", " ").capitalize()
    return format_html('<span class="badge {}">{}{}</span>', tone, icon(icon_name, 12), label)


@register.filter
def percent(share: float | None) -> str:
    """Rounding never makes 100% of a share that holds a failure, nor 0% of one that holds a pass."""
    if share is None:
        return "no data"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


@register.filter
def interval(rate: Rate) -> str:
    return f"{percent(rate.low).rstrip('%')}–{percent(rate.high)}" if rate.total else ""


@register.filter
def tone(share: float | None) -> str:
    if share is None:
        return "neutral"
    return "good" if share >= GOOD_FROM else "warn" if share >= WARN_FROM else "bad"


@register.simple_tag(name="rate")
def rate_with_interval(rate: Rate, href: str = "") -> SafeString:
    if not rate.total:
        return SafeString('<span class="rate muted">no data</span>')
    text = SafeString(
        f'<b class="toned {tone(rate.rate)}">{percent(rate.rate)}</b> '
        f'<small>{rate.passed:,} of {rate.total:,} <span title="95% interval">({interval(rate)})</span></small>'
    )
    if href:
        return format_html('<a class="rate" href="{}">{}</a>', href, text)
    return format_html('<span class="rate">{}</span>', text)


@register.simple_tag(takes_context=True)
def page_url(context: template.Context, field: str, value: int | str | None, url: str = "") -> str:
    """Another page of the list at `url`, or at this address. `row` holds the matrix's order on one page only."""
    path, _, query = (url or context["request"].get_full_path()).partition("?")
    fields = [pair for pair in parse_qsl(query) if pair[0] not in (field, "row")]
    return f"{path}?{urlencode([*fields, (field, value)] if value else fields)}".removesuffix("?")


@register.simple_tag(takes_context=True)
def is_later_page(context: template.Context, field: str) -> bool:
    return context["request"].GET.get(field, "") not in ("", "0")


@register.filter
def when(moment: datetime | int | None, style: str = "") -> str:
    """A datetime, or microseconds since 1970, in the server's zone. `full` adds the year, the seconds and the zone."""
    if moment is None or moment == "":
        return "–"
    local = timezone.localtime(to_datetime(moment) if isinstance(moment, int) else moment)
    full = f"{local.day} {local:%b %Y, %H:%M:%S %Z}"
    year = "" if abs((timezone.now() - local).days) < 300 else f" {local.year}"
    shown = full if style == "full" else f"{local.day} {local:%b}{year}, {local:%H:%M}"
    return SafeString(f'<time datetime="{local.isoformat(timespec="seconds")}" title="{full}">{shown}</time>')


@register.filter
def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    if milliseconds < 1000:
        return f"{milliseconds:.0f} ms"
    return f"{milliseconds / 1000:.1f} s" if milliseconds < 120_000 else f"{milliseconds / 60_000:,.1f} min"


@register.filter
def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 1 else f"${amount:,.2f}"
