"""Whether the text that an agent was given bears out a number, an id or a link, however that is written."""

import re
from collections.abc import Callable, Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cached_property
from urllib.parse import unquote

from evals.evaluators.checks.words import POWERS, any_of, numbers_in_words

# A link ends at any script's quotation marks and stops. Chinese, Japanese and Korean put no space after one.
LINK = re.compile(r"(?:https?://|www\.)[^\s<>\"'`\\()\[\]{}|«»،।\u2014-\u2026\u3000-\ud7af\uff0c]+", re.IGNORECASE)
# A whole word that holds a digit, with its inner dashes, dots and commas.
TOKEN = re.compile(r"(?<!\w)(?<!\w-)(?=[A-Za-z_-]{0,40}\d)\w++(?:(?:-|(?<=\d)[.,](?=\d))\w++)*+", re.ASCII)
NUMBER = re.compile(r"\d++(?:[.,]\d++)*+", re.ASCII)
SPACED_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:[ ']\d{3}){1,5}(?:[.,]\d{1,6})?(?!\d)", re.ASCII)
LONG_NUMBER = re.compile(r"(?<![\w-])\d(?:\)?[ -]?\(?\d){9,30}\b", re.ASCII)  # Of a phone, say, in any grouping.
_SCALED = re.compile(rf"(?<![\d.,])({NUMBER.pattern}) ?({any_of(POWERS)})(?![a-z])", re.ASCII)
_TINY = re.compile(r"\b\d(?:\.\d{1,20})?e-\d\d?\b", re.ASCII)
_GROUPED = {mark: re.compile(rf"\d{{1,3}}(?:[{mark}]\d{{2,3}})*[{mark}]\d{{3}}") for mark in ",."}
_TIME = re.compile(r"(\d\d?)(?::(\d\d)| ?pm)")
_VALUE_ENDS = re.compile(r"[\s\"}\]]|[.,](?![\w/])|\Z")
_GLANCE = 20_000
_LONGEST_NUMBER = 40
_EXACT = Context(prec=2 * _LONGEST_NUMBER, rounding=ROUND_HALF_UP)
_UNIT_POWERS = (-2, 2, 3)  # 0.15 is 15%, 4999 cents are 49.99, and 1,250 ms are 1.25 s.


class Given:
    """Each index is built only once a value has not been found without it."""

    def __init__(self, text: str, counts: Callable[[], set[int]]) -> None:
        self._text = text.casefold()
        self._counts = counts
        self._roundings: dict[tuple[int, int], set[Decimal]] = {}

    def has_link(self, link: str) -> bool:
        return self._quotes(bare := _bare_link(link)) or bare in self._links

    def has_id(self, token: str) -> bool:
        token = token.casefold()
        if self._quotes(token) or token in self._tokens or re.sub("[-_.,]", "", token) in self._id_parts:
            return True
        prefix, _, digits = token.rpartition("-")
        return prefix.isalpha() and digits in self._tokens  # ORD-1042, from {"order": 1042}

    def has_number(self, written: str) -> bool:
        if self._quotes(written) or written in self._written_numbers:
            return True
        return any(self._bears_out(number) for number in readings(written))

    def has_long_number(self, written: str) -> bool:
        return _without_country_code(written) in self._long_numbers

    def has_scaled(self, number: Decimal, power: int) -> bool:
        """Whether a number rounds to this one times 10 to the `power`, as 1,234,567 does to 1.2 million."""
        places = -int(number.as_tuple().exponent)
        if places > 6:
            return False
        if (places, power) not in self._roundings:
            step = Decimal(1).scaleb(-places)
            rounded = {given.scaleb(-power).quantize(step, context=_EXACT) for given in self._numbers}
            self._roundings[places, power] = rounded
        return number in self._roundings[places, power]

    def _quotes(self, value: str) -> bool:
        """The usual case needs no index: the value stands by itself near the top."""
        start = self._text.find(value, 0, _GLANCE)
        end = start + len(value)
        return start > 0 and self._text[start - 1] in ' \n":$/' and bool(_VALUE_ENDS.match(self._text, end))

    def _bears_out(self, number: Decimal) -> bool:
        found = number in self._numbers or self.has_scaled(number, 0) or self._has_in_another_unit(number)
        return found or number in self._implied

    def _has_in_another_unit(self, number: Decimal) -> bool:
        if number.as_tuple().exponent:
            return any(self.has_scaled(number, power) for power in _UNIT_POWERS)
        # A whole number must be exact, or nearly any would be borne out.
        return any(number.scaleb(power) in self._numbers for power in _UNIT_POWERS)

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
        parts = [re.split("[-_.,]", token) for token in self._tokens]
        runs = {"".join(part[at : at + size]) for part in parts for size in (1, 2, 3) for at in range(len(part))}
        return runs | {"".join(part) for part in parts}

    @cached_property
    def _long_numbers(self) -> set[str]:
        return set(map(_without_country_code, LONG_NUMBER.findall(self._text)))

    @cached_property
    def _written_numbers(self) -> set[str]:
        """In a JSON list or a row of CSV, a comma may just as well separate two."""
        written = set()
        for match in NUMBER.finditer(self._text):
            written.add(match[0])
            if "," in match[0] and (self._text[match.start() - 1] in "[," or not readings(match[0])):
                written.update(match[0].split(","))
        return written

    @cached_property
    def _numbers(self) -> set[Decimal]:
        spaced = {re.sub("[ ']", "", written) for written in SPACED_THOUSANDS.findall(self._text)}
        plain = {number for written in self._written_numbers | spaced for number in readings(written)}
        plain.update(map(Decimal, _TINY.findall(self._text)))
        return plain | {number.scaleb(power) for _, number, power in scaled_numbers(self._text)}

    @cached_property
    def _implied(self) -> set[int | Decimal]:
        """Numbers in words, months, other ways to write a time, the parts of 5.1.2027, and the lengths of lists."""
        implied: set[int | Decimal] = {0, 1, *self._counts(), *numbers_in_words(self._text)}  # "A year" is 1.
        implied.update(int(number[-4:]) for number in self._long_numbers)  # "The card ending in 4242"
        for hour, minutes in set(_TIME.findall(self._text)):
            implied |= {int(hour) - 12, int(hour) + 12, Decimal(f"{hour}.{minutes}")}
        listed = [written for written in self._written_numbers if not readings(written)]
        return implied | {
            int(part) for each in listed for part in re.split("[.,]", each) if len(part) < _LONGEST_NUMBER
        }


def readings(written: str) -> list[Decimal]:
    """1,200 is twelve hundred in English and a little over one in German."""
    found = []
    if len(written) <= _LONGEST_NUMBER:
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
    digits = re.sub(r"\D", "", written)
    return digits[-10:] if len(digits) <= 13 else digits


def _bare_link(link: str) -> str:
    address = unquote(link).casefold().rstrip(".,;:!?*_").partition("#")[0].rstrip("/")
    return address.removeprefix("https://").removeprefix("http://").removeprefix("www.")
