"""Gathers failures into groups by check and cause. A trace is in one group for each thing that went wrong in it."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from decimal_web.text import shorten
from evals.verdicts.models import Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import BUILT_IN, LLM_JUDGE, State, Verdict

MASK = "#"
READ_LENGTH, CAUSE_LENGTH = 300, 120
PROSE_SOURCES, PROSE_WORDS = (LLM_JUDGE, "deepeval-import"), 10
_QUOTED = re.compile(r"""“[^”]*”?|"[^"]*"|(?<!\w)'[^']*'(?!\w)""")
_IDENTIFIER = re.compile(r".[a-z_]+.")
_DETAILS = re.compile(r"\{.*\}|\{.*|\([^()]*[#…][^()]*\)?")
_LINK_OR_WORD = re.compile(r"\w+://\S*[^\s.,;:)]|[$€£#]?\w+(?:(?:[-.@/+]|(?<=\d)[,:](?=\d))\w+)*%?")
_VARIES = re.compile(r"\d|@|://|^[a-f]{8,}$")
_NAME_WITH_A_DIGIT = re.compile(r"[a-z]+\d(?:_[a-z]+)+|(?:[a-z]+_)+v\d")  # s3_upload, search_v2
_SEVERAL_MASKS = re.compile(r"-?#(?:(?:,| and|, and)? ?-?#)*(?: and more)?")
_SENTENCE_END = re.compile(r"(?<=\w\w|.[#)])[.!?](?: (?=[A-Z])|$)")


class Cause(NamedTuple):
    check: str
    source: str
    text: str

    def group(self, agent_id: int) -> int:
        """The group's number. It has 52 bits, so that JavaScript reads it exactly."""
        return int.from_bytes(blake2b(repr((agent_id, *self)).encode(), digest_size=7).digest()) >> 4


@lru_cache(maxsize=2048)
def masked(reason: str) -> str:
    """A reason's first sentence, without what differs from trace to trace: numbers, ids, links and quoted values."""
    text = " ".join(reason[:READ_LENGTH].split())
    text = _QUOTED.sub(lambda quoted: quoted[0] if _IDENTIFIER.fullmatch(quoted[0]) else MASK, text)
    text = _LINK_OR_WORD.sub(lambda word: MASK if _varies(word[0]) else word[0], text)
    text = _DETAILS.sub(lambda details: f"({MASK})" if details[0][0] == "(" else MASK, text)
    text = _SEVERAL_MASKS.sub(MASK, text)
    return shorten(_SENTENCE_END.split(text, maxsplit=1)[0], CAUSE_LENGTH)


def _varies(word: str) -> bool:
    return bool(_VARIES.search(word)) and not _NAME_WITH_A_DIGIT.fullmatch(word)


def _cause_text(score: Score) -> str:
    """A model's prose never repeats, so such failures are gathered by their check alone."""
    text = masked(score.reason[:READ_LENGTH])
    return "" if score.source in PROSE_SOURCES and text.count(" ") >= PROSE_WORDS else text


def causes_of(card: Scorecard) -> list[Cause]:
    """What the machine found wrong, whatever a person's label says."""
    trace = card.trace
    if trace.is_open or not (trace.areas_failed or trace.failed_tool or trace.status == "error"):
        return []
    failed = [score for score in card.graded if score.state == State.FAILED]
    causes = [Cause(score.name, score.source, _cause_text(score)) for score in failed]
    # A built-in check makes no group of its own where an evaluator has said the same.
    names, error = {score.name for score in failed}, masked(trace.error_preview)
    if trace.failed_tool and "tool_errors" not in names:
        causes.append(Cause("tool_compliance", BUILT_IN, f"{trace.failed_tool} failed: {error}".removesuffix(": ")))
    if trace.status == "error" and not trace.failed_tool and "completion" not in names:
        causes.append(Cause("completion", BUILT_IN, error))
    return causes


def groups_of(card: Scorecard) -> set[int]:
    """A trace that a person labelled pass is in none."""
    causes = causes_of(card)
    if not causes or card.trace.label == Verdict.PASS:
        return set()
    return {cause.group(card.trace.agent_id) for cause in causes}
