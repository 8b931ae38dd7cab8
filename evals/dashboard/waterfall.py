"""Lays a trace's spans out as a tree on a time axis. Parents may be unknown, and may form cycles."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from traces.record import Span

FIRST_BARS = 100
FAILURE_BARS = 50
BARS_A_CLICK = 200
DEEPEST_INDENT = 12
NARROWEST = 0.4


@dataclass(slots=True)
class Bar:
    """`left` and `width` are percentages. `position` is the span's in the record."""

    position: int
    span: Span
    parent: Bar | None
    depth: int
    left: float = 0
    width: float = 0
    milliseconds: float | None = None
    leads_to_failure: bool = False

    @property
    def indent(self) -> int:
        return min(self.depth, DEEPEST_INDENT) * 14


class Gap(NamedTuple):
    """Rows of the tree that are not drawn until they are asked for."""

    start: int
    stop: int
    failed: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def next_size(self) -> int:
        return min(self.size, BARS_A_CLICK)


class Waterfall:
    """`bars` has every span once, each after its parent. Only those that are drawn get their place on the axis."""

    def __init__(self, spans: list[Span]) -> None:
        self.bars = _in_tree_order(spans)
        for bar in reversed(self.bars):
            bar.leads_to_failure |= bar.span.failed
            if bar.leads_to_failure and bar.parent:
                bar.parent.leads_to_failure = True
        times = [time for span in spans for time in (span.start_us, span.end_us) if time is not None]
        self._first = min(times, default=0)
        self._length = max(times, default=0) - self._first or 1

    def opening(self) -> list[Bar | Gap]:
        """The first bars, and beyond them the last that lead to a failure."""
        count = len(self.bars)
        failing = [row for row in range(FIRST_BARS, count) if self.bars[row].leads_to_failure]
        return list(self._draw([*range(min(FIRST_BARS, count)), *failing[-FAILURE_BARS:]], 0, count))

    def fill(self, start: int, stop: int) -> list[Bar | Gap]:
        """What takes the place of a gap."""
        stop = min(stop, len(self.bars))
        return list(self._draw(list(range(start, min(start + BARS_A_CLICK, stop))), start, stop))

    def _draw(self, rows: list[int], start: int, stop: int) -> Iterator[Bar | Gap]:
        for row in (*rows, stop):
            if row > start:
                yield Gap(start, row, sum(bar.span.failed for bar in self.bars[start:row]))
            if row < stop:
                yield self._placed(self.bars[row])
            start = row + 1

    def _placed(self, bar: Bar) -> Bar:
        start, end = bar.span.start_us, bar.span.end_us
        if start is not None and end is not None and end >= start:
            bar.milliseconds = (end - start) / 1000
            bar.width = round(max(100 * (end - start) / self._length, NARROWEST), 2)
            bar.left = round(min(100 * (start - self._first) / self._length, 100 - bar.width), 2)
        return bar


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
        stack: list[tuple[int, Bar | None]] = [] if root in bars else [(root, None)]
        while stack:
            position, parent = stack.pop()
            if position not in bars:
                bar = bars[position] = Bar(position, spans[position], parent, parent.depth + 1 if parent else 0)
                if below := children.pop(bar.span.id, None):
                    stack += [(child, bar) for child in reversed(below)]
    return list(bars.values())
