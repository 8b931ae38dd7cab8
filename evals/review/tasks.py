from collections.abc import Collection
from typing import Any

from django.dispatch import receiver

from decimal_web.work import loop
from evals.ingest.api.feedback import annotated
from evals.review.flags import admit_ended_traces, refresh_flags


@loop(every=5)
def admit_flagged_traces() -> bool:
    return admit_ended_traces()


@receiver(annotated)
def follow_annotations(workspace_id: int, trace_ids: Collection[int], **_: Any) -> None:
    refresh_flags(workspace_id, trace_ids)
