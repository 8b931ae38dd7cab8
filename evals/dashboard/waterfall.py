"""Lays a trace's spans out as a tree on a time axis. Parents may be unknown, and may form cycles."""

from collections import defaultdict
from dataclasses import dataclass

from traces.record import Span

MOST_BARS = 200
DEEPEST_INDENT = 12
NARROWEST = 0.4


@dataclass
class Bar:
    """`left` and `width` are percentages. `position` is the span's in the record."""

    position: int
    span: Span
    parent: "Bar | None"
    depth: int
    left: float = 0
    width: float = 0
    milliseconds: float | None = None
    leads_to_failure: bool = False

    @property
    def indent(self) -> int:
        return min(self.depth, DEEPEST_INDENT) * 14


def waterfall(spans: list[Span]) -> list[Bar]:
    """Every span once, each after its parent."""
    bars = _in_tree_order(spans)
    for bar in reversed(bars):
        bar.leads_to_failure |= bar.span.failed
        if bar.leads_to_failure and bar.parent:
            bar.parent.leads_to_failure = True
    times = [time for span in spans for time in (span.start_us, span.end_us) if time is not None]
    first = min(times, default=0)
    length = max(times, default=0) - first or 1
    for bar in bars:
        start, end = bar.span.start_us, bar.span.end_us
        if start is not None and end is not None and end >= start:
            bar.milliseconds = (end - start) / 1000
            bar.width = round(max(100 * (end - start) / length, NARROWEST), 2)
            bar.left = round(min(100 * (start - first) / length, 100 - bar.width), 2)
    return bars


def abridged(bars: list[Bar]) -> list[Bar]:
    """The first bars, and beyond them those that lead to a failure."""
    return bars[:MOST_BARS] + [bar for bar in bars[MOST_BARS:] if bar.leads_to_failure][-MOST_BARS:]


def _in_tree_order(spans: list[Span]) -> list[Bar]:
    by_start = sorted(range(len(spans)), key=lambda position: spans[position].start_us or 0)
    ids = {span.id for span in spans if span.id}
    children = defaultdict(list)
    for position in by_start:
        if spans[position].parent_id in ids:
            children[spans[position].parent_id].append(position)
    roots = [position for position in by_start if spans[position].parent_id not in ids]

    bars: dict[int, Bar] = {}
    for root in (*roots, *by_start):  # What no root leads to is part of a cycle.
        stack: list[tuple[int, Bar | None]] = [(root, None)]
        while stack:
            position, parent = stack.pop()
            if position not in bars:
                bar = bars[position] = Bar(position, spans[position], parent, parent.depth + 1 if parent else 0)
                stack += [(child, bar) for child in reversed(children.pop(bar.span.id, []))]
    return list(bars.values())
