"""The numbers, ids and links that an answer states, and whether other text bears them out."""

import re
from collections.abc import Callable, Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cached_property

_LINK = re.compile(r"(?:https?://|www\.)[^\s<>\"'`\\()\[\]{}|，。、）]+", re.IGNORECASE)
# A whole word that holds a digit, with its inner dashes, dots and commas.
_TOKEN = re.compile(r"(?<![\w-])(?=[A-Za-z_-]{0,40}\d)\w++(?:(?:-|(?<=\d)[.,](?=\d))\w++)*+", re.ASCII)
_NUMBER = re.compile(r"\d++(?:[.,]\d++)*+", re.ASCII)
_QUANTITY = re.compile(r"(?:USD|EUR|GBP)?\d[\d.,x-]*+(?:[A-Za-z]{0,3}|[a-z-]+|T[\d.]+Z?)")  # 30-day, 5kg, 2027-01-05
_NOT_CLAIMS = re.compile(
    r"^[ \t>#*_-]{0,12}\d{1,3}(?:\.\d{1,2})?[.)](?=[\s*])"  # List numbering,
    r"|(?<=[:;,.] )\(?\d{1,2}\)(?= )|(?<=[:;] )\d\.(?= )"  # also within a line.
    r"|\[\^?\d{1,2}(?:, ?\d{1,2}){0,9}\]"  # Citations.
    r"|\b(?:[Ss]tep|[Oo]ption|[Ss]ource) \d{1,2}\b|\b24/7\b",
    re.MULTILINE,
)
_GROUPED = {mark: re.compile(rf"\d{{1,3}}(?:[{mark}]\d{{2,3}})*[{mark}]\d{{3}}") for mark in ",."}
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:[ \xa0\u202f']\d{3}){1,5}(?:[.,]\d{1,6})?(?!\d)", re.ASCII)
_HOUR = re.compile(r"(\d\d?)(?::\d\d| ?pm)")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_WORDS = {
    **{word: n for n, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())},  # noqa: SIM905
    "fourteen": 14,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "sixty": 60,
    "ninety": 90,
    "hundred": 100,
    **{month: number for number, month in enumerate(_MONTHS, 1)},
}
_WORD = re.compile(rf"\b({'|'.join(_WORDS)})(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\b")
_VALUE_ENDS = re.compile(r"[\s\"}\]]|[.,](?![\w/])|\Z")
_GLANCE = 20_000
_LONGEST_NUMBER = 40
_EXACT = Context(prec=2 * _LONGEST_NUMBER, rounding=ROUND_HALF_UP)
_SCALES = (2, -2, -3, -6, -9)  # 0.15 is 15%, 4999 cents are 49.99, and 1,200,000 is 1.2 million.


