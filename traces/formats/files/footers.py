"""Tells totals, and the notes below a table, from its rows. Either could be a row after all, so each is reported."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from decimal_web.text import shorten
from traces.formats.files.delimited import Record

_MOST_LINES = 10
_LONGEST_LINE = 300
_SUM = r"(?:grand |sub)?(?:totals?|sum|average|mean|count|gesamt|summe|totale|totaal|итого|合计|合計)"
_THINGS = r"(?:rows?|records?|traces?|results?|items?|entries)"
_FIGURES = r"[\d\s.,%+$€£-]*"
_TOTALS = re.compile(rf"{_SUM}(?: {_THINGS})?:?{_FIGURES}{_THINGS}?", re.IGNORECASE)
_NOTE = re.compile(
    r"[#*(\[ -]*(?:"
    r"(?:report |data |file )?(?:exported|generated|created|printed|downloaded|last updated)"
    r"(?::| (?:on|at|by|from|with)\b| \d)[^?]{0,80}"
    rf"|\d[\d.,]* {_THINGS}(?: \w+)?|page \d+(?: of |/)\d+|end of (?:report|file|data|export)|confidential|©.*"
    r")[.*)\] -]*",
    re.IGNORECASE,
)


def with_footers_marked(records: Iterable[Record], columns: int) -> Iterator[Record]:
    """Gives them a problem. A record with no cells is a gap, and is left out."""
    above = _RowsAbove(columns)
    held: deque[Record] = deque()  # These are a footer only if no row follows.
    for record in records:
        texts = [text for text in record.cells if text]
        if not texts and not record.problem:
            above.gap_follows = True
            continue
        said = " ".join(texts) if sum(map(len, texts)) <= _LONGEST_LINE else ""
        is_total = bool(_TOTALS.fullmatch(said))
        if is_total and len(texts) < columns:
            record = record._replace(problem="It is a row of totals.")
        is_note = len(texts) <= 3 and _NOTE.fullmatch(said)
        if is_total or is_note or (len(texts) == 1 and above.set_apart(record, said)):
            held.append(record)
            if len(held) > _MOST_LINES:
                yield held.popleft()
        else:
            yield from held
            held.clear()
            above.add(len(texts))
            yield record
    for record in held:
        shown = shorten(" ".join(filter(None, record.cells)), 60)
        problem = f"“{shown}” looks like a footer. Delete it, or if it is a row, move it further up."
        yield record._replace(problem=record.problem or problem)


class _RowsAbove:
    def __init__(self, columns: int) -> None:
        self.gap_follows = False
        self._columns = columns
        self._has_gaps = False
        self._fewest_filled = 0

    def add(self, filled: int) -> None:
        self._has_gaps |= self.gap_follows and self._fewest_filled > 0
        self.gap_follows = False
        self._fewest_filled = min(self._fewest_filled or filled, filled or self._fewest_filled)

    def set_apart(self, lone: Record, said: str) -> bool:
        """Whether a line with one cell filled is unlike them, and more so than a question that got no answer."""
        if self._columns < 2 or not self._fewest_filled or not said or said.endswith(("?", "？")):
            return False
        has_no_separator = len(lone.cells) == 1 and self._fewest_filled > 1
        return (self.gap_follows and not self._has_gaps) or has_no_separator or self._fewest_filled > 2
