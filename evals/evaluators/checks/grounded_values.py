import html
import re
from typing import Any

from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, NotApplicable, Outcome
from evals.evaluators.checks.given import Given
from evals.evaluators.checks.values import stated_values
from evals.evaluators.checks.words import with_places_joined
from evals.verdicts.terms import Area
from traces.formats.previews import TOOL_RESULT_LENGTHS, may_be_cut, without_mark
from traces.formats.values import json_or_text
from traces.record import Trace

SOURCES_CUT = NotApplicable(
    "A value in the answer may come from text that was cut or not recorded. "
    "Send the whole input, retrieved text and tool results, or record the model calls that hold them."
)
_ENTITY = re.compile(r"&#?\w{1,8};")


class GroundedValues(Check):
    """Fails when a number, id or link in the answer occurs nowhere in what the agent was given."""

    template = "grounded_values"
    area = Area.RAG
    title = "Grounded numbers, ids and links"

    def evaluate(self, trace: Trace) -> Outcome:
        if not shared.has_answer(trace):
            return shared.nothing_to_search(trace)
        messages = [message for call in trace.llm_calls for message in call.messages]
        fetched = [*trace.documents, *(call.result_text for call in trace.tool_calls)]
        fetched += [message.content for message in messages if message.role == "tool"]
        if not any(fetched):
            return NotApplicable("The trace has no retrieved text and no tool result.")
        # What the model itself said in this trace bears nothing out, but the earlier turns of a conversation do.
        said = {call.reply.content for call in trace.llm_calls if call.reply} | {trace.output}
        prompts = [m.content for m in messages if m.role != "assistant" or m.content not in said]
        errors = [call.error for call in trace.tool_calls]
        text = _as_read("\n".join(dict.fromkeys([trace.input, *fetched, *prompts, *errors])))

        answer = _as_read(shared.known_answer(trace))
        if trace.output_cut:
            answer = answer.rpartition(" ")[0]  # The last value may be unfinished.
        values, missing = _found_and_missing(answer, Given(text, lambda: _counts(trace)))
        if missing:
            if _sources_cut(trace, prompts):
                return SOURCES_CUT
            return Graded.from_bool(False, f"Not in anything that the agent was given: {shared.listed(missing)}.")
        if trace.output_cut:
            return shared.ANSWER_CUT
        if not values:
            return NotApplicable("The answer states no number, id or link.")
        return Graded.from_bool(True, f"{shared.counted(len(values), 'value')} found in what the agent was given.")


def _found_and_missing(answer: str, given: Given) -> tuple[set[str], list[str]]:
    """It stops once more are missing than a reason names."""
    found = set()
    missing: dict[str, str] = {}
    for value, is_borne_out in stated_values(answer, given):
        if is_borne_out:
            found.add(value)
        else:
            missing[value] = shared.quoted(value)
            if len(missing) > shared.MOST_NAMED:
                break
    return found, list(missing.values())


def _as_read(text: str) -> str:
    """Also without the entities of HTML, and the braces that LaTeX puts around a comma."""
    plain = _ENTITY.sub(lambda match: html.unescape(match[0]), text).replace("{,}", ",")
    return with_places_joined(shared.as_read(plain))


def _sources_cut(trace: Trace, prompts: list[str]) -> bool:
    if trace.input_cut or any(
        call.result_cut or (call.result is None and not call.failed) for call in trace.tool_calls
    ):
        return True
    previews = [without_mark(text) for text in trace.documents if may_be_cut(text, TOOL_RESULT_LENGTHS)]
    prompted = "\n".join(dict.fromkeys(prompts))
    return len(previews) > 100 or any(preview not in prompted for preview in previews)


def _counts(trace: Trace) -> set[int]:
    """An agent that says "3 orders" may have counted them."""
    counts = {len(trace.documents)}
    pending: list[Any] = [json_or_text(call.result) for call in trace.tool_calls]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            counts.add(len(value))
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
    return counts
