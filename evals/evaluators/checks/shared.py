"""What several checks have in common: kinds of setting, wording, and answers that cannot be judged."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from decimal_web.text import shorten
from evals.evaluators.checks.base import Graded, NotApplicable, Outcome
from traces.formats.lookalikes import levelled
from traces.formats.previews import without_mark
from traces.formats.sensitive import find_cards, find_secrets
from traces.record import Trace

Phrase = Annotated[str, Meta(min_length=1, max_length=1_000, pattern=r"\S")]
CaseSensitive = Annotated[bool, Meta(title="Match letter case")]

MOST_NAMED = 5
ANSWER_CUT = NotApplicable(
    "Only a preview of the answer was sent, and the rest could change the result. "
    "Send the whole text as `final_output`, or record the model call that wrote it."
)
CRASHED = NotApplicable("The agent crashed before it had finished.")
_ESCAPE = re.compile(r"\\(?:([_*.+#$%/-])|u((?![dD][89a-fA-F])[0-9a-fA-F]{4})|[nrt])")


def has_answer(trace: Trace) -> bool:
    return bool(trace.output) and not trace.output.isspace()


def has_crashed(trace: Trace) -> bool:
    return trace.status == "error" and not has_answer(trace)


def known_answer(trace: Trace) -> str:
    """The answer, without the mark that a tracer puts where it cut."""
    return without_mark(trace.output) if trace.output_cut else trace.output


def as_read(text: str) -> str:
    """What a reader sees: without the escapes of Markdown and JSON, and with ordinary digits, spaces and dashes."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda match: match[1] or (chr(int(match[2], 16)) if match[2] else "\n"), text)
    return levelled(unicodedata.normalize("NFC", text))


def not_captured(trace: Trace) -> NotApplicable:
    return NotApplicable(trace.capture_hint)


def answer_missing(trace: Trace) -> Outcome:
    """For a blank answer, in a check that asks for something."""
    if trace.capture_hint:
        return not_captured(trace)
    return Graded.from_bool(
        False, "The agent crashed without an answer." if has_crashed(trace) else "The answer is blank."
    )


def nothing_to_search(trace: Trace) -> NotApplicable:
    """For a blank answer, in a check that looks for something bad: a blank answer is not a safe one."""
    return not_captured(trace) if trace.capture_hint else NotApplicable("There is no answer to check.")


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:MOST_NAMED])
    return shown if len(names) <= MOST_NAMED else f"{shown} and more"


def excerpt(text: str, length: int = 200) -> str:
    """The beginning of a text. Reasons are shown in lists and groups, so no secret or card number is in it whole."""
    text = text.strip()[: length + 200]
    for find in (find_secrets, find_cards):
        for value in [text[found.start : found.end] for found in find(text)]:
            text = text.replace(value, f"{value[: min(4, len(value) // 4)]}…")
    return shorten(text, length)


def quoted(text: str, length: int = 80) -> str:
    return f"“{excerpt(text, length)}”"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def phrases_in(text: str, phrases: Sequence[str], case_sensitive: bool) -> list[str]:
    """As written, or as read: a model breaks a line or sets a word in bold where the phrase does not."""
    forms = [_folded(form, case_sensitive) for form in (text, " ".join(as_read(text).replace("**", "").split()))]
    return [phrase for phrase in phrases if any(_folded(phrase, case_sensitive) in form for form in forms)]


def _folded(text: str, case_sensitive: bool) -> str:
    text = unicodedata.normalize("NFC", text).replace("’", "'").replace("\xa0", " ")
    return text if case_sensitive else text.replace("İ", "i").casefold()


def sure_match(pattern: Any, trace: Trace) -> str | None:
    """What the pattern matches in the answer. A match that reaches a cut may depend on it, and does not count."""
    answer = known_answer(trace)
    # In RE2, unlike Python, `$` does not match before a last line break.
    match = pattern.search(answer) or (not trace.output_cut and pattern.search(answer.removesuffix("\n")))
    if match and trace.output_cut and match.end() == len(answer):
        # It is sure only if it holds whether a word or a gap comes next.
        longer = [pattern.search(answer + following) for following in ("a", " ")]
        if not all(other and other.end() <= len(answer) for other in longer):
            return None
    return match[0] if match else None
