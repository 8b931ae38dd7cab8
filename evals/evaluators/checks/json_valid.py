import json
import re
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from decimal_web.errors import Invalid
from decimal_web.text import check_depth, shorten
from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, NotApplicable, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace

LONGEST_SCHEMA = 100_000
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class JsonValid(Check):
    """Passes when the answer is valid JSON and, if you give a schema, fits it."""

    template = "json_valid"
    area = Area.QUALITY
    title = "Valid JSON"

    schema: Annotated[dict[str, Any], Meta(title="JSON Schema", description="No `$ref` is ever fetched.")] | None = None
    allow_fence: Annotated[bool, Meta(title="Allow a Markdown code fence around it")] = False

    def __post_init__(self) -> None:
        if self.schema is not None:
            _validator(msgspec.json.encode(self.schema))

    def evaluate(self, trace: Trace) -> Outcome:
        if not shared.has_answer(trace):
            return shared.answer_missing(trace)
        answer = shared.known_answer(trace).strip()
        if answer.startswith("```"):
            if not self.allow_fence:
                return Graded.from_bool(False, "The answer is not bare JSON: it begins with a Markdown code fence.")
            if fenced := _FENCED.fullmatch(answer):
                answer = fenced[1]
        if trace.output_cut:
            return shared.ANSWER_CUT if _may_begin_json(answer) else _not_json("it goes wrong before the cut", answer)
        try:
            value = json.loads(answer, parse_constant=_refuse_constant)
            check_depth(value)
        except ValueError as error:
            return _not_json(str(error), answer)
        except RecursionError, Invalid:
            return NotApplicable("The answer is nested too deeply to be checked.")
        return (
            Graded.from_bool(True, "The answer is valid JSON.") if self.schema is None else self._against_schema(value)
        )

    def _against_schema(self, value: Any) -> Outcome:
        from jsonschema_rs import ValidationError

        try:
            _validator(msgspec.json.encode(self.schema)).validate(value)
        except ValidationError as error:
            place = shorten("/".join(map(str, error.instance_path)), 100) or "the top level"
            return Graded.from_bool(
                False, f"The JSON does not fit the schema at {place}: {shared.excerpt(error.message)}."
            )
        except ValueError:
            return NotApplicable("The JSON holds text that is not valid Unicode, which no schema can be held against.")
        return Graded.from_bool(True, "The answer is valid JSON, and fits the schema.")


def _not_json(cause: str, answer: str) -> Graded:
    return Graded.from_bool(False, f"The answer is not valid JSON: {cause}. It begins {shared.quoted(answer, 20)}.")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"JSON has no {name}")


def _may_begin_json(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        # A cut leaves a string, a fence or a word such as `false` unfinished.
        return error.msg.startswith("Unterminated") or error.pos >= len(text) - len("\\ud83d") or text.startswith("```")
    except RecursionError, ValueError:
        pass
    return True


@lru_cache(maxsize=128)
def _validator(schema: bytes) -> Any:
    """It works offline, and its patterns run on an engine that takes linear time."""
    import jsonschema_rs

    if len(schema) > LONGEST_SCHEMA:
        raise ValueError(f"`schema` is longer than {LONGEST_SCHEMA:,} characters, which is the limit.")
    try:
        return jsonschema_rs.validator_for(
            json.loads(schema), offline=True, pattern_options=jsonschema_rs.RegexOptions()
        )
    except jsonschema_rs.ValidationError as error:
        raise ValueError(f"`schema` is not a usable JSON Schema: {shorten(error.message, 300)}") from None
