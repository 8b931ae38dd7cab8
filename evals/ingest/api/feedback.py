"""The route that stores an application's feedback on a trace."""

from typing import Annotated, Any, Literal

import msgspec
from django.dispatch import Signal

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.errors import Invalid
from decimal_web.limits import SCORES_PER_TRACE
from decimal_web.storage import workspace_turn
from decimal_web.text import Name
from evals.ingest.policy import masked
from evals.verdicts.models import Annotation
from traces.rows import find_trace

# Sent with `workspace_id` and `trace_ids`, in the transaction that stores annotations on them.
annotated = Signal()

LongText = Annotated[str, msgspec.Meta(max_length=100_000)]
Names = Annotated[list[Name], msgspec.Meta(max_length=100)]


class Feedback(msgspec.Struct, omit_defaults=True):
    notes: LongText | None = None
    label: Literal["thumbs_up", "thumbs_down", "needs_correction"] | None = None
    rating: Annotated[int, msgspec.Meta(ge=1, le=5)] | None = None
    correctness: Literal["correct", "partial", "incorrect"] | None = None
    error_categories: Names | None = None
    corrected_output: LongText | None = None
    tags: Names | None = None
    score: Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)] | None = None
    flagged_for_review: bool | None = None
    add_to_dataset: bool | None = None


@needs(Need.SEND)
def annotate(caller: Caller, trace_id: str, body: Feedback) -> dict[str, Any]:
    """Store feedback on a trace. It is shown with the trace, and changes no score or verdict."""
    fields = masked(caller.workspace_id, msgspec.to_builtins(body))
    with workspace_turn(caller.workspace_id):
        trace = find_trace(caller.workspace_id, trace_id)
        if trace.annotations.count() >= SCORES_PER_TRACE:
            raise Invalid(f"The trace has {SCORES_PER_TRACE:,} annotations, which is the limit.")
        annotation = Annotation.objects.create(trace=trace, fields=fields, author=caller.name)
        annotated.send(Annotation, workspace_id=caller.workspace_id, trace_ids=[trace.id])
    return annotation.as_reply() | {"trace_id": trace.public_id}
