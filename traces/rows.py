"""Makes a trace's row from its record, and finds rows by id or by their place in time."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import Q, QuerySet

from decimal_web.errors import NotFound
from decimal_web.storage import select_by_uid
from decimal_web.text import rollup_name, shorten, without_nul
from traces import record
from traces.costs import cost_of
from traces.ids import find_by_id
from traces.models import JoinedTrace, Trace

PREVIEW_LENGTH = 160
LARGEST_FIGURE = 10**12  # Millions of these still add up within a 64-bit rollup.


class Position(NamedTuple):
    """A trace's place in every list."""

    start_us: int
    id: int


def facts_of(trace: record.Trace) -> dict[str, object]:
    """The row's columns that follow from the record alone."""
    failed = next((call for call in trace.tool_calls if call.failed), None)
    cost = cost_of(trace)
    has_output = bool(trace.output.strip())
    return {
        "uid": trace.id,
        "status": trace.status,
        "is_evaluation": trace.is_evaluation,
        "latency_ms": _bounded(trace.latency_ms),
        "input_tokens": _bounded(trace.input_tokens),
        "output_tokens": _bounded(trace.output_tokens),
        "total_tokens": _bounded(trace.total_tokens),
        "cost_nanos": None if cost is None else round(min(cost * 1e9, LARGEST_FIGURE)),
        "has_output": None if trace.capture_hint and not has_output else has_output,
        "failed_tool": _preview(failed.name or "(unnamed)") if failed else "",
        "source_type": without_nul(trace.source_type),
        "environment": rollup_name(trace.environment),
        "session_id": without_nul(trace.session_id),
        "parent_uid": trace.parent_id,
        "manifest_uid": trace.manifest_id,
        "routing_id": without_nul(trace.routing_id),
        "error_preview": _preview(trace.error or (failed.error if failed else "")),
        "input_preview": _preview(trace.input),
        "output_preview": _preview(trace.output),
    }


def row_ids(workspace_id: int, uids: Collection[str]) -> dict[str, int]:
    return dict(select_by_uid(Trace, ("uid", "id"), workspace_id, uids))


def find_trace(workspace_id: int, public_id: str) -> Trace:
    """The trace that was sent under this id, or the one that it joined."""
    try:
        return find_by_id(Trace.objects.filter(workspace_id=workspace_id).select_related("agent"), "trace", public_id)
    except NotFound:
        joined = JoinedTrace.objects.filter(workspace_id=workspace_id).select_related("trace__agent")
        return find_by_id(joined, "trace", public_id).trace


def in_list_order(traces: QuerySet[Trace], after: Position | None, *, older: bool) -> QuerySet[Trace]:
    if after and older:
        traces = traces.filter(Q(start_us__lt=after.start_us) | Q(id__lt=after.id), start_us__lte=after.start_us)
    elif after:
        traces = traces.filter(Q(start_us__gt=after.start_us) | Q(id__gt=after.id), start_us__gte=after.start_us)
    return traces.order_by("-start_us", "-id") if older else traces.order_by("start_us", "id")


def _bounded(figure: int | None) -> int | None:
    return None if figure is None else max(0, min(figure, LARGEST_FIGURE))


def _preview(text: str) -> str:
    return without_nul(shorten(text.strip(), PREVIEW_LENGTH))
