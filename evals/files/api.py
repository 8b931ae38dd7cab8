"""The routes that import and export traces."""

from typing import Annotated, Any

import msgspec
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.schema import documents
from decimal_web.bodies import read_body
from decimal_web.errors import Invalid
from decimal_web.params import from_fields
from decimal_web.text import Name, convert, parse_batch, parse_json
from evals.files import imports
from evals.files.exporting import MEDIA_TYPES, Format, export_traces
from evals.files.importing import Importer, ImportReport, batches_of, count_new_traces
from evals.files.judging import judge_calls_for
from evals.files.sources import Source
from evals.files.uploads import find_upload, uploaded_file
from evals.verdicts.filters import TraceFilter
from traces.formats.files.cells import DateOrder
from traces.formats.files.json_values import Value
from traces.formats.files.reader import Encoding, Entries, ReadOptions

Judge = Annotated[bool, msgspec.Meta(description="Whether the agents' LLM judges score the new traces.")]


class UploadForm(msgspec.Struct, kw_only=True):
    agent_name: Annotated[Name, msgspec.Meta(description="For rows that name no agent.")] | None = None
    date_order: DateOrder | None = None
    encoding: Encoding = "utf-8"

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(agent_name=self.agent_name, date_order=self.date_order, encoding=self.encoding)


class ImportForm(UploadForm):
    judge: Judge = False


class BulkImport(ImportForm, kw_only=True):
    traces: list[Any]


class ImportReceipt(ImportReport):
    judge_calls: int = 0  # What judging the new traces takes,
    judged: bool = False  # and whether those calls will be made.
    notes: list[str] = []


class ImportStart(ReadOptions):
    judge: Judge | None = None


class ExportQuery(TraceFilter):
    format: Format = "jsonl"
    bom: Annotated[bool, msgspec.Meta(description="Begin a CSV file with the mark by which Excel knows UTF-8.")] = False


@needs(Need.SEND)
@documents(upload=ImportForm)
def import_file(request: HttpRequest, caller: Caller) -> ImportReceipt:
    """Import a file, and reply when it is stored. Bad rows are reported by line, and the rest are kept."""
    file = uploaded_file(request)
    form: ImportForm = from_fields(request.POST, ImportForm)
    source = Source(file, file.name or "", form.options)
    source.require_no_problem()
    judge_calls = source.judge_calls(caller.workspace_id)
    report = source.import_all(Importer(caller.workspace_id, form.judge, caller.can_write))
    return _receipt(report, judge_calls, form.judge, source.preview.notes)


@needs(Need.SEND)
@documents(body=BulkImport)
def import_bulk(request: HttpRequest, caller: Caller) -> ImportReceipt:
    """Import the objects in `traces`, as if they were the lines of a file."""
    body: BulkImport = convert(parse_batch(read_body(request)), BulkImport)
    entries = Entries((Value(line, value) for line, value in enumerate(body.traces, 1)), body.options)
    importer, by_agent = Importer(caller.workspace_id, body.judge, caller.can_write), dict[str, int]()
    for batch in batches_of(entries):
        count_new_traces(caller.workspace_id, batch, by_agent)
        importer.store(batch)
    notes = entries.layout.notes if entries.layout else []
    return _receipt(importer.report, judge_calls_for(caller.workspace_id, by_agent), body.judge, notes)


def _receipt(report: ImportReport, judge_calls: int, judge: bool, notes: list[str]) -> ImportReceipt:
    if judge_calls and not judge:
        notes = [
            *notes,
            f"Judge calls that these traces take, and that were not made without `judge`: {judge_calls:,}.",
        ]
    judged = judge and judge_calls > 0
    return ImportReceipt(**msgspec.structs.asdict(report), judge_calls=judge_calls, judged=judged, notes=notes)


@needs(Need.WRITE)
@documents(upload=UploadForm)
def upload_file(request: HttpRequest, caller: Caller) -> imports.ImportState:
    """Upload a file to import in the background, and see how it would be read."""
    file = uploaded_file(request)
    return imports.state_of(imports.take_upload(caller, file, from_fields(request.POST, UploadForm).options))


@needs(Need.WRITE)
def get_import(caller: Caller, upload_id: int) -> imports.ImportState:
    """An upload's preview, progress or report."""
    return imports.state_of(find_upload(caller.workspace_id, upload_id))


@needs(Need.WRITE)
@documents(body=ImportStart)
def start_import(request: HttpRequest, caller: Caller, upload_id: int) -> imports.ImportState:
    """Import an upload. Options that are left out stay as they were."""
    upload = find_upload(caller.workspace_id, upload_id)
    changes = parse_json(read_body(request).strip() or b"{}", keep_nul=False)
    if not isinstance(changes, dict):
        raise Invalid("The body must be a JSON object.")
    judge = convert(upload.options | changes, ImportStart).judge
    imports.start_import(caller, upload, convert(upload.options | changes, ReadOptions), judge)
    return imports.state_of(upload)


@needs(Need.READ)
def export(caller: Caller, query: ExportQuery) -> StreamingHttpResponse:
    """The traces under a filter, streamed as JSON Lines or CSV."""
    name = f"traces-{timezone.localdate()}.{query.format}"
    return StreamingHttpResponse(
        export_traces(caller, query.but(), query.format, bom=query.bom),
        content_type=MEDIA_TYPES[query.format],
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
