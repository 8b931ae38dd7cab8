import re
from typing import Annotated

from msgspec import Meta

from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, Outcome
from evals.verdicts.terms import Area
from traces.record import Trace

_UNSPACED = r"\u3041-\u30ff\u3400-\u9fff"  # Chinese and Japanese, where each character counts as a word.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}，。、！？：；]+")


class LengthCheck(Check):
    """Fails when the answer is too short or too long."""

    template = "length_check"
    area = Area.QUALITY
    title = "Answer length"

    min_length: Annotated[int, Meta(ge=0, le=10**8, title="Least length")] = 1
    max_length: Annotated[int, Meta(ge=1, le=10**8, title="Greatest length")] | None = 4_000
    in_words: Annotated[bool, Meta(title="Count words instead of characters")] = False

    def __post_init__(self) -> None:
        if self.max_length is not None and self.min_length > self.max_length:
            raise ValueError(f"`min_length` is greater than `max_length`, which is {self.max_length:,}.")

    def evaluate(self, trace: Trace) -> Outcome:
        if not shared.has_answer(trace):
            return shared.answer_missing(trace) if self.min_length else shared.nothing_to_search(trace)
        answer = shared.known_answer(trace).strip()
        length = len(_WORD.findall(answer) if self.in_words else answer)
        size = shared.counted(length, "word" if self.in_words else "character")
        has = f"The answer has at least {size}" if trace.output_cut else f"The answer has {size}"
        if self.max_length is not None and length > self.max_length:
            return Graded.from_bool(False, f"{has}; the most allowed is {self.max_length:,}.")
        if trace.output_cut and (self.max_length is not None or length < self.min_length):
            return shared.ANSWER_CUT
        if length < self.min_length:
            return Graded.from_bool(False, f"{has}; the least allowed is {self.min_length:,}.")
        return Graded.from_bool(True, f"{has}.")
