"""Search on PostgreSQL: by walking the list where a word is common, and by the index where it is not.

The planner cannot tell which it is: it knows neither which words go together nor when they were common. So a sample of
the traces that come next decides.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import ceil

from django.db import connection
from django.db.models import QuerySet

from decimal_web.clock import DAY
from traces.models import Trace
from traces.rows import Position, in_list_order
from traces.search import gin
from traces.search.base import Entry, SearchIndex, TimeRange

SAMPLE = 500
SPARSE, COMMON = 0.012, 0.05  # Shares of the traces.
LONGEST_WALK = 100_000


class PostgresIndex(SearchIndex):
    add = staticmethod(gin.add)

    @staticmethod
    def entry_of(words: str) -> str:
        """The table keeps them as well as the index, so each comes once."""
        return " ".join(set(words.split()))

    @staticmethod
    def remove(entries: Sequence[Entry]) -> None:
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM trace_search WHERE trace_id = ANY(%s)", [[row.id for row, _ in entries]])

    @staticmethod
    def clear() -> None:
        with connection.cursor() as cursor:
            cursor.execute("TRUNCATE trace_search")

    def count(self, most: int, traces: QuerySet[Trace] | None = None) -> int:
        if self.share < COMMON:
            if (ids := self._all_ids) is not None:
                return min(len(ids) if traces is None else _with_ids(traces, ids).count(), most)
            if traces is None and not any(self._times) and most <= gin.MOST_FETCHED:
                return most
        number = 0
        for section in self._sections():
            if (number := number + section.count(most - number, traces)) == most:
                break
        return number

    @cached_property
    def share(self) -> float:
        return self._share_beyond(None, older=True)

    def parts(
        self, traces: QuerySet[Trace], wanted: int, after: Position | None, *, older: bool
    ) -> Iterator[QuerySet[Trace]]:
        """Where matches are sparse it asks the index: for all, or else day by day. Past its limit, it walks."""
        least_share, is_first = max(SPARSE, wanted / LONGEST_WALK), older and not after
        share, has_many = self.share if is_first else self._share_beyond(after, older=older), False
        while True:
            if not has_many and (share < least_share or (is_first and share < COMMON)):  # `count` fetches those anyway.
                if (ids := self._all_ids if is_first else self._query.ids(after, older=older)) is not None:
                    yield from _in_growing_parts(traces, ids, wanted)
                    return
                has_many = True
            if share < least_share:
                for day in self._days(after, older=older):
                    if (ids := self._query.in_day(day).ids(after, older=older)) is None:
                        break
                    yield from _in_growing_parts(traces, ids, wanted)
                    after = _end_of(day, older=older)
                else:
                    return
            length = min(SAMPLE + round(2 * wanted / max(share, SPARSE)), LONGEST_WALK)
            stretch, after = self._stretch(traces, length, after, older=older)
            yield self._query.among(stretch)
            if after is None:
                return
            wanted, share, is_first = wanted * 2, self._share_beyond(after, older=older), False

    def among(self, traces: QuerySet[Trace], times: TimeRange) -> QuerySet[Trace]:
        return self._query.among(traces)

    @cached_property
    def _query(self) -> gin.Query:
        return gin.Query(self._terms, self._times)

    @cached_property
    def _all_ids(self) -> list[str] | None:
        return self._query.ids(None, older=True)

    def _sections(self) -> Iterable[gin.Query]:
        """Queries that together give every match. Where those are very many, the first few reach any limit."""
        if self.share >= SPARSE and not self._fills_a_block():
            return [self._query]
        if any(self._times):
            return map(self._query.in_day, self._days(None, older=True))
        return map(self._query.in_block, range(gin.last_block(), -1, -1))

    def _fills_a_block(self) -> bool:
        """Whether the word is common among all entries, and not only among the owner's."""
        latest = self._listed(Trace.objects.all(), None, older=True).values_list("id", flat=True).first() or 0
        block, enough = min(latest // gin.BLOCK, gin.last_block() - 1), ceil(gin.BLOCK * COMMON)
        return block >= 0 and gin.Query(self._terms, (None, None)).in_block(block).count(enough, None) == enough

    def _days(self, after: Position | None, *, older: bool) -> Iterator[int]:
        """Those on which the owner has traces."""
        while starts := self._listed(Trace.objects.all(), after, older=older).values_list("start_us", flat=True)[:1]:
            yield starts[0] // DAY
            after = _end_of(starts[0] // DAY, older=older)

    def _stretch(
        self, traces: QuerySet[Trace], length: int, after: Position | None, *, older: bool
    ) -> tuple[QuerySet[Trace], Position | None]:
        """The next part of the owner's list, and where it ends unless the list does."""
        stretch = self._listed(traces, after, older=older)
        places = self._listed(Trace.objects.all(), after, older=older).values_list("start_us", "id")
        if not (last := places[length:].first()):
            return stretch.order_by(), None
        just_beyond = Position(last[0], last[1] + (-1 if older else 1))
        return in_list_order(stretch, just_beyond, older=not older).order_by(), Position(*last)

    def _share_beyond(self, after: Position | None, *, older: bool) -> float:
        """Near the end of the list it is 1, because walking is then quickest whatever the word."""
        matches, size = self._query.share_of(self._listed(Trace.objects.all(), after, older=older)[:SAMPLE])
        return matches / size if size == SAMPLE else 1

    def _listed(self, traces: QuerySet[Trace], after: Position | None, *, older: bool) -> QuerySet[Trace]:
        since_us, until_us = self._query.times
        owned = traces.filter(**self._owner, start_us__gte=since_us, start_us__lt=until_us)
        return in_list_order(owned, after, older=older)


def _end_of(day: int, *, older: bool) -> Position:
    """The place between this day's traces and the next day's. No trace has the id 0."""
    return Position((day if older else day + 1) * DAY, 0)


def _in_growing_parts(traces: QuerySet[Trace], ids: list[str], size: int) -> Iterator[QuerySet[Trace]]:
    while ids:
        yield _with_ids(traces, ids[:size])
        ids, size = ids[size:], size * 4


def _with_ids(traces: QuerySet[Trace], ids: list[str]) -> QuerySet[Trace]:
    return traces.extra(where=["traces_trace.id = ANY(%s::bigint[])"], params=[f"{{{','.join(ids)}}}"])
