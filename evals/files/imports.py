"""An upload's way from its preview to its report. The page and the API both take it."""

from typing import Literal

import msgspec
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from decimal_web.accounts.access import Caller
from decimal_web.errors import Conflict
from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import start_job
from decimal_web.jobs.views import JobProgress
from evals.files.importing import ImportReport
from evals.files.models import Upload
from evals.files.sources import ImportPreview, Source
from evals.files.tasks import Progress, import_step
from evals.files.uploads import open_upload, save_upload
from traces.formats.files.reader import ReadOptions

ImportStage = Literal["ready", "running", "asking", "finished", "cancelled", "failed"]


class ImportState(msgspec.Struct):
    id: int
    file_name: str
    stage: ImportStage
    options: ReadOptions
    preview: ImportPreview | None = None  # While it is ready.
    job: JobProgress | None = None  # Its progress is in percent.
    judge_calls: int = 0  # While it is asking: start it again with `judge` true or false.
    report: ImportReport | None = None


def take_upload(caller: Caller, file: UploadedFile[bytes], options: ReadOptions) -> Upload:
    Source(file, file.name or "", options)  # A file that cannot be read is refused before it is stored.
    return save_upload(caller.workspace_id, file, options)


def state_of(upload: Upload) -> ImportState:
    options = msgspec.convert(upload.options, ReadOptions)
    if upload.job is None:
        preview = Source(open_upload(upload), upload.name, options).preview
        return ImportState(upload.id, upload.name, "ready", options, preview)
    progress = msgspec.convert(upload.job.data, Progress)
    asking = upload.job.state == Job.State.FINISHED and progress.judge is None
    return ImportState(
        upload.id,
        upload.name,
        "asking" if asking else upload.job.state,  # type: ignore[arg-type]
        options,
        job=JobProgress.of(upload.job),
        judge_calls=progress.judge_calls,
        report=None if progress.judge is None else progress.report,
    )


def set_options(upload: Upload, options: ReadOptions) -> Source:
    source = Source(open_upload(upload), upload.name, options)
    upload.options = msgspec.to_builtins(options)
    with transaction.atomic():
        upload.save(update_fields=["options"])
    return source


def start_import(caller: Caller, upload: Upload, options: ReadOptions, judge: bool | None) -> None:
    """Without `judge`, an import that would spend judge calls stops once it has counted them, and asks."""
    source = set_options(upload, options)
    source.require_no_problem()
    if judge is None and not source.may_be_judged(caller.workspace_id):
        judge = False
    with transaction.atomic():
        job_id = Upload.objects.select_for_update().values_list("job_id", flat=True).get(id=upload.id)
        if Job.objects.filter(id=job_id, state=Job.State.RUNNING).exists():
            raise Conflict("This file is being imported already.")
        data = msgspec.to_builtins(Progress(upload.id, options, judge))
        upload.job = start_job(caller.workspace_id, import_step, f"Reading {upload.name}", total=100, **data)
        upload.save(update_fields=["job"])
        caller.audit("traces.imported", upload.name)
