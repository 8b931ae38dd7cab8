"""Reads a judge's reply. What cannot be read for certain is an error, and never a score."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from decimal_web.text import shorten
from evals.evaluators.checks.shared import ANSWER_CUT
from evals.evaluators.judges.prompts import Prompt
from evals.evaluators.outcomes import Result
from evals.verdicts.terms import State

LONGEST_REPLY = 50_000
LONGEST_REASON = 2_000
# The reason comes first, so that the model has written it before it answers.
ANSWER_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "reason": {"type": "string"},
        "applies": {"type": "boolean"},
        "score": {"type": "number", "description": "From 0 to 1, where 1 is good."},
    },
    "required": ["reason", "applies", "score"],
    "additionalProperties": False,
}
_OBJECT_START = re.compile(r'\{\s*"')


class _Answer(msgspec.Struct):
    reason: str = ""
    reasoning: str = ""  # What models that ignore the schema often call it.
    applies: bool = True
    score: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


def read_reply(prompt: Prompt, reply: str) -> Result:
    # Local reasoning models put their thinking, with its drafts, in front of the reply.
    said = reply if reply.lstrip().startswith("{") else reply.rpartition("</think>")[2]
    try:
        answers = [msgspec.convert(found, _Answer, strict=False) for found in _objects_in(said)]
    except msgspec.ValidationError as error:
        return _unreadable(str(error).replace("`$.", "`"))
    if len({(answer.applies, answer.score) for answer in answers}) > 1:
        return _unreadable("it holds several answers that differ")
    if not answers:
        return _unreadable("it holds no JSON object with a score")
    answer = answers[-1]
    reason = shorten((answer.reason or answer.reasoning).strip(), LONGEST_REASON) or "The judge gave no reason."
    reason = reason.encode(errors="replace").decode()
    if not answer.applies:
        return Result(State.NOT_APPLICABLE, f"{reason} {ANSWER_CUT.reason}" if prompt.answer_is_preview else reason)
    if answer.score is None:
        return _unreadable("its score is null")
    passed = answer.score >= prompt.threshold
    if passed and prompt.looks_for_bad and prompt.answer_is_preview:
        return Result(State.NOT_APPLICABLE, ANSWER_CUT.reason)
    return Result.graded(answer.score, passed, reason)


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """The JSON objects that look like an answer, whether bare, in a code fence or inside prose."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except ValueError, RecursionError:
            position = start.end()
        else:
            if "score" in found or "applies" in found:
                yield found


def _unreadable(why: str) -> Result:
    return Result(State.ERROR, f"The judge's reply could not be read: {why}.")
