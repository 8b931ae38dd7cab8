"""Takes a file from a request, keeps it in the database, and reads it back as a file."""

import io
from compression import zstd
from typing import IO, Any

import msgspec
from django.core.exceptions import SuspiciousOperation
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import HttpRequest
from django.http.multipartparser import MultiPartParserError

from decimal_web.errors import Conflict, Invalid, NotFound, TooLarge
from decimal_web.limits import FILE_BYTES, MIB, NAME_LENGTH
from decimal_web.text import shorten, without_nul
from evals.files.models import Chunk, Upload
from traces.formats.files.reader import ReadOptions

CHUNK_BYTES = MIB
GONE = "The file is no longer kept. Upload it again."


def check_size(size: int) -> None:
    if size > FILE_BYTES:
        raise TooLarge(f"The file is larger than {FILE_BYTES // MIB // 1024} GiB, which is the limit. Split it.")


def uploaded_file(request: HttpRequest) -> UploadedFile[bytes]:
    """Call this before anything else reads the form, so that an oversized request is refused unread."""
    check_size(int(request.META.get("CONTENT_LENGTH") or 0) - MIB)  # Less room for the rest of the form.
    try:
        file = request.FILES.get("file")
    except (MultiPartParserError, SuspiciousOperation) as error:
        raise Invalid(f"The form cannot be read: {error}") from None
    if not isinstance(file, UploadedFile):
        raise Invalid("`file` is missing. Send it as multipart/form-data, with a Content-Length.")
    check_size(file.size or 0)
    return file


def save_upload(workspace_id: int, file: UploadedFile[bytes], options: ReadOptions) -> Upload:
    name = without_nul(shorten(file.name or "", NAME_LENGTH))
    with transaction.atomic():
        upload = Upload.objects.create(
            workspace_id=workspace_id, name=name, size=file.size or 0, options=msgspec.to_builtins(options)
        )
    file.seek(0)
    for number, piece in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
        data = zstd.compress(piece, level=1)
        with transaction.atomic():  # One each, so that arriving traces never wait behind a large file.
            upload.chunks.create(number=number, data=data)
    return upload


def find_upload(workspace_id: int, upload_id: int) -> Upload:
    upload = Upload.objects.filter(workspace_id=workspace_id, id=upload_id).select_related("job").first()
    if upload is None:
        raise NotFound(f"There is no import {upload_id}.")
    return upload


def open_upload(upload: Upload) -> IO[bytes]:
    if not upload.has_content:
        raise Conflict(GONE)
    return io.BufferedReader(_StoredFile(upload))


def discard_content(upload: Upload) -> None:
    chunk_ids = list(upload.chunks.values_list("id", flat=True))
    for chunk_id in chunk_ids:
        with transaction.atomic():
            Chunk.objects.filter(id=chunk_id).delete()
    with transaction.atomic():
        Upload.objects.filter(id=upload.id).update(has_content=False)


class _StoredFile(io.RawIOBase):
    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._position = 0
        self._held: tuple[int, bytes] = (-1, b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._upload.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._upload.size:
            return 0
        number, offset = divmod(self._position, CHUNK_BYTES)
        if number != self._held[0]:
            data = self._upload.chunks.filter(number=number).values_list("data", flat=True).first()
            if data is None:
                raise Conflict(GONE)
            self._held = number, zstd.decompress(data)
        piece = self._held[1][offset : offset + len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