class Given:
    """Text that the agent was given. Each index is built only once a value has not been found without it."""

    def __init__(self, text: str, counts: Callable[[], set[int]]) -> None:
        self._text = text.casefold()
        self._counts = counts
        self._roundings: dict[int, set[Decimal]] = {}

    def has_link(self, link: str) -> bool:
        return self._quotes(bare := _bare_link(link)) or bare in self._links

    def has_id(self, token: str) -> bool:
        token = token.casefold()
        if self._quotes(token) or token in self._tokens or _compact(token) in self._id_parts:
            return True
        prefix, _, digits = token.rpartition("-")
        return prefix.isalpha() and digits in self._tokens  # ORD-1042, from {"order": 1042}

    def has_number(self, written: str) -> bool:
        if self._quotes(written) or written in self._written_numbers:
            return True
        return any(self._bears_out(number) for number in _readings(written))

    def _quotes(self, value: str) -> bool:
        """The usual case needs no index: the value stands by itself near the top."""
        start = self._text.find(value, 0, _GLANCE)
        end = start + len(value)
        return start > 0 and self._text[start - 1] in ' \n":$/' and bool(_VALUE_ENDS.match(self._text, end))

    def _bears_out(self, number: Decimal) -> bool:
        if number in self._numbers or number in self._implied:
            return True
        places = -int(number.as_tuple().exponent)
        if places > 6:
            return False
        if places not in self._roundings:
            step = Decimal(1).scaleb(-places)
            scaled = {given.scaleb(scale) for given in self._numbers for scale in _SCALES}
            # A whole number is rounded only from itself, or nearly any would be borne out.
            exact = {value for value in scaled if value == value.quantize(step, context=_EXACT)}
            rounded = self._numbers | scaled if places else self._numbers
            self._roundings[places] = exact | {value.quantize(step, context=_EXACT) for value in rounded}
        return number in self._roundings[places]

    @cached_property
    def _links(self) -> set[str]:
        links = {_bare_link(link) for link in _LINK.findall(self._text)}
        return (
            links | {link.partition("?")[0].rstrip("/") for link in links} | {link.partition("/")[0] for link in links}
        )

    @cached_property
    def _tokens(self) -> set[str]:
        return set(_TOKEN.findall(self._text))

    @cached_property
    def _id_parts(self) -> set[str]:
        parts = [re.split("[-_.,]", token) for token in self._tokens]
        runs = {"".join(part[at : at + size]) for part in parts for size in (1, 2, 3) for at in range(len(part))}
        return runs | {"".join(part) for part in parts}

    @cached_property
    def _written_numbers(self) -> set[str]:
        return set(_NUMBER.findall(self._text))

    @cached_property
    def _numbers(self) -> set[Decimal]:
        spaced = {re.sub(r"[^\d.,]", "", written) for written in _SPACED_THOUSANDS.findall(self._text)}
        return {number for written in self._written_numbers | spaced for number in _readings(written)}

    @cached_property
    def _implied(self) -> set[int]:
        """Numbers in words, months, hours on the other clock, the parts of 5.1.2027, and the lengths of lists."""
        hours = {int(hour) + shift for hour in _HOUR.findall(self._text) for shift in (-12, 12)}
        listed = [written for written in self._written_numbers if not _readings(written)]
        parts = {int(part) for written in listed for part in re.split("[.,]", written) if len(part) < _LONGEST_NUMBER}
        return {0} | hours | parts | {_WORDS[word] for word in _WORD.findall(self._text)} | self._counts()


def stated_values(answer: str, given: Given) -> Iterator[tuple[str, bool]]:
    """Each link, id and number in the answer, and whether it is borne out."""
    links = _LINK.findall(answer) if "://" in answer or "www." in answer else []
    for link in dict.fromkeys(links):
        yield link.rstrip(".,;:!?*_"), given.has_link(link)
    prose = _NOT_CLAIMS.sub(" ", _LINK.sub(" ", answer) if links else answer)
    prose = _SPACED_THOUSANDS.sub(lambda match: _joined_if_known(match[0], given), prose)
    for token in dict.fromkeys(_TOKEN.findall(prose)):
        if _QUANTITY.fullmatch(token):
            yield token, all(_has_quantity(written, given) for written in _NUMBER.findall(token))
        elif sum(map(str.isdigit, token)) >= 3:  # With fewer it is a name, such as MP3 or COVID-19.
            yield token, given.has_id(token)


def _has_quantity(written: str, given: Given) -> bool:
    if given.has_number(written):
        return True
    parts = re.split("[.,]", written)  # Of a date or a version.
    return len(parts) > 2 and not _readings(written) and all(map(given.has_number, parts))


def _joined_if_known(spaced: str, given: Given) -> str:
    """1 200 may be one number or two."""
    joined = re.sub(r"[^\d.,]", "", spaced)
    return joined if given.has_number(joined) else spaced


def _readings(written: str) -> list[Decimal]:
    """1,200 is twelve hundred in English and a little over one in German."""
    readings = []
    if len(written) <= _LONGEST_NUMBER:
        for group, point in (",.", ".,"):
            whole, _, fraction = written.partition(point)
            if (whole.isdigit() or _GROUPED[group].fullmatch(whole)) and (fraction.isdigit() or not fraction):
                readings.append(Decimal(f"{whole.replace(group, '')}.{fraction}"))
    # Where both fit, a comma before three digits separates thousands.
    return readings[:1] if "." not in written else readings


def _bare_link(link: str) -> str:
    address = link.casefold().rstrip(".,;:!?*_").partition("#")[0].rstrip("/")
    return address.removeprefix("https://").removeprefix("http://").removeprefix("www.")


def _compact(token: str) -> str:
    return re.sub("[-_.,]", "", token)
