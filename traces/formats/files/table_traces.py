"""Reads a table's row as a trace."""

from collections.abc import Callable
from functools import partial
from typing import Any

from decimal_web.clock import SECOND
from decimal_web.errors import Invalid
from decimal_web.limits import NAME_LENGTH
from decimal_web.text import as_text, shorten
from traces.formats.chat import said_in
from traces.formats.files import cells
from traces.formats.files.columns import Column, Field, Layout
from traces.formats.sdk import read_sent_score
from traces.formats.values import check_trace_limits, hex_id, json_or_text, not_a_score, read_name
from traces.record import DEFAULT_ENVIRONMENT, LlmCall, SentScore, Trace

SOURCE = "import"
_NO_NAME = ("-", "n/a", "#n/a", "nan", "none", "null")  # But NA can be a region.
FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


class RowReader:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._columns = {column.field: column for column in layout.columns}
        self._scores = [column for column in layout.columns if column.field is Field.SCORE]
        self._read_keys = {column.key for column in layout.columns if column.field not in (Field.METADATA, Field.ID)}
        self._read_keys |= {key for column in self._scores for key in _reason_keys(column)}

    def read(self, row: dict[str, str]) -> Trace:
        """Where the row gives no id or no agent, they are blank. Where it gives a latency alone, it starts at None."""
        check_trace_limits(size=sum(map(len, row.values())))
        error = self._cell(row, Field.ERROR, cells.read_error) or ""
        agent = self._name(row, Field.AGENT)
        trace = Trace(
            id=hex_id(self._text(row, Field.ID)),
            agent=self.layout.agent_spellings.get(cells.plain(agent), agent),
            status=self._cell(row, Field.STATUS, cells.read_status) or ("error" if error else "success"),
            error=error,
            input=said_in(self._text(row, Field.INPUT), "user"),
            output=said_in(self._text(row, Field.OUTPUT), "assistant"),
            expected=self._text(row, Field.EXPECTED),
            documents=_documents(self._text(row, Field.CONTEXT)),
            llm_calls=self._model_calls(row),
            scores=[score for column in self._scores for score in _scores(column, row)],
            environment=self._name(row, Field.ENVIRONMENT) or DEFAULT_ENVIRONMENT,
            session_id=self._name(row, Field.SESSION),
            service_version=self._name(row, Field.VERSION),
            metadata={key: text for key, text in row.items() if text and key not in self._read_keys},
        )
        if not (trace.input or trace.output or error):
            raise Invalid("It has neither an input nor an output.")
        check_trace_limits(scores=len(trace.scores))
        if trace.id:
            del trace.metadata[self._columns[Field.ID].key]
        self._set_times(trace, row)
        return trace

    def _set_times(self, trace: Trace, row: dict[str, str]) -> None:
        date = self._text(row, Field.TIME).removesuffix("T00:00:00")  # As a workbook gives a date.
        clock = self._cell(row, Field.TIME_OF_DAY, str)
        read = partial(cells.read_time_us, order=self.layout.date_order)
        start = self._cell(row, Field.TIME, lambda text: read(f"{date} {clock}" if clock else text))
        end = self._cell(row, Field.END_TIME, lambda text: read(f"{date} {text}" if cells.is_clock(text) else text))
        latency = self._latency_us(row)
        if start is None and end is not None:
            start, end = max(0, end - (latency or 0)), None
        trace.start_us, trace.end_us = start, end if latency is None else (start or 0) + latency

    def _latency_us(self, row: dict[str, str]) -> int | None:
        for field, unit_us in ((Field.LATENCY_SECONDS, SECOND), (Field.LATENCY_MS, SECOND // 1000)):
            read = partial(cells.read_duration_us, unit_us=unit_us, decimal_comma=self.layout.decimal_comma)
            if (latency := self._cell(row, field, read)) is not None:
                return latency
        return None

    def _model_calls(self, row: dict[str, str]) -> list[LlmCall]:
        call = LlmCall(
            model=self._name(row, Field.MODEL),
            input_tokens=self._cell(row, Field.INPUT_TOKENS, cells.read_count),
            output_tokens=self._cell(row, Field.OUTPUT_TOKENS, cells.read_count),
            cost_usd=self._cell(row, Field.COST_USD, lambda text: cells.read_number(text, self.layout.decimal_comma)),
        )
        return [] if call == LlmCall() else [call]

    def _text(self, row: dict[str, str], field: Field) -> str:
        text = row.get(self._columns[field].key, "") if field in self._columns else ""
        # An export puts an apostrophe before what a spreadsheet would take for a formula.
        return text[1:] if text.startswith("'") and text[1:].lstrip(" ").startswith(FORMULA_MARKS) else text

    def _name(self, row: dict[str, str], field: Field) -> str:
        text = self._text(row, field)
        return read_name("" if text.lower() in _NO_NAME else text, field)

    def _cell[T](self, row: dict[str, str], field: Field, read: Callable[[str], T]) -> T | None:
        text = self._text(row, field)
        try:
            return None if not text or cells.is_blank(text) else read(text)
        except ValueError as cause:
            raise Invalid(f"“{shorten(text, 60)}” in the column “{self._columns[field].name}” {cause}.") from None


def _score_name(column: Column) -> str:
    if column.name.startswith("score:") and (named := column.name.removeprefix("score:").strip()):
        return named
    return shorten(column.key.removeprefix("scores_").removeprefix("score_").removesuffix("_score"), NAME_LENGTH)


def _reason_keys(column: Column) -> list[str]:
    return [f"{name}_{word}" for name in (column.key, _score_name(column)) for word in ("reason", "explanation")]


def _scores(column: Column, row: dict[str, str]) -> list[SentScore]:
    text = row.get(column.key, "")
    if cells.is_blank(text):
        return []
    several = json_or_text(text)
    if isinstance(several, dict):
        several = [
            (value if isinstance(value, dict) else {"score": value}) | {"name": name} for name, value in several.items()
        ]
    if isinstance(several, list):
        return [read_sent_score(_with_source(score), f"score {number}") for number, score in enumerate(several, 1)]
    score = cells.read_score(text)
    reason = next((row[key] for key in _reason_keys(column) if row.get(key)), "")
    return [SentScore(_score_name(column), SOURCE, score, reason=not_a_score(text) if score is None else reason)]


def with_score_unquoted(score: Any) -> Any:
    """In a file, the value of a score's object may be spelled as in a cell."""
    text = score.get("score") if isinstance(score, dict) else None
    number = cells.read_score(text) if isinstance(text, str) else None
    return score if number is None else score | {"score": number}


def _with_source(score: Any) -> Any:
    return {"source": SOURCE} | with_score_unquoted(score) if isinstance(score, dict) else score


def _documents(text: str) -> list[str]:
    listed = json_or_text(text)
    return [as_text(document) for document in (listed if isinstance(listed, list) else [text]) if document]
