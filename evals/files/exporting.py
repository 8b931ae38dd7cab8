"""Writes a list of traces as JSON Lines or CSV, a few traces at a time."""

import codecs
import csv
import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import msgspec

from decimal_web.accounts.access import Caller
from decimal_web.text import without_nul
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.models import Annotation, CheckRollup
from evals.verdicts.scorecard import Scorecard, scorecards
from evals.verdicts.terms import State
from traces import record
from traces.bodies import read_records
from traces.formats.files.exported import ExportedAnnotation, ExportedScore, ExportedTrace
from traces.formats.files.table_traces import FORMULA_MARKS

Format = Literal["jsonl", "csv"]
Batch = list[tuple[Scorecard, record.Trace]]
MEDIA_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv; charset=utf-8"}
COLUMNS = (
    *("id", "agent_name", "started_at", "status", "eval_verdict", "label", "training_verdict", "input", "output"),
    *("error", "failed_checks", "latency_ms", "input_tokens", "output_tokens", "cost_usd", "environment", "version"),
    *("session_id", "source_type"),
)
_RECORDS_AT_ONCE = 25  # Each can be 16 MiB.
# JSON allows these as they are, but some programs would end a line at them.
_LINE_ENDS = {mark.encode(): f"\\u{ord(mark):04x}".encode() for mark in "\x85\u2028\u2029"}


def export_traces(
    caller: Caller,
    wanted: TraceFilter,
    format: Format,
    *,
    bom: bool = False,
    advance: Callable[[int], None] = lambda traces: None,
) -> Iterator[bytes]:
    """Newest first. A bad filter is refused now, and not once the reply has begun."""
    traces = TraceList(caller.workspace_id, wanted)
    traces.page(1)
    caller.audit("traces.exported", f"{format}: {wanted.but(q=wanted.q and '…').query_string or 'all traces'}")
    if format == "csv":
        return _csv(_batches(traces, advance), _score_columns(caller.workspace_id, wanted), bom)
    return (_json_lines(batch) for batch in _batches(traces, advance))


def _batches(traces: TraceList, advance: Callable[[int], None]) -> Iterator[Batch]:
    for rows in traces.batches(500):
        cards = scorecards(rows)
        for first in range(0, len(cards), _RECORDS_AT_ONCE):
            some = cards[first : first + _RECORDS_AT_ONCE]
            records = dict(read_records([card.trace.id for card in some]))
            yield [(card, records[card.trace.id]) for card in some if card.trace.id in records]
        advance(len(rows))


def _json_lines(batch: Batch) -> bytes:
    annotations = defaultdict(list)
    for note in Annotation.objects.filter(trace_id__in=[card.trace.id for card, _ in batch]).order_by("id"):
        annotations[note.trace_id].append(ExportedAnnotation(note.author, note.created_at, note.fields))
    lines = msgspec.json.Encoder().encode_lines(
        [_exported(card, trace, annotations[card.trace.id]) for card, trace in batch]
    )
    for mark, escape in _LINE_ENDS.items():
        lines = lines.replace(mark, escape)
    return lines


def _exported(card: Scorecard, trace: record.Trace, annotations: list[ExportedAnnotation]) -> ExportedTrace:
    row: Any = card.trace
    return ExportedTrace(
        id=row.public_id,
        agent_name=trace.agent,
        started_at=row.started_at,
        status=row.status,
        input=trace.input,
        output=trace.output,
        version=row.version,
        eval_verdict=row.verdict or None,
        label=row.label or None,
        training_verdict=row.training_verdict or None,
        training_override=row.training_override or None,
        scores=[
            msgspec.convert(score, ExportedScore, from_attributes=True) for _, score in sorted(card.scores.items())
        ],
        annotations=annotations,
        record=msgspec.structs.replace(trace, input="", output="", start_us=row.start_us),
    )


def _score_columns(workspace_id: int, wanted: TraceFilter) -> dict[tuple[str, str], str]:
    """The heading for each name and source that has a score. It names the source where a name has several."""
    rollups = CheckRollup.objects.filter(workspace_id=workspace_id, hourly=False).exclude(passed=0, failed=0)
    if wanted.agent_name:
        rollups = rollups.filter(agent__name=wanted.agent_name)
    checks = sorted(rollups.values_list("name", "source").distinct())
    sources = Counter(name for name, _ in checks)
    return {(name, source): f"score:{name}" + (f" ({source})" if sources[name] > 1 else "") for name, source in checks}


def _csv(batches: Iterable[Batch], score_columns: dict[tuple[str, str], str], bom: bool) -> Iterator[bytes]:
    yield (codecs.BOM_UTF8 if bom else b"") + _csv_lines([[*COLUMNS, *score_columns.values()]])
    for batch in batches:
        yield _csv_lines(
            [*_cells(card, trace), *(card.scores[key].score if key in card.scores else None for key in score_columns)]
            for card, trace in batch
        )


def _cells(card: Scorecard, trace: record.Trace) -> list[Any]:
    row = card.trace
    failed = [
        f"{s.name}: {s.reason}".removesuffix(": ") for _, s in sorted(card.scores.items()) if s.state == State.FAILED
    ]
    return [
        *(
            row.public_id,
            trace.agent,
            row.started_at.isoformat(),
            row.status,
            row.verdict,
            row.label,
            row.compat_status,
        ),
        *(trace.input, trace.output, trace.error, "\n".join(failed), row.latency_ms, row.input_tokens),
        *(row.output_tokens, row.cost_usd, row.environment, row.version, row.session_id, row.source_type),
    ]


def _csv_lines(rows: Iterable[list[Any]]) -> bytes:
    text = io.StringIO()
    # All text is quoted, so that no part of it becomes a cell of its own in a spreadsheet that splits at semicolons.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue().encode()


def _inert(cell: Any) -> Any:
    """An apostrophe tells a spreadsheet that what follows is text, and not a formula."""
    if not isinstance(cell, str):
        return cell
    return ("'" if cell.lstrip(" ").startswith(FORMULA_MARKS) else "") + without_nul(cell)
