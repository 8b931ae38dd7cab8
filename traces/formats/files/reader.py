"""Reads a file of traces in any format, which it tells from the content."""

import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing
from hashlib import blake2b
from itertools import groupby, islice
from operator import attrgetter
from typing import IO, Annotated, Any, Literal, NamedTuple

import msgspec

from decimal_web.clock import now_us
from decimal_web.errors import Invalid, Refusal
from decimal_web.limits import MIB, NAME_LENGTH
from decimal_web.text import Name, as_text
from traces.formats.files import exported, json_values, workbook
from traces.formats.files.cells import DateOrder
from traces.formats.files.columns import NAMES, TEXT_KEYS, Field, lay_out, widened
from traces.formats.files.exported import ExportedTrace
from traces.formats.files.json_values import Value
from traces.formats.files.table_traces import RowReader, with_score_unquoted
from traces.formats.files.tables import MOST_COLUMNS, Row, column_key, read_table
from traces.formats.otlp import wire
from traces.formats.sdk import read_trace
from traces.formats.sdk_wire import SentTrace
from traces.record import UNKNOWN_AGENT, Trace

Kind = Literal["client", "export", "otlp", "table"]
Encoding = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]{1,30}$")]
SAMPLE_ROWS = 5_000
SAMPLE_SIZE = 8 * MIB
OTLP_KEYS = ("resourceSpans", "resourceLogs", "resourceMetrics")
_CLIENT_FIELDS = set(SentTrace.__struct_fields__) - {"input", "output"}
_SURELY_THE_CLIENTS = {"user_input_preview", "llm_calls", "spans"}
_OFTEN_THE_CLIENTS = {"final_output", "final_output_preview", "eval_scores"}


class ReadOptions(msgspec.Struct, kw_only=True):
    agent_name: Name | None = None  # For rows that name none.
    mapping: dict[str, Field] = {}
    date_order: DateOrder | None = None
    encoding: Encoding = "utf-8"


Content = Trace | ExportedTrace | wire.Batch


class Entry(NamedTuple):
    line: int
    content: Content | None
    problem: str = ""


def entries_of_file(file: IO[bytes], options: ReadOptions) -> Entries:
    if not workbook.is_workbook(file) and json_values.is_json(file, options.encoding):
        return Entries(_unwrapped(json_values.read_values(file, options.encoding)), options)
    table = read_table(file, TEXT_KEYS.union(map(column_key, options.mapping)), options.encoding)
    entries = Entries(table.rows, options, table.columns)
    if table.left_out and entries.layout:
        entries.layout.notes.insert(0, table.left_out)
    return entries


