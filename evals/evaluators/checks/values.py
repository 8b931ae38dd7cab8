"""The numbers, ids and links that an answer states."""

import re
from collections.abc import Iterator

from evals.evaluators.checks.given import (
    LINK,
    LONG_NUMBER,
    NUMBER,
    SPACED_THOUSANDS,
    TOKEN,
    Given,
    readings,
    scaled_numbers,
)
from evals.evaluators.checks.words import LABELS, any_of

# 30-day, 30-Tage-Frist, 5kg, 14h30, 2027-01-05
_QUANTITY = re.compile(
    r"(?:USD|EUR|GBP|CHF|JPY|INR|Rs)?\d(?:[\d.,x-]|h\d)*+(?:[A-Za-z]{0,3}|(?:[A-Z]?[a-z]++-?)++|T[\d.]+Z?)"
)
_NOT_CLAIMS = re.compile(
    r"^[ \t>#*_-]{0,12}(?:\(\d\d?|\d{1,3})(?:\.\d{1,2})?(?:\.(?!\d)|[)、])"  # The numbering of a list,
    r"|(?<=[:;,.] )\(?\d{1,2}\)(?= )|(?<=[:;] )\d\.(?= )|\d\ufe0f?\u20e3"  # also within a line or as an emoji,
    r"|^#{1,6} \d(?:\.\d){1,2}(?= )|^\| {0,3}\d{1,2} {0,3}(?=\|)"  # and of headings and of a table's rows.
    r"|\[(?:\^|[A-Za-z]{1,10} )?\d{1,2}(?:[,-] ?\d{1,2}){0,9}\]|【\d[^】\n]{0,60}】"  # Citations.
    r"|^[ \t>#*_-]{0,12}[^\W\d]{2,15} \d ?\*{0,2}:(?!\d)"  # "Day 2:" at the start of a line, in any language.
    rf"|\b(?i:{any_of(LABELS)}) \d{{1,2}}\b(?![.,]\d)|(?:第|步骤|ステップ) ?\d{{1,2}}(?=[步:、])"
    r"|\b(?:24/7|2FA|[23]D|(?:SHA|AES)-\d{3})\b"  # Names, and program code.
    r"|```(?:py(?:thon)?|js|javascript|ts|typescript|(?:ba)?sh|sql|java|go|rust|c|cpp|ruby|php|css)\n(?:[^`]|`(?!``))*+",
    re.MULTILINE,
)


def stated_values(answer: str, given: Given) -> Iterator[tuple[str, bool]]:
    """Each link, id and number in the answer, and whether it is borne out."""
    links = LINK.findall(answer) if "://" in answer or "www." in answer else []
    for link in dict.fromkeys(links):
        yield link.rstrip(".,;:!?*_"), given.has_link(link)
    prose = _NOT_CLAIMS.sub(" ", LINK.sub(" ", answer) if links else answer)
    if regrouped := {written for written in LONG_NUMBER.findall(prose) if given.has_long_number(written)}:
        yield from ((written, True) for written in regrouped)
        prose = LONG_NUMBER.sub(lambda match: " " if match[0] in regrouped else match[0], prose)
    prose = SPACED_THOUSANDS.sub(lambda match: _joined_if_known(match[0], given), prose)
    rounded = {written for written, number, power in scaled_numbers(prose) if given.has_scaled(number, power)}
    for token in dict.fromkeys(TOKEN.findall(prose)):
        if _QUANTITY.fullmatch(token):
            yield token, all(written in rounded or _has_quantity(written, given) for written in NUMBER.findall(token))
        elif sum(map(str.isdigit, token)) >= 3:  # With fewer it is a name, such as MP3 or COVID-19.
            yield token, given.has_id(token)


def _has_quantity(written: str, given: Given) -> bool:
    if given.has_number(written):
        return True
    parts = re.split("[.,]", written)  # Of a date or a version.
    return len(parts) > 2 and not readings(written) and all(map(given.has_number, parts))


def _joined_if_known(spaced: str, given: Given) -> str:
    """1 200 may be one number or two."""
    joined = re.sub("[ ']", "", spaced)
    return joined if given.has_number(joined) else spaced
