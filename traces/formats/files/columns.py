"""Works out what each column of a table holds, from its name and its first values."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import islice
from statistics import median

import msgspec

from decimal_web.errors import Invalid
from decimal_web.text import shorten
from traces.formats.files import cells
from traces.formats.files.cells import DateOrder
from traces.formats.files.tables import Row, column_key


class Field(StrEnum):
    """What a column can be read as."""

    INPUT = "input"
    OUTPUT = "output"
    AGENT = "agent"
    TIME = "time"
    TIME_OF_DAY = "time_of_day"
    END_TIME = "end_time"
    STATUS = "status"
    ERROR = "error"
    ID = "id"
    SESSION = "session"
    ENVIRONMENT = "environment"
    VERSION = "version"
    EXPECTED = "expected"
    CONTEXT = "context"
    MODEL = "model"
    LATENCY_MS = "latency_ms"
    LATENCY_SECONDS = "latency_seconds"
    INPUT_TOKENS = "input_tokens"
    OUTPUT_TOKENS = "output_tokens"
    COST_USD = "cost_usd"
    SCORE = "score"
    METADATA = "metadata"
    IGNORE = "ignore"


_LATENCY = "latency duration response_time elapsed elapsed_time execution_time time_taken"


def _latency_in(*units: str) -> str:
    return " ".join(f"{name}_{unit}" for name in _LATENCY.split() for unit in units)


# The better name comes first.
_USUAL_NAMES = {
    Field.INPUT: "input user_input input_text question user_question query user_query user_message user_prompt prompt "
    "user_input_preview inputs questions request message user instruction",
    Field.OUTPUT: "output actual_output output_text model_output response agent_response model_response bot_response "
    "assistant_response generated_answer answer outputs answers responses reply completion assistant "
    "bot_reply llm_response ai_response generation prediction final_output final_output_preview",
    Field.AGENT: "agent agent_name bot bot_name application app service service_name",
    Field.TIME: "started_at start_time timestamp datetime date_time start started date time created_at created when ts "
    "time_utc timestamp_utc date_utc",
    Field.END_TIME: "ended_at end_time finished_at completed_at end",
    Field.STATUS: "status state status_code success",
    Field.ERROR: "error error_message exception",
    Field.ID: "trace_id id",
    Field.SESSION: "session_id session conversation_id thread_id chat_id",
    Field.ENVIRONMENT: "environment env",
    Field.VERSION: "version agent_version release",
    Field.EXPECTED: "expected expected_output expected_answer ground_truth reference reference_answer ideal",
    Field.CONTEXT: "context contexts retrieved_contexts retrieval_context documents",
    Field.MODEL: "model model_name llm",
    Field.LATENCY_MS: f"{_latency_in('ms', 'milliseconds')} {_LATENCY}",
    Field.LATENCY_SECONDS: _latency_in("s", "sec", "secs", "seconds"),
    Field.INPUT_TOKENS: "input_tokens prompt_tokens tokens_in",
    Field.OUTPUT_TOKENS: "output_tokens completion_tokens tokens_out",
    Field.COST_USD: "cost_usd cost total_cost",
}
NAMES = {field: names.split() for field, names in _USUAL_NAMES.items()}
TEXT_KEYS = {*NAMES[Field.INPUT], *NAMES[Field.OUTPUT]}
REPEATABLE = (Field.SCORE, Field.METADATA, Field.IGNORE)
_ENOUGH_VALUES = 200  # To tell what a column holds.
_SCORE_NAME = re.compile(
    r"(?:^|_)(?:scores?|accuracy|correct(?:ness)?|relevanc[ey]|faithfulness|helpfulness|groundedness|factuality|"
    r"conciseness|coherence|quality|safety|similarity|precision|recall|f1|pass(?:ed)?|grade|rating)(?:_|$)"
)
_NOT_A_SCORE = re.compile(
    r"temperature|top_p|penalty|cost|price|latency|duration|elapsed|time|second|rate$|weight|verdict|label"
)
_BAD_WHEN_HIGH = re.compile(r"toxic|hallucinat|bias|harm|risk")


class Column(msgspec.Struct, frozen=True):
    key: str
    name: str
    field: Field
    example: str


class Layout(msgspec.Struct, frozen=True):
    """How a table's rows are read."""

    columns: list[Column]
    date_order: DateOrder | None
    decimal_comma: bool
    agent_spellings: dict[str, str]  # From a name in its plain form.
    notes: list[str]  # Each says what was assumed.
    problem: str  # What must be settled before the import.


def lay_out(
    names: Mapping[str, str], sample: Sequence[Row], chosen: Mapping[str, Field], date_order: DateOrder | None
) -> Layout:
    """`names` are the columns by key, and `chosen` is what the user said of some of them."""
    values = {key: list(islice(_values(sample, key), _ENOUGH_VALUES)) for key in names}
    notes: list[str] = []
    fields = _chosen_fields(names, chosen)
    _add_by_name(fields, values, notes)
    for key in [key for key in names if key not in fields]:
        fields[key] = _score_or_metadata(key, names[key], values[key], notes)

    def held(*wanted: Field) -> list[str]:
        return [text for key, field in fields.items() if field in wanted for text in _values(sample, key)]

    figures = held(Field.LATENCY_MS, Field.LATENCY_SECONDS, Field.COST_USD)
    scores = [text for key, field in fields.items() if field is Field.SCORE for text in values[key]]
    decimal_comma = any(map(cells.shows_decimal_comma, figures + scores))
    if unsure := next((text for text in figures if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text)), None):
        notes.append(f"Numbers such as {unsure} are read as {cells.read_number(unsure, decimal_comma):g}.")
    date_order, problem = _date_order(held(Field.TIME, Field.END_TIME), date_order)
    if not {Field.INPUT, Field.OUTPUT} & set(fields.values()):
        problem = (
            "No column is the input or the output. Name them question and answer, say, or choose them in the mapping. "
            f"The columns are: {shorten(', '.join(names.values()), 300)}."
        )
    elif Field.OUTPUT not in fields.values():
        notes.append("No column is the output, so every answer will be blank.")
    elif Field.INPUT not in fields.values():
        notes.append("No column is the input.")
    columns = [Column(key, name, fields[key], shorten(next(iter(values[key]), ""), 80)) for key, name in names.items()]
    return Layout(columns, date_order, decimal_comma, _agent_spellings(held(Field.AGENT), notes), notes, problem)


