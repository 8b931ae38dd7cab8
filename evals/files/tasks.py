"""Imports uploads in the background, and deletes those that nobody came back for."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import msgspec
from django.db import transaction
from django.utils import timezone

from decimal_web.errors import NotFound
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import Next
from decimal_web.work import loop
from evals.files.importing import Importer, ImportReport, count_new_traces
from evals.files.judging import judge_calls_for
from evals.files.models import Upload
from evals.files.sources import Source
from evals.files.uploads import discard_content, open_upload
from traces.formats.files.reader import Entry, ReadOptions

STEP_SECONDS = 0.5
KEPT_FOR = timedelta(days=1)


class Progress(msgspec.Struct):
    """A job's data. Until it is known whether to `judge`, a first pass counts the calls that this would take."""

    upload_id: int
    options: ReadOptions
    judge: bool | None
    batches_done: int = 0
    new_by_agent: dict[str, int] = {}
    judge_calls: int = 0
    report: ImportReport = msgspec.field(default_factory=ImportReport)


@dataclass
class _Pass:
    source: Source
    batches: Iterator[list[Entry]]
    position: int = 0


# A reader cannot be saved, so each worker keeps its own between steps, and reads past what others have done since.
_passes: dict[tuple[int, int, bool | None], _Pass] = {}


def import_step(job: Job) -> Next:
    progress = msgspec.convert(job.data, Progress)
    upload = Upload.objects.filter(id=progress.upload_id).first()
    if upload is None:
        raise NotFound("The file is no longer kept.")
    key = (job.id, upload.id, progress.judge)
    reading = _passes.pop(key, None) or _begin(upload, progress)
    try:
        if _advance(job, reading, progress):
            _passes[key] = reading
            return Next.MORE
        return _end_pass(job, progress)
    finally:
        job.data = msgspec.to_builtins(progress)


def _begin(upload: Upload, progress: Progress) -> _Pass:
    source = Source(open_upload(upload), upload.name, progress.options)
    return _Pass(source, source.batches())


def _advance(job: Job, reading: _Pass, progress: Progress) -> bool:
    """Whether there may be more."""
    importer = Importer(job.workspace_id, judge=bool(progress.judge), report=progress.report)
    if reading.source.is_pipecat:
        progress.report = reading.source.import_all(importer)
        return False
    deadline = time.monotonic() + STEP_SECONDS
    for batch in reading.batches:
        reading.position += 1
        if reading.position > progress.batches_done:
            if progress.judge is None:
                count_new_traces(job.workspace_id, batch, progress.new_by_agent)
            else:
                importer.store(batch)
            progress.batches_done, job.done = reading.position, reading.source.percent_read
        if time.monotonic() >= deadline:
            return True
    return False


def _end_pass(job: Job, progress: Progress) -> Next:
    if progress.judge is None:
        progress.judge_calls, progress.new_by_agent = judge_calls_for(job.workspace_id, progress.new_by_agent), {}
        if not progress.judge_calls:
            progress.judge, progress.batches_done, job.done = False, 0, 0
            return Next.MORE
    job.done = job.total
    return Next.FINISHED


@loop(every=60)
def tidy_uploads() -> bool:
    """A file's content goes once it has been imported, and all of it after a day."""
    for key in list(_passes):
        if not Job.objects.filter(id=key[0], state=Job.State.RUNNING).exists():
            _passes.pop(key, None)
    for upload in Upload.objects.filter(has_content=True, job__state=Job.State.FINISHED).select_related("job"):
        if upload.job and upload.job.data["judge"] is not None:
            discard_content(upload)
    for upload in Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).exclude(job__state=Job.State.RUNNING):
        discard_content(upload)
        with transaction.atomic():
            upload.delete()
    return False
