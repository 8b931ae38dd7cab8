"""Which traces a page of figures is about."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import msgspec

from decimal_web.clock import DAY, to_datetime
from evals.verdicts.filters import Text, TraceFilter, window_start

WINDOWS = {1: "24h", 7: "7d", 30: "30d", 90: "90d", 0: "All"}


class FigureScope(msgspec.Struct, kw_only=True, omit_defaults=True):
    agent_name: Text | None = None
    days: Annotated[int, msgspec.Meta(ge=0, le=3650, description="1 is the last 24 hours, and 0 all time.")] = 30
    kind: Literal["production", "evaluation"] | None = None
    environment: Text | None = None
    version: Text | None = None

    @property
    def traces(self) -> TraceFilter:
        return TraceFilter(**{name: getattr(self, name) for name in FigureScope.__struct_fields__})

    @property
    def query_string(self) -> str:
        """Without the agent, which a link names itself."""
        return query_string(self.traces, agent_name=None, days=self.days)


def query_string(wanted: TraceFilter, **changes: Any) -> str:
    fields = msgspec.to_builtins(wanted.but()) | changes
    return urlencode({name: value for name, value in fields.items() if value is not None})


def previous_window(scope: TraceFilter) -> TraceFilter | None:
    """All time has none."""
    start = window_start(scope.days)
    if start is None:
        return None
    return scope.but(days=0, since=to_datetime(start - scope.days * DAY), until=to_datetime(start))
