"""Turns an agent's traces into the series that are tested: one for its pass rate, and one for each check. Pure."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from hashlib import blake2b
from typing import NamedTuple

from decimal_web.clock import DAY

# A series ends once its check, or its set of checks, is absent from so many of the newest traces.
CHECK_GONE_AFTER, SET_GONE_AFTER = 1000, 200


class Check(NamedTuple):
    name: str
    source: str
    evaluator_version: int = 0


PASS_RATE = Check("", "")


class Turn(NamedTuple):
    """One trace, as the machine saw it. A result is None where there is no verdict, or a check did not apply."""

    id: int
    start_us: int
    session_id: str
    version: str
    passed: bool | None
    results: dict[Check, bool | None]


class Point(NamedTuple):
    """One conversation."""

    start_us: int
    version: str
    passed: float


class Series(NamedTuple):
    check: Check
    points: list[Point]


def series_of(turns: Sequence[Turn]) -> dict[str, Series]:
    """By a key that lasts for as long as the series measures the same thing. `turns` are oldest first.

    So that a changed evaluator never looks like a changed agent, a check's series holds only its newest version, and a
    pass rate only traces that were put to the same checks in the same versions.
    """
    by_check: dict[Check, list[tuple[Turn, bool]]] = defaultdict(list)
    by_checks: dict[frozenset[Check], list[tuple[Turn, bool]]] = defaultdict(list)
    for turn in turns:
        for check, passed in turn.results.items():
            if passed is not None:
                by_check[check].append((turn, passed))
        if turn.passed is not None:
            by_checks[frozenset(turn.results)].append((turn, turn.passed))

    running = {check for turn in turns[-CHECK_GONE_AFTER:] for check in turn.results}
    newest = {check[:2]: check for check in sorted(running)}
    series = {_key([check]): Series(check, _conversations(by_check[check])) for check in newest.values()}
    for checks in {frozenset(turn.results) for turn in [t for t in turns if t.passed is not None][-SET_GONE_AFTER:]}:
        series[_key([PASS_RATE, *checks])] = Series(PASS_RATE, _conversations(by_checks[checks]))
    return series


def _key(checks: Sequence[Check]) -> str:
    return blake2b(repr(sorted(map(tuple, checks))).encode(), digest_size=8).hexdigest()


def _conversations(results: Sequence[tuple[Turn, bool]]) -> list[Point]:
    """Turns of one conversation succeed and fail together, so a day of a session counts once, by its share passed."""
    sessions: dict[Hashable, list[tuple[Turn, bool]]] = defaultdict(list)
    for result in results:
        turn = result[0]
        sessions[(turn.session_id, turn.start_us // DAY, turn.version) if turn.session_id else turn.id].append(result)
    return [
        Point(turns[0][0].start_us, turns[0][0].version, sum([passed for _, passed in turns]) / len(turns))
        for turns in sessions.values()
    ]
