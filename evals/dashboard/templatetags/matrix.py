"""The coverage matrix's cells. A page has up to five hundred, which is too many for a template."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from decimal_web.accounts.access import Caller
from evals.dashboard.coverage import CoverageCell, CoverageRow
from evals.dashboard.templatetags.ui import interval, percent, tone
from evals.review.templatetags.review import trust_links

register = template.Library()


class DrawnRow(NamedTuple):
    row: CoverageRow
    cells: SafeString


@register.simple_tag
def drawn_rows(caller: Caller, rows: list[CoverageRow], window: str) -> Iterator[DrawnRow]:
    """`window` is the query string that a cell's link passes on."""
    cell_url, add_url = reverse("cell"), reverse("evaluator-new")
    judges = trust_links(caller.workspace_id, [row.id for row in rows])
    for row in rows:
        cells, name = [], quote(row.agent_name, safe="")
        for cell in row.cells:
            key, query = f"cell-{row.id}-{cell.area}", f"agent_name={name}&area={cell.area}"
            if cell.covered:
                content = _covered(cell, key, f"{cell_url}?{query}&{window}") + judges.get((row.id, cell.area), "")
            elif caller.can_write:
                content = _add_button(cell, key, f"{add_url}?{query}", row.agent_name) + _old_rate(cell)
            else:
                content = '<span class="cell vacant">not checked</span>' + _old_rate(cell)
            cells.append(f'<td data-label="{cell.area.label}">{content}</td>')
        yield DrawnRow(row, SafeString("".join(cells)))


def _covered(cell: CoverageCell, key: str, url: str) -> str:
    rate, job = cell.rate, cell.job
    if rate.total:
        figure = format_html("<b>{}</b> <small>({})</small>", percent(rate.rate), f"{rate.total:,}")
    else:
        figure = SafeString("scoring…" if job else "no scores")
    note, bar = interval(rate) + cell.note, ""
    if job:
        note = f"{job.done:,} of {job.total:,} scored"
        progress = '<progress class="accent" value="{}" max="{}" aria-label="Scoring existing traces"></progress>'
        bar = format_html(progress, job.done, job.total or 1)
    link = '<a id="{}" class="cell {}" href="{}"><span>{}</span> <small>{}</small>{}</a>'
    return format_html(link, key, tone(rate.rate), url, figure, note, bar)


def _add_button(cell: CoverageCell, key: str, url: str, agent_name: str) -> str:
    button = '<button id="{}" type="button" class="cell vacant" aria-label="{}" hx-get="{}" hx-target="#dialog">'
    return format_html(button + "+ Add</button>", key, f"Add {cell.area.label} evaluator to {agent_name}", url)


def _old_rate(cell: CoverageCell) -> str:
    if not cell.rate.total:
        return ""
    link = '<a class="muted small" href="{}">{} ({}), no longer checked</a>'
    return format_html(link, cell.traces_url, percent(cell.rate.rate), f"{cell.rate.total:,}")
