"""Keeps the Flagged queue as a table of its own, so that no page reads annotations to find it."""

from collections.abc import Collection
from typing import Any

from decimal_web import storage
from evals.review.models import Flag
from evals.verdicts.models import Annotation
from traces.models import Trace
from traces.record import OPEN_STATUSES

BATCH = 200


def is_flag(fields: dict[str, Any]) -> bool:
    return fields.get("label") in ("thumbs_down", "needs_correction") or fields.get("flagged_for_review") is True


def refresh_flags(workspace_id: int, trace_ids: Collection[int]) -> None:
    """Call it when these traces' annotations or labels have changed, and been saved."""
    for chunk in storage.in_chunks(trace_ids):
        with storage.workspace_turn(workspace_id):
            notes = Annotation.objects.filter(trace_id__in=chunk).values_list("id", "trace_id", "fields")
            newest = {trace_id: note_id for note_id, trace_id, fields in sorted(notes) if is_flag(fields)}
            traces = storage.select_in(Trace, ("id", "agent_id", "status", "label"), workspace_id, "id", newest)
            rows = [
                (key, workspace_id, None if status in OPEN_STATUSES else agent_id, newest[key])
                for key, agent_id, status, label in traces
                if not label
            ]
            Flag.objects.filter(trace_id__in=chunk).delete()
            storage.insert(Flag, ("trace_id", "workspace_id", "agent_id", "place"), rows)


def admit_ended_traces() -> bool:
    """Queue the traces that were flagged while they were running. Returns whether there were any."""
    ended = Flag.objects.filter(agent=None).exclude(trace__status__in=OPEN_STATUSES)
    found = list(ended.values_list("workspace_id", "trace_id")[:BATCH])
    for workspace_id in {workspace_id for workspace_id, _ in found}:
        refresh_flags(workspace_id, [trace_id for owner, trace_id in found if owner == workspace_id])
    return bool(found)
