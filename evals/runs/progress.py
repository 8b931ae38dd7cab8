"""Pipecat's live progress records."""

from typing import Annotated

import msgspec
from django.db import transaction

from decimal_web.clock import now_us
from decimal_web.limits import NAME_LENGTH
from decimal_web.text import Name, shorten
from evals.runs.masking import masked_structs
from evals.runs.models import Progress, Run
from evals.runs.pipecat_wire import Index
from evals.runs.store import change_run

TEXT_LENGTH = 2_000
SHOWN = 50


class ProgressRecord(msgspec.Struct):
    """A scripted case sends `turn_index`, `event_name` and `detail`, with the status turn, matched, failed or timeout.

    A simulation sends `text` and `turn`, with the status bot, user or ended.
    """

    status: Name
    turn_index: Index | None = None
    expectation_index: Index | None = None
    event_name: str | None = None
    detail: str | None = None
    text: str | None = None
    turn: Index | None = None
    case: Annotated[str, msgspec.Meta(description="The scenario's name, to tell several apart.")] = ""


def add_progress(run: Run, records: list[ProgressRecord]) -> None:
    """Also after the run's end: Pipecat's handlers are tasks of their own, and the last can come late."""
    now, records = now_us(), masked_structs(run.workspace_id, records, ProgressRecord)
    with transaction.atomic():
        change_run(run, updated_us=now)
        Progress.objects.bulk_create(_row(run, record, now) for record in records)


def latest_progress(run: Run) -> list[Progress]:
    """The newest first."""
    return list(run.progress.order_by("-id")[:SHOWN])


def _row(run: Run, record: ProgressRecord, now: int) -> Progress:
    event_name, text = record.event_name or "", record.detail or record.text or ""
    if record.status == "turn":  # A turn's header has the user's words in place of an event.
        event_name, text = "", event_name or text
    return Progress(
        run=run,
        received_us=now,
        case=shorten(record.case, NAME_LENGTH),
        status=record.status,
        turn=max(0, record.turn or 0) if record.turn_index is None else record.turn_index + 1,
        event_name=shorten(event_name, NAME_LENGTH),
        text=shorten(text, TEXT_LENGTH),
    )
