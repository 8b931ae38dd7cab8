"""The pages that import a file."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.htmx import is_htmx
from decimal_web.limits import FILE_BYTES
from decimal_web.params import from_fields
from decimal_web.text import Name, convert
from evals.files import imports
from evals.files.api import UploadForm
from evals.files.models import Upload
from evals.files.uploads import find_upload, uploaded_file
from traces.formats.files.cells import DateOrder
from traces.formats.files.columns import REPEATABLE, Field
from traces.formats.files.reader import ReadOptions

ENCODINGS = {
    "utf-8": "UTF-8",
    "cp1252": "Western European (Excel's plain CSV)",
    "utf-16": "UTF-16 (Excel's Unicode text)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp932": "Japanese",
    "gb18030": "Chinese",
    "cp949": "Korean",
}
_FIELD_PREFIX = "column."


class MappingForm(msgspec.Struct):
    agent_name: Name | None = None
    date_order: DateOrder | None = None
    judge: bool | None = None
    start: bool = False
    same_options: bool = False


@needs(Need.READ)
def upload_page(request: HttpRequest, caller: Caller, query: UploadForm) -> HttpResponse:
    recent = Upload.objects.filter(workspace_id=caller.workspace_id).select_related("job").order_by("-id")[:10]
    context = {"agent_name": query.agent_name, "encodings": ENCODINGS, "most_bytes": FILE_BYTES, "recent": recent}
    return render(request, "files/upload.html", context)


@needs(Need.WRITE)
def upload_file(request: HttpRequest, caller: Caller) -> HttpResponse:
    file = uploaded_file(request)
    return _go_to(request, imports.take_upload(caller, file, from_fields(request.POST, UploadForm).options))


@needs(Need.WRITE)
def import_page(request: HttpRequest, caller: Caller, upload_id: int) -> HttpResponse:
    upload = find_upload(caller.workspace_id, upload_id)
    return render(
        request, "files/import.html", {"upload": upload, "state": imports.state_of(upload), "fields": list(Field)}
    )


@needs(Need.WRITE)
def submit_mapping(request: HttpRequest, caller: Caller, upload_id: int, form: MappingForm) -> HttpResponse:
    upload = find_upload(caller.workspace_id, upload_id)
    changes = {
        "agent_name": form.agent_name,
        "date_order": form.date_order,
        "mapping": _changed_columns(request, upload),
    }
    options = convert(upload.options | ({} if form.same_options else changes), ReadOptions)
    if form.start:
        imports.start_import(caller, upload, options, form.judge)
    else:
        imports.set_options(upload, options)
    return _go_to(request, upload) if form.start else import_page(request, caller, upload_id)


def _changed_columns(request: HttpRequest, upload: Upload) -> dict[str, str]:
    """Only what the user chose, so that the notes on what was assumed stay. A choice takes its field from any other."""
    sent = {
        name.removeprefix(_FIELD_PREFIX): str(request.POST[name])
        for name in request.POST
        if name.startswith(_FIELD_PREFIX)
    }
    preview = imports.state_of(upload).preview if sent else None
    shown = {column.key: column.field for column in preview.columns} if preview else {}
    changed = {key: field for key, field in sent.items() if field != shown.get(key)}
    taken = set(changed.values()) - set(REPEATABLE)
    return {key: field for key, field in upload.options["mapping"].items() if field not in taken} | changed


def _go_to(request: HttpRequest, upload: Upload) -> HttpResponse:
    return HttpResponseClientRedirect(upload.get_absolute_url()) if is_htmx(request) else redirect(upload)
