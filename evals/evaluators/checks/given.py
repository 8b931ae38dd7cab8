"""Whether the text that an agent was given bears out a number, an id or a link, however that is written."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from decimal import Context, Decimal
from functools import cached_property
from operator import add
from urllib.parse import unquote

from evals.evaluators.checks.words import POWERS, any_of, numbers_in_words

# A link ends at any script's quotation marks and stops. Chinese, Japanese and Korean put no space after one.
LINK = re.compile(r"(?:https?://|www\.)[^\s<>\"'`\\()\[\]{}|«»،।\u2014-\u2026\u3000-\ud7af\uff0c]+", re.IGNORECASE)
# A whole word that holds a digit, with its inner dashes, dots and commas.
TOKEN = re.compile(r"(?<!\w)(?<!\w-)(?=[A-Za-z_-]{0,40}\d)\w++(?:(?:-|(?<=\d)[.,](?=\d))\w++)*+", re.ASCII)
NUMBER = re.compile(r"\d++(?:[.,]\d++)*+", re.ASCII)
SPACED_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:[ ']\d{3}){1,5}(?:[.,]\d{1,6})?(?!\d)", re.ASCII)
LONG_NUMBER = re.compile(r"(?<![\w-])\d(?:\)?[ -]?\(?\d){9,30}\b", re.ASCII)  # Of a phone, say, in any grouping.
_IN_A_LIST = re.compile(rf"(?:\[|,(?<!\d,))({NUMBER.pattern})", re.ASCII)
_SCALED = re.compile(rf"(?<![\d.,])({NUMBER.pattern}) ?({any_of(POWERS)})(?![a-z])", re.ASCII)
_TINY = re.compile(r"\b\d(?:\.\d{1,20})?e-\d\d?\b", re.ASCII)
_GROUPED = {mark: re.compile(rf"\d{{1,3}}(?:[{mark}]\d{{2,3}})*[{mark}]\d{{3}}") for mark in ",."}
_TIME = re.compile(r"(\d\d?)(?::(\d\d)| ?pm)")
_VALUE_ENDS = re.compile(r"[\s\"}\]]|[.,](?![\w/])|\Z")
_SEPARATOR = re.compile("[-_.,]")
_NO_GROUPING = str.maketrans("", "", "() -")
_GLANCE = 20_000
_MOST_GLANCES = 50  # For more values than this, an index is quicker.
_LONGEST_NUMBER = 40
_EXACT = Context(prec=2 * _LONGEST_NUMBER)
_UNIT_POWERS = (-2, 2, 3)  # 0.15 is 15%, 4999 cents are 49.99, and 1,250 ms are 1.25 s.


class Given:
    """Each index is built only once a value has not been found without it."""

    def __init__(self, text: str, counts: Callable[[], set[int]]) -> None:
        self._text = text.casefold()
        self._counts = counts
        self._glances = 0

    def has_link(self, link: str) -> bool:
        return self._quotes(bare := _bare_link(link)) or bare in self._links

    def has_id(self, token: str) -> bool:
        token = token.casefold()
        if self._is_at_a_glance(token) or token in self._tokens or _SEPARATOR.sub("", token) in self._id_parts:
            return True
        prefix, _, digits = token.rpartition("-")
        return prefix.isalpha() and digits in self._tokens  # ORD-1042, from {"order": 1042}

    def has_number(self, written: str) -> bool:
        if self._is_at_a_glance(written) or written in self._written_numbers:
            return True
        return any(self._bears_out(number) for number in readings(written))

    def has_long_number(self, written: str) -> bool:
        return _without_country_code(written) in self._long_numbers

    def has_scaled(self, number: Decimal, power: int) -> bool:
        """Whether a number rounds to this one times 10 to the `power`, as 1,234,567 does to 1.2 million."""
        places = -int(number.as_tuple().exponent)
        if places > 6:
            return False
        half = Decimal(5).scaleb(-places - 1)
        least = self._least_from(_EXACT.subtract(number, half).scaleb(power, _EXACT))
        return least is not None and least < _EXACT.add(number, half).scaleb(power, _EXACT)

    def _least_from(self, number: Decimal) -> Decimal | None:
        place = bisect_left(self._numbers, number)
        return self._numbers[place] if place < len(self._numbers) else None

    def _has_exactly(self, number: Decimal) -> bool:
        return self._least_from(number) == number

    def _is_at_a_glance(self, value: str) -> bool:
        self._glances += 1
        return self._glances <= _MOST_GLANCES and self._quotes(value)

    def _quotes(self, value: str) -> bool:
        """The usual case needs no index: the value stands by itself near the top."""
        start = self._text.find(value, 0, _GLANCE)
        end = start + len(value)
        return start > 0 and self._text[start - 1] in ' \n":$/' and bool(_VALUE_ENDS.match(self._text, end))

    def _bears_out(self, number: Decimal) -> bool:
        found = self._has_exactly(number) or self.has_scaled(number, 0) or self._has_in_another_unit(number)
        return found or number in self._implied

    def _has_in_another_unit(self, number: Decimal) -> bool:
        if number.as_tuple().exponent:
            return any(self.has_scaled(number, power) for power in _UNIT_POWERS)
        # A whole number must be exact, or nearly any would be borne out.
        return any(self._has_exactly(number.scaleb(power)) for power in _UNIT_POWERS)

    @cached_property
    def _links(self) -> set[str]:
        links = {_bare_link(link) for link in LINK.findall(self._text)}
        return (
            links | {link.partition("?")[0].rstrip("/") for link in links} | {link.partition("/")[0] for link in links}
        )

    @cached_property
    def _tokens(self) -> set[str]:
        return set(TOKEN.findall(self._text))

    @cached_property
    def _id_parts(self) -> set[str]:
        runs = set(self._tokens)
        for parts in map(_SEPARATOR.split, filter(_SEPARATOR.search, self._tokens)):
            pairs = list(map(add, parts, parts[1:], strict=False))
            runs.update(parts, pairs, map(add, pairs, parts[2:], strict=False), ["".join(parts)])
        return runs

    @cached_property
    def _long_numbers(self) -> set[str]:
        return set(map(_without_country_code, LONG_NUMBER.findall(self._text)))

    @cached_property
    def _written_numbers(self) -> set[str]:
        """In a JSON list or a row of CSV, a comma may just as well separate two."""
        written = set(NUMBER.findall(self._text))
        listed = [each for each in written if "," in each and not readings(each)] + _IN_A_LIST.findall(self._text)
        return written.union(",".join(listed).split(",") if listed else ())

    @cached_property
    def _readings(self) -> dict[str, list[Decimal]]:
        spaced = {written.replace(" ", "").replace("'", "") for written in SPACED_THOUSANDS.findall(self._text)}
        return {written: readings(written) for written in self._written_numbers | spaced}

    @cached_property
    def _numbers(self) -> list[Decimal]:
        """In order, so that one search tells whether any rounds to a given number."""
        numbers = [number for each in self._readings.values() for number in each]
        numbers += map(Decimal, _TINY.findall(self._text) if "e-" in self._text else ())
        numbers += (number.scaleb(power) for _, number, power in scaled_numbers(self._text))
        return sorted(numbers)

    @cached_property
    def _implied(self) -> set[int | Decimal]:
        """Numbers in words, months, other ways to write a time, the parts of 5.1.2027, and the lengths of lists."""
        implied: set[int | Decimal] = {0, 1, *self._counts(), *numbers_in_words(self._text)}  # "A year" is 1.
        implied.update(int(number[-4:]) for number in self._long_numbers)  # "The card ending in 4242"
        for hour, minutes in set(_TIME.findall(self._text)):
            implied |= {int(hour) - 12, int(hour) + 12, Decimal(f"{hour}.{minutes}")}
        listed = [written for written in self._written_numbers if not self._readings[written]]
        return implied | {
            int(part) for each in listed for part in re.split("[.,]", each) if len(part) < _LONGEST_NUMBER
        }


def readings(written: str) -> list[Decimal]:
    """1,200 is twelve hundred in English and a little over one in German."""
    if len(written) > _LONGEST_NUMBER:
        return []
    if written.isdigit() or (written[-4:-3] != "." and written.replace(".", "", 1).isdigit()):  # Most have one reading.
        return [Decimal(written)]
    found = []
    for group, point in (",.", ".,"):
        whole, _, fraction = written.partition(point)
        if (whole.isdigit() or _GROUPED[group].fullmatch(whole)) and (fraction.isdigit() or not fraction):
            found.append(Decimal(f"{whole.replace(group, '')}.{fraction}"))
    # Where both fit, a comma before three digits separates thousands.
    return found[:1] if "." not in written else found


def scaled_numbers(text: str) -> Iterator[tuple[str, Decimal, int]]:
    """Such as 87%, 5k and 1.2 million: the digits as written, their value, and the power of ten."""
    for written, word in set(_SCALED.findall(text.casefold())):
        for number in readings(written):
            yield written, number, POWERS[word]


def _without_country_code(written: str) -> str:
    digits = written.translate(_NO_GROUPING)
    return digits[-10:] if len(digits) <= 13 else digits


def _bare_link(link: str) -> str:
    address = unquote(link).casefold().rstrip(".,;:!?*_").partition("#")[0].rstrip("/")
    return address.removeprefix("https://").removeprefix("http://").removeprefix("www.")
