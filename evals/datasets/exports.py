"""Streams a version's rows as JSON Lines or Parquet."""

import io
from collections.abc import Iterator
from importlib.util import find_spec

from decimal_web.errors import Invalid
from decimal_web.text import as_text, parse_json
from evals.datasets.models import DatasetVersion
from evals.datasets.rows import Shape, line_of

BATCH = 500
_CASE_COLUMNS = ("id", "input", "expected", "output")


def has_parquet() -> bool:
    return find_spec("pyarrow") is not None


def packed_batches(version: DatasetVersion, size: int = BATCH) -> Iterator[list[bytes]]:
    for part in version.parts:
        rows, last = part.order_by("id").values_list("id", "lines"), 0
        while batch := list(rows.filter(id__gt=last)[:size]):
            last = batch[-1][0]
            yield [bytes(packed) for _, packed in batch]


def line_batches(version: DatasetVersion, shape: Shape) -> Iterator[list[bytes]]:
    for batch in packed_batches(version):
        yield [line for packed in batch if (line := line_of(packed, shape))]


def as_json_lines(version: DatasetVersion, shape: Shape) -> Iterator[bytes]:
    return map(b"".join, line_batches(version, shape))


def as_parquet(version: DatasetVersion, shape: Shape) -> Iterator[bytes]:
    if not has_parquet():
        raise Invalid("Parquet needs the `parquet` extra on the server: pip install 'pyarrow>=20'. Or ask for jsonl.")
    return _parquet_parts(version, shape)


def _parquet_parts(version: DatasetVersion, shape: Shape) -> Iterator[bytes]:
    """Every column is text. A case's other fields are JSON under `more`, and a chat's `messages` are JSON."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    own = _CASE_COLUMNS if shape == "cases" else ("messages",)
    names = (*own, "more") if shape == "cases" else own
    schema, sink = pa.schema([(name, pa.string()) for name in names]), _Pipe()
    with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
        for lines in line_batches(version, shape):
            writer.write_table(pa.Table.from_pylist([_flat(line, own) for line in lines], schema))
            yield sink.drain()
    yield sink.drain()


def _flat(line: bytes, own: tuple[str, ...]) -> dict[str, str]:
    row = parse_json(line)
    more = {name: value for name, value in row.items() if name not in own}
    return {name: as_text(row[name]) for name in own if name in row} | ({"more": as_text(more)} if more else {})


class _Pipe(io.BytesIO):
    """Hands on what was written. Parquet's writer counts its own offsets."""

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
