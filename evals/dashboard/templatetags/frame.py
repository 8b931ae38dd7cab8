"""What base.html needs."""

from django import template

from evals.dashboard.navigation import SIDEBAR, Destination

register = template.Library()


@register.simple_tag
def navigation() -> dict[str, tuple[Destination, ...]]:
    return SIDEBAR


@register.filter
def is_below(path: str, url: str) -> bool:
    return f"{path}/".startswith(f"{url}/")
