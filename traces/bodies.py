"""A trace's record as one compressed blob."""

import threading
from collections.abc import Collection, Iterator

import zstandard

from decimal_web.storage import in_chunks, load
from traces import record
from traces.models import Body

FORMAT = 1  # `record.encoded`, compressed with zstd


class _Codec(threading.local):
    """A zstd context is costly to make, and not safe to share between threads."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codec = _Codec()


def compress(data: bytes) -> bytes:
    return _codec.compress(data)


def decompress(data: bytes | memoryview) -> bytes:
    return _codec.decompress(data)


def pack(trace: record.Trace) -> bytes:
    return compress(record.encoded(trace))


def read_records(trace_ids: Collection[int]) -> Iterator[tuple[int, record.Trace]]:
    """(row id, record) in no fixed order, unpacked one at a time."""
    for chunk in in_chunks(trace_ids, 100):
        for body in load(Body, "trace_id", chunk):
            yield body.trace_id, record.decoded(decompress(body.data))


def read_record(trace_id: int) -> record.Trace:
    return dict(read_records([trace_id]))[trace_id]
