"""What base.html needs."""

from django import template

from evals.dashboard.navigation import GROUPS, Destination

register = template.Library()


@register.simple_tag
def navigation() -> tuple[tuple[Destination, ...], ...]:
    return GROUPS


@register.filter
def is_below(path: str, url: str) -> bool:
    return f"{path}/".startswith(f"{url}/")
