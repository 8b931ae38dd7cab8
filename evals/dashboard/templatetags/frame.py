"""What base.html needs."""

from django import template

from evals.dashboard.navigation import SIDEBAR, Destination

register = template.Library()


@register.simple_tag
def navigation() -> dict[str, tuple[Destination, ...]]:
    return SIDEBAR


@register.filter
def belongs_to(path: str, page: Destination) -> bool:
    return any(f"{path}/".startswith(f"{url}/") for url in (page.url, *page.also))
