"""Times, numbers, scores and statuses as people and spreadsheets write them. Each raises ValueError with the cause."""

import math
import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Literal

from decimal_web.clock import DAY, SECOND, to_us
from traces.formats.sdk import STATUSES
from traces.formats.values import LATEST_US
from traces.record import Status

DateOrder = Literal["day-first", "month-first"]

PASS_WORDS = {"pass": 1, "passed": 1, "correct": 1, "fail": 0, "failed": 0, "incorrect": 0}
_TRUTH_WORDS = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}
_BLANKS = {"", "-", "–", "—", "n/a", "na", "#n/a", "nan", "none", "null"}
_NO_ERROR = {"0", "0.0", "false", "no", "n", "ok", "no error", "no errors"}
_STATUSES: dict[str, Status] = {
    **STATUSES,
    **dict.fromkeys(("succeeded", "successful", "complete", "done", "finished", "true", "yes"), "success"),
    **dict.fromkeys(("errored", "fail", "failure", "exception", "crashed", "timed out", "false", "no"), "error"),
}
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d+)?") for mark in ",."}
_DURATION = re.compile(r"(.*?\d) ?(ms|msec|milliseconds?|s|secs?|seconds?|min|minutes?)")
_STOPWATCH = re.compile(r"(?:0 days )?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?", re.IGNORECASE)
# A weekday or the time of day may come first.
_NUMERIC_DATE = re.compile(rf"(?:(?:[a-z]+\.?|{_CLOCK.pattern}),? +)*(\d\d?)(\. ?|[/ -])(\d\d?)\2(?:\d{{4}}|\d\d)\b")
_NUMBER = re.compile(r"(?!20\d{10}(?:\d\d)?$)\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")  # But 202701311405 is a date.
_CJK_DATE_MARKS = str.maketrans("年月日", "-- ")
_SPREADSHEET_1970 = 25_569
_LONGEST = 100


def plain(text: str) -> str:
    """Without letter case, full-width forms or a closing full stop."""
    return unicodedata.normalize("NFKC", text[:_LONGEST]).casefold().strip().removesuffix(".")


def is_blank(text: str) -> bool:
    return plain(text) in _BLANKS


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text))


def shows_decimal_comma(text: str) -> bool:
    written = re.sub(r"[^\d.,]", "", plain(text))
    return bool(re.fullmatch(r"[\d.]+,\d+", written)) and not _GROUPED[","].fullmatch(written)


def read_number(text: str, decimal_comma: bool = False) -> float:
    """`decimal_comma` settles only what could be read both ways, such as 1,200."""
    written = re.sub(r"[ '$]|usd|tokens?", "", plain(text))
    grouped_by_dots = _GROUPED["."].fullmatch(written) and (decimal_comma or written.count(".") > 1)
    if grouped_by_dots or shows_decimal_comma(written):
        written = written.replace(".", "").replace(",", ".")
    elif _GROUPED[","].fullmatch(written):
        is_fraction = decimal_comma and written.count(",") == 1 and "." not in written
        written = written.replace(",", "." if is_fraction else "")
    try:
        number = float(written)
    except ValueError:
        number = math.nan
    if not 0 <= number < 1e19:
        raise ValueError("is not a number of 0 or more")
    return number


def read_count(text: str) -> int:
    number = read_number(text, decimal_comma=bool(_GROUPED["."].fullmatch(text)))
    if not number.is_integer():
        raise ValueError("is not a whole number")
    return int(number)


def read_score(text: str) -> float | None:
    """None unless it is a score."""
    written = plain(text)
    if (word := PASS_WORDS.get(written, _TRUTH_WORDS.get(written))) is not None:
        return float(word)
    try:
        number = float(written.removesuffix("%").replace(",", ".")) / (100 if written.endswith("%") else 1)
    except ValueError:
        return None
    return round(number, 12) if 0 <= number <= 1 else None


def read_duration_us(text: str, unit_us: int, decimal_comma: bool) -> int:
    """`unit_us` is for a number that names no unit."""
    if stopwatch := _STOPWATCH.fullmatch(plain(text)):
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in stopwatch.groups())
        return round((hours * 3_600 + minutes * 60 + seconds) * SECOND)
    if with_unit := _DURATION.fullmatch(plain(text)):
        text, unit = with_unit.groups()
        unit_us = SECOND if unit.startswith("s") else 60 * SECOND if unit.startswith("min") else SECOND // 1000
    duration = round(read_number(text, decimal_comma) * unit_us)
    if duration > 365 * DAY:
        raise ValueError("is longer than a year")
    return duration


def read_error(text: str) -> str:
    """Nothing, for the ways of saying that there was none."""
    return "" if plain(text) in _NO_ERROR else text


def read_status(text: str) -> Status:
    written = plain(text)
    if re.fullmatch(r"[2-5][0-9][0-9]", written):  # From HTTP.
        return "success" if written < "400" else "error"
    if written not in _STATUSES:
        raise ValueError("is not success, error, degraded, running or partial")
    return _STATUSES[written]


def possible_orders(text: str) -> set[DateOrder]:
    """The orders in which a date such as 01/02/2027 can be read; none where that makes no difference."""
    date = _NUMERIC_DATE.match(plain(text))
    if not date or int(date[1]) == int(date[3]):
        return set()
    if int(date[1]) > 12 or date[2].startswith("."):
        return {"day-first"}
    return {"month-first"} if int(date[3]) > 12 else {"day-first", "month-first"}


def read_time_us(text: str, order: DateOrder | None = None) -> int:
    """A time with no offset is in UTC."""
    written = unicodedata.normalize("NFKC", text[:_LONGEST]).translate(_CJK_DATE_MARKS)
    try:
        moment = to_us(datetime.fromisoformat(written.upper())) if written[4:5] == "-" or len(written) == 8 else None
    except ValueError:
        moment = None
    if moment is None:
        is_number = _NUMBER.fullmatch(written)
        moment = _from_number(float(written.replace(",", "."))) if is_number else _from_words(written, order)
    if not 0 <= moment < LATEST_US:
        raise ValueError("does not lie between the years 1970 and 2199")
    return moment


def _from_number(number: float) -> int:
    if _SPREADSHEET_1970 <= number < 100_000:
        return round((number - _SPREADSHEET_1970) * 86_400) * SECOND
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= number / per_second < LATEST_US / SECOND:
            return round(number * SECOND / per_second)
    raise ValueError("is not a date")


def _from_words(written: str, order: DateOrder | None) -> int:
    from dateutil import parser

    orders = possible_orders(written)
    if order and orders and order not in orders:
        raise ValueError(f"is not {order}, as the other dates are")
    if len(orders) > 1 and not order:
        raise ValueError("could be day-first or month-first; choose the date order")
    day_first = bool(orders) and (order or min(orders)) == "day-first"
    written = re.sub(r"(?:GMT|UTC)(?=[+-])| \(.*\)$", "", written)  # dateutil would turn GMT+2 round, as POSIX does.
    try:
        # Read against two defaults, to tell a whole date from a part of one.
        moment, other = (
            parser.parse(written, default=datetime(year, month, month, tzinfo=UTC), dayfirst=day_first, tzinfos=_zone)
            for year, month in ((2000, 1), (2004, 3))
        )
        if moment == other:
            return to_us(moment)
    except ValueError, ArithmeticError:
        pass
    raise ValueError("is not a date, such as 2027-01-31 14:05, with an offset such as +01:00 unless it is in UTC")


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if name and offset is None:
        raise ValueError("A zone's abbreviation can stand for several offsets.")
    return timezone(timedelta(seconds=offset or 0))
