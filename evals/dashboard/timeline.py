"""The steps along a chart's time axis."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from math import ceil
from typing import Any, Self

from django.utils import timezone

from decimal_web.clock import DAY, HOUR, now_us, to_datetime, to_us
from evals.verdicts.figures import bucket_size
from evals.verdicts.filters import TraceFilter

MOST_STEPS = 120


class Timeline:
    """Hours or days, or several days to a step where they are many. The last step has no end, as a window has none."""

    def __init__(self, scope: TraceFilter, buckets: Iterable[int]) -> None:
        size, since = bucket_size(scope) or DAY, scope.time_range()[0]
        now = now_us() // size * size
        self._scope = scope
        self._first = min([now - 6 * size, *buckets]) if since is None else since
        self._step = size * ceil(((now - self._first) // size + 1) / MOST_STEPS)
        self.starts = [to_datetime(start) for start in range(self._first, now + 1, self._step)]

    @classmethod
    def of(cls, scope: TraceFilter, first_start: datetime) -> Self:
        """The timeline that a series of figures was made on."""
        return cls(scope, [to_us(first_start)])

    def index(self, moment_us: int) -> int:
        """Negative before the first step."""
        return min((moment_us - self._first) // self._step, len(self.starts) - 1)

    def sums(self, rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> list[dict[str, int]]:
        """For each step, the sums over the rows whose `bucket_us` lies in it."""
        steps = [dict.fromkeys(columns, 0) for _ in self.starts]
        for row in rows:
            step = steps[max(self.index(row["bucket_us"]), 0)]
            for column in columns:
                step[column] += row[column]
        return steps

    def chart(self, series: list[dict[str, Any]], **options: Any) -> dict[str, Any]:
        """What `<c-chart>` draws. A click on a step opens its traces."""
        ends = [*self.starts[1:], None]
        links = [self._scope.but(days=0, since=a, until=b).url for a, b in zip(self.starts, ends, strict=True)]
        return {"labels": [self._label(start) for start in self.starts], "series": series, "links": links} | options

    def markers(self, marks: Iterable[tuple[int, str]]) -> list[dict[str, Any]]:
        return [{"index": self.index(moment), "label": label} for moment, label in marks if moment >= self._first]

    def _label(self, start: datetime) -> str:
        if self._step == HOUR:
            return f"{timezone.localtime(start):%H:%M}"
        return f"{start.day} {start:%b}" + (f" {start.year}" if self._step > 2 * DAY else "")