class Entries:
    """Can be iterated once. The top of the file is read at once, to find its kind and lay out its columns."""

    def __init__(self, items: Iterable[Row | Value], options: ReadOptions, names: dict[str, str] | None = None) -> None:
        self._options, self._items = options, iter(items)
        self._names = names or {}
        self._sample = self._take_sample()
        self.first_value = next((item.value for item in self._sample if isinstance(item, Value) and item.value), None)
        rows = [row for row in map(self._as_row, self._sample) if row]
        self.kind: Kind = "table" if names else _kind_of(self.first_value)
        self._rows = RowReader(lay_out(self._names, rows, options.mapping if self._names else {}, options.date_order))
        self.layout = self._rows.layout if self.kind == "table" else None

    def __iter__(self) -> Iterator[Entry]:
        with closing(_Identities()) as identities:
            for line, items in groupby(self._all_items(), attrgetter("line")):
                for position, item in enumerate(items, 1):  # A whole array may be on one line.
                    try:
                        yield Entry(line, self._read(item, identities))
                    except Refusal as refusal:
                        yield Entry(line, None, f"Item {position:,}: {refusal}" if position > 1 else str(refusal))

    def _take_sample(self) -> list[Row | Value]:
        sample, size = [], 0
        for item in islice(self._items, SAMPLE_ROWS):
            sample.append(item)
            size += len(msgspec.json.encode(item[1]))
            if size > (SAMPLE_SIZE if isinstance(item, Row) else SAMPLE_SIZE // 8):
                break
        return sample

    def _all_items(self) -> Iterator[Row | Value]:
        self._sample.reverse()
        while self._sample:
            yield self._sample.pop()
        yield from self._items

    def _as_row(self, item: Row | Value) -> Row | None:
        """A JSON object that is in no format of its own is a row, and its keys are columns."""
        if isinstance(item, Row):
            return item
        if _kind_of(item.value) != "table":
            return None
        cells = {}
        for name, value in islice(item.value.items(), MOST_COLUMNS):
            key = column_key(name[:200])
            cells[key] = as_text(value)
            if len(self._names) < MOST_COLUMNS:
                self._names.setdefault(key, name[:200])
        return Row(item.line, cells)

    def _read(self, item: Row | Value, identities: _Identities) -> Content:
        if item.problem:
            raise Invalid(item.problem)
        if row := self._as_row(item):
            if (known := len(self._rows.layout.columns)) < len(self._names):
                self._rows = RowReader(widened(self._rows.layout, dict(list(self._names.items())[known:]), row))
            trace = self._rows.read(row.cells)
        else:
            value: Any = item[1]
            if (kind := _kind_of(value)) == "export":
                return exported.read_exported(value)
            if kind == "otlp":
                return _read_otlp(value, self._options.agent_name)
            trace = _read_client_trace(value)
        trace.agent = trace.agent or self._options.agent_name or UNKNOWN_AGENT
        trace.id = trace.id or identities.id_of(trace)
        if row and trace.start_us is None and trace.end_us is not None:  # It has a latency, and no time.
            trace.start_us, trace.end_us = (now := now_us()) - trace.end_us, now
        return trace


def _unwrapped(values: Iterable[Value]) -> Iterator[Value]:
    for item in values:
        inner = item.value.get("traces") if isinstance(item.value, dict) else item.value
        if isinstance(inner, list):
            yield from (Value(item.line, value) for value in inner)
        else:
            yield item


def _kind_of(value: Any) -> Kind:
    if not isinstance(value, dict):
        return "client"
    if exported.MARK in value:
        return "export"
    if any(key in value for key in OTLP_KEYS):
        return "otlp"
    if value.keys() & _SURELY_THE_CLIENTS or value.keys() <= _CLIENT_FIELDS:
        return "client"
    has_a_tables_text = not TEXT_KEYS.isdisjoint(value.keys() - _CLIENT_FIELDS)
    return "client" if value.keys() & _OFTEN_THE_CLIENTS and not has_a_tables_text else "table"


def _read_otlp(value: Any, agent_name: str | None) -> wire.Batch:
    batch = wire.read_json(value)
    for span in (span for pieces in batch.traces.values() for span in pieces.spans) if agent_name else ():
        if as_text(span.resource.get("service.name", "unknown_service")).startswith("unknown_service"):
            span.resource["service.name"] = agent_name
    return batch


def _read_client_trace(value: Any) -> Trace:
    """Its id and agent are blank unless the file gives them."""
    if value == {}:
        raise Invalid("The object is empty.")
    scores = value.get("eval_scores") if isinstance(value, dict) else None
    if isinstance(scores, list):
        value["eval_scores"] = list(map(with_score_unquoted, scores))
    trace = read_trace(value)
    for sent in trace.scores:
        sent.name = _tidied(sent.name) or sent.name
    trace.id = trace.id if value.get("id") else ""
    trace.agent = _tidied(trace.agent) if (value.get("agent_name") or "").strip() else ""
    trace.input = trace.input or _under_a_usual_name(value, Field.INPUT)
    trace.output = trace.output or _under_a_usual_name(value, Field.OUTPUT)
    return trace


def _under_a_usual_name(value: dict[str, Any], field: Field) -> str:
    """A file that was written by hand may mix the client's keys with a table's."""
    names = (name for name in NAMES[field] if name not in _CLIENT_FIELDS)
    return next((as_text(value[name]) for name in names if value.get(name) is not None), "")


def _tidied(name: str) -> str:
    """A file may have been edited, and names that look the same must be the same."""
    return unicodedata.normalize("NFC", name.strip())[:NAME_LENGTH]


class _Identities:
    """Ids that follow from a trace's content and from how many like it came before.

    So a file that was sorted, mended or added to brings in only its new rows. The counts are in a temporary database,
    which spills to disk, because a file can have millions of rows.
    """

    def __init__(self) -> None:
        self._seen = sqlite3.connect("", check_same_thread=False)
        self._seen.execute("CREATE TABLE seen (digest BLOB PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def id_of(self, trace: Trace) -> str:
        digest = blake2b(msgspec.json.encode(trace, order="sorted"), digest_size=16).digest()
        counting = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        [(times,)] = self._seen.execute(counting, [digest])
        return blake2b(b"%b%d" % (digest, times), digest_size=16).hexdigest()

    def close(self) -> None:
        self._seen.close()
