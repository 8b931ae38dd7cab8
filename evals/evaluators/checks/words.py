"""Numbers that are written in words: those of number_words.toml, and Chinese and Japanese numerals."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec


class _Language(msgspec.Struct, forbid_unknown_fields=True):
    small: str = ""
    months: str = ""
    labels: str = ""
    powers: dict[int, str] = {}


_FILE = Path(__file__).with_name("number_words.toml")
_LANGUAGES = msgspec.toml.decode(_FILE.read_bytes(), type=dict[str, _Language]).values()


def _numbered(lists: Iterable[str], numbers: list[int]) -> dict[str, int]:
    entries = (entry for each in lists if each for entry in zip(numbers, each.split(", "), strict=True))
    return {form: number for number, forms in entries for form in forms.split("/")}


def any_of(words: Iterable[str]) -> str:
    """A pattern, in which a word is tried before its own beginning, and only after its first letter has matched."""
    endings: dict[str, list[str]] = {}
    for word in sorted(words, key=len, reverse=True):
        endings.setdefault(word[0], []).append(word[1:])
    return "|".join(f"{letter}(?:{'|'.join(each)})" for letter, each in endings.items())


POWERS = {form: power for each in _LANGUAGES for power, forms in each.powers.items() for form in forms.split("/")}
LABELS = [label for each in _LANGUAGES if each.labels for label in each.labels.split("/")]
_SMALL = _numbered((each.small for each in _LANGUAGES), [*range(1, 20), *range(20, 101, 10)])
_MONTHS = _numbered((each.months for each in _LANGUAGES), [*range(1, 13)])
_NUMERALS = {
    **{numeral: number for number, numeral in enumerate("零一二三四五六七八九十")},
    "两": 2,
    "兩": 2,
    "百": 100,
    **{mark: 10 ** POWERS[mark] for mark in "千천万萬만亿億억"},
}
_IN_NUMERALS = re.compile("[零一二三四五六七八九十两兩百千万萬亿億]{1,12}")
_IN_PLACES = re.compile(r"(?<![\d.,])\d{1,4}[万萬만亿億억](?:\d{1,4}[万萬만千천]?| \d{1,4}[만천]){1,3}(?![\d.,]\d)")
# These are slow to compile, so they wait for their first use.
_WORD, _MONTH_NAME = any_of(_SMALL), any_of(_MONTHS)
_IN_WORDS = rf"\b(?=[^\W\d])(?:{_WORD})(?:[ -]?(?:and|und|[eë]n|et|[ey])?[ -]?(?:{_WORD})){{0,3}}\b"
_PART = any_of([*_SMALL, "und"])  # So that the German "und" is not read as the French "un".
# Without a number beside it, "may" is a verb.
_MONTH = rf"\d(?:[a-z.º]{{0,2}} (?:of |de )?|-)({_MONTH_NAME})\b|\b(?=\w+[.,]? (?:de )?\d)({_MONTH_NAME})\b"


def numbers_in_words(text: str) -> Iterator[int]:
    """`text` is in lower case. A month's name stands for its number."""
    for written in set(re.findall(_IN_WORDS, text)):
        parts = [_SMALL[word] for word in re.findall(_PART, written) if word in _SMALL]
        yield _value(parts, multiplies_from=100)
        if " " in written:  # "Between thirty and sixty" is two numbers.
            yield from parts
    for written in set(_IN_NUMERALS.findall(text)):
        yield _value([_NUMERALS[numeral] for numeral in written], multiplies_from=10)
    yield from (_MONTHS[before or after] for before, after in re.findall(_MONTH, text))


def with_places_joined(text: str) -> str:
    """3万5200 is one number, 35200."""
    return text if text.isascii() else _IN_PLACES.sub(_joined, text)


def _joined(match: re.Match[str]) -> str:
    places = re.findall(r"(\d+)(\S?)", match[0])
    return str(sum(int(digits) * _NUMERALS.get(mark, 1) for digits, mark in places))


def _value(parts: Iterable[int], multiplies_from: int) -> int:
    """A large part multiplies the smaller ones before it, and all others add up."""
    total = pending = 0
    for part in parts:
        if part < multiplies_from:
            pending += part
        elif part > total:
            total, pending = (total + pending or 1) * part, 0
        else:
            total, pending = total + (pending or 1) * part, 0
    return total + pending
