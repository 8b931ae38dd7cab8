"""Which traces a list or a figure is about. The fields are the query parameters of pages and of the API."""

from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import msgspec
from django.db.models import Q

from decimal_web.clock import DAY, HOUR, now_us, to_us
from decimal_web.text import rollup_name
from evals.verdicts.terms import Area, State, TrainingVerdict

Text = Annotated[str, msgspec.Meta(max_length=1000)]


def _about(description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description)


class TraceFilter(msgspec.Struct, kw_only=True, omit_defaults=True):
    agent_name: Text | None = None
    days: Annotated[int, msgspec.Meta(ge=0, le=3650), _about("1 is the last 24 hours, and 0 all time.")] = 0
    since: datetime | None = None
    until: Annotated[datetime | None, _about("Not included.")] = None
    kind: Literal["production", "evaluation"] | None = None
    environment: Text | None = None
    version: Text | None = None
    status: Literal["success", "error", "degraded", "running", "partial"] | None = None
    verdict: Literal["pass", "fail", "review", "unevaluated", "evaluated"] | None = None
    machine_verdict: Annotated[Literal["pass", "evaluated"] | None, _about("Without people's labels.")] = None
    marked: Literal["failure", "disputed", "incomplete"] | None = None
    area: Annotated[Area | None, _about("Traces graded in this area.")] = None
    area_result: Literal["passed", "failed"] | None = None
    check: Annotated[Text | None, _about("Traces that have a score of this name, or this `result` for it.")] = None
    source: Annotated[Text | None, _about("The source of `check`.")] = None
    result: State | None = None
    failure_group: Annotated[int, msgspec.Meta(ge=0, lt=2**53)] | None = None
    compat_status: TrainingVerdict | None = None
    session_id: Text | None = None
    parent_trace_id: Text | None = None
    manifest_id: Text | None = None
    q: Annotated[Text | None, _about("Words that the input, output or an error message must all hold.")] = None

    def but(self, **changes: Any) -> TraceFilter:
        """A plain filter with these changes, without any field that a subclass adds."""
        if type(self) is TraceFilter:
            return msgspec.structs.replace(self, **changes)
        return TraceFilter(**{name: getattr(self, name) for name in TraceFilter.__struct_fields__} | changes)

    @property
    def query_string(self) -> str:
        return urlencode(msgspec.to_builtins(self.but()))

    @property
    def url(self) -> str:
        """The page that lists these traces."""
        return f"/traces?{self.query_string}".rstrip("?")

    def rollup_keys(self) -> Q:
        """Kind, environment and version, which traces and rollups hold under the same names."""
        kind = self.kind == "evaluation" if self.kind else None
        environment = self.environment and rollup_name(self.environment)
        keys = {"is_evaluation": kind, "environment": environment, "version": self.version}
        return Q(**{name: value for name, value in keys.items() if value is not None})

    def time_range(self) -> tuple[int | None, int | None]:
        starts = [window_start(self.days), to_us(self.since) if self.since else None]
        return max((s for s in starts if s is not None), default=None), to_us(self.until) if self.until else None


def window_start(days: int) -> int | None:
    """A window holds the current hour or day (UTC) and whole ones before it. It has no end."""
    if days == 1:
        return now_us() // HOUR * HOUR - 23 * HOUR
    return now_us() // DAY * DAY - (days - 1) * DAY if days else None