def widened(layout: Layout, names: Mapping[str, str], row: Row) -> Layout:
    """With columns that first appear in this row, as keys can anywhere in a JSON file."""
    taken = {column.field for column in layout.columns}.difference(REPEATABLE)
    added = [
        msgspec.structs.replace(column, field=Field.METADATA) if column.field in taken else column
        for column in lay_out(names, [row], {}, layout.date_order).columns
    ]
    return msgspec.structs.replace(layout, columns=layout.columns + added)


def _values(sample: Sequence[Row], key: str) -> Iterator[str]:
    return (text for row in sample if (text := row.cells.get(key)) and not cells.is_blank(text))


def _chosen_fields(names: Mapping[str, str], chosen: Mapping[str, Field]) -> dict[str, Field]:
    fields = {}
    for name, field in chosen.items():
        key = name if name in names else column_key(name)
        if key not in names:
            raise Invalid(f"There is no column “{name}”. The columns are: {shorten(', '.join(names.values()), 300)}.")
        fields[key] = field
    for field, count in Counter(fields.values()).items():
        if count > 1 and field not in REPEATABLE:
            raise Invalid(f"Only one column can be read as {field}.")
    return fields


def _add_by_name(fields: dict[str, Field], values: dict[str, list[str]], notes: list[str]) -> None:
    for name in NAMES[Field.TIME]:
        if name not in fields and values.get(name) and all(map(cells.is_clock, values[name])):
            fields[name] = Field.METADATA if Field.TIME_OF_DAY in fields.values() else Field.TIME_OF_DAY
    if "status" not in fields and any(cells.plain(text) in ("pass", "passed") for text in values.get("status", ())):
        fields["status"] = Field.SCORE
    for field, usual in NAMES.items():
        key = next((name for name in usual if name in values and name not in fields), None)
        if key is None or field in fields.values():
            continue
        fields[key] = field
        if field is Field.LATENCY_MS and key in _LATENCY.split():
            fields[key] = _latency_without_unit(key, values[key], notes)


def _latency_without_unit(key: str, values: list[str], notes: list[str]) -> Field:
    """Seconds where most are under 100."""
    bare = [text for text in values if text[-1].isdigit() and ":" not in text]
    if not bare:
        return Field.LATENCY_MS
    in_seconds = median(len(re.split(r"[.,]\d\d?$|\.", text)[0]) for text in bare) < 3
    notes.append(f"“{key}” names no unit, and is read as {'seconds' if in_seconds else 'milliseconds'}.")
    return Field.LATENCY_SECONDS if in_seconds else Field.LATENCY_MS


def _score_or_metadata(key: str, name: str, values: list[str], notes: list[str]) -> Field:
    """A column of 0 and 1, or of yes and no, could be anything. It is a score only if its name says so."""
    scores = [score for text in values if (score := cells.read_score(text)) is not None]
    has_fraction = any(0 < score < 1 for score in scores)
    if key.endswith(("_reason", "_explanation")) or (_NOT_A_SCORE.search(key) and not key.startswith("score_")):
        return Field.METADATA
    if _SCORE_NAME.search(key):
        # Among ratings from 1 to 5, a 1 is the worst, however many there are.
        other_scale = not has_fraction and any(text.isdigit() and cells.read_score(text) is None for text in values)
        if (other_scale or 2 * len(scores) < len(values)) and key not in ("scores", "eval_scores"):
            notes.append(f"“{name}” is kept as metadata, because a score must be from 0 to 1, or a percentage.")
            return Field.METADATA
    else:
        telling = has_fraction or any(cells.plain(text) in cells.PASS_WORDS for text in values[:1])
        if len(scores) < len(values) or not telling:
            return Field.METADATA
    if _BAD_WHEN_HIGH.search(key):
        notes.append(f"In “{name}”, as in every score, 1 is taken to be good. If it is bad there, map it to metadata.")
    return Field.SCORE


def _date_order(dates: list[str], chosen: DateOrder | None) -> tuple[DateOrder | None, str]:
    if chosen:
        return chosen, ""
    readings = [(text, orders) for text in dates if (orders := cells.possible_orders(text))]
    sure = Counter(min(orders) for _, orders in readings if len(orders) == 1)
    if len(sure) == 1:
        return next(iter(sure)), ""
    if not readings:
        return None, ""
    cause = (
        "Some dates are day-first and some month-first" if sure else f"The date “{readings[0][0]}” can be read two ways"
    )
    return None, f"{cause}. Choose the date order: day-first or month-first."


def _agent_spellings(names: list[str], notes: list[str]) -> dict[str, str]:
    spellings: dict[str, str] = {}
    for name, _ in sorted(
        Counter(names).items(), key=lambda item: (-item[1], len(item[0]), not item[0].isascii(), not item[0].islower())
    ):
        usual = spellings.setdefault(cells.plain(name), name) if len(name) < 100 else name
        if usual != name and len(notes) < 20:
            notes.append(f"The agent “{name}” is read as “{usual}”.")
    return spellings
