import re
from typing import Annotated

from msgspec import Meta

from evals.evaluators.checks import shared
from evals.evaluators.checks.base import Check, Graded, Outcome
from evals.verdicts.terms import Area
from traces.formats.patterns import compiled
from traces.record import Trace

_HEADING = re.compile(
    r"^(?:<\w{1,6}>|[^\w\n]|_){0,12}"  # The marks of Markdown or HTML, or an emoji,
    r"(?:(?:\d{1,2}(?:\.\d{1,2}){0,2}(?:[.)、]|\ufe0f?\u20e3|(?= ))|[ivx]{1,4}[.)]"  # then its number.
    r"|[一二三四五六七八九十]、)[ *_]{0,4})?"
    r"([^\n]*)",
    re.MULTILINE,
)


class SkillOutputCheck(Check):
    """Passes when the answer has the sections, patterns and length that a skill calls for."""

    template = "skill_output_check"
    area = Area.QUALITY
    title = "Required sections and patterns"

    required_sections: Annotated[
        list[shared.Phrase],
        Meta(max_length=50, title="Required sections", description="Headings, each of which must begin a line."),
    ] = []
    required_patterns: Annotated[
        list[shared.Phrase], Meta(max_length=50, title="Required patterns", description="In RE2 syntax.")
    ] = []
    min_length: Annotated[int, Meta(ge=1, le=10**8, title="Least length, in characters")] = 20

    def __post_init__(self) -> None:
        for pattern in self.required_patterns:
            compiled(pattern)

    def evaluate(self, trace: Trace) -> Outcome:
        if not shared.has_answer(trace):
            return shared.answer_missing(trace)
        answer = shared.known_answer(trace).strip()
        lacks = [f"the section {shared.quoted(section)}" for section in self._missing_sections(answer)]
        for pattern in self.required_patterns:
            if shared.sure_match(compiled(pattern), trace) is None:
                lacks.append(f"a match for {shared.quoted(pattern)}")
        if len(answer) < self.min_length:
            lacks.append(f"length ({len(answer):,} of {self.min_length:,} characters)")
        if not lacks:
            return Graded.from_bool(True, "The answer has all that is required.")
        return (
            shared.ANSWER_CUT
            if trace.output_cut
            else Graded.from_bool(False, f"The answer lacks {shared.listed(lacks)}.")
        )

    def _missing_sections(self, answer: str) -> list[str]:
        lines = _bare_lines(answer) if self.required_sections else ""
        return [section for section in self.required_sections if not _is_among(section, lines)]


def _is_among(section: str, lines: str) -> bool:
    """Risk is there in "Risks", but Plan is not in "Planets"."""
    return bool(re.search(re.escape(_bare_lines(section).rstrip(" :*_")) + "s?(?![a-z])", lines))


def _bare_lines(text: str) -> str:
    """Each line after a line break, without the marks or number of a heading."""
    return "".join(f"\n{line}" for line in _HEADING.findall(shared.as_read(text).casefold()))
