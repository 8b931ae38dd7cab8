"""A trace's record as one compressed blob."""

from collections.abc import Collection, Iterator
from compression import zstd

from decimal_web.storage import in_chunks, load
from traces import record
from traces.models import Body

FORMAT = 1  # `record.encoded`, compressed with zstd

_compressor = zstd.ZstdCompressor(level=1)  # Costly to make. Threads can share it, as each call is a whole frame.


def compress(data: bytes) -> bytes:
    return _compressor.compress(data, _compressor.FLUSH_FRAME)


def decompress(data: bytes | memoryview) -> bytes:
    return zstd.decompress(data)


def pack(trace: record.Trace) -> bytes:
    return compress(record.encoded(trace))


def read_records(trace_ids: Collection[int]) -> Iterator[tuple[int, record.Trace]]:
    """(row id, record) in no fixed order, unpacked one at a time."""
    for chunk in in_chunks(trace_ids, 100):
        for body in load(Body, "trace_id", chunk):
            yield body.trace_id, record.decoded(decompress(body.data))


def read_record(trace_id: int) -> record.Trace:
    return dict(read_records([trace_id]))[trace_id]
