"""Turns an agent's traces into the series that are tested: one for its pass rate, and one for each check. Pure."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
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
Measure = Check | frozenset[Check]  # One check, or the verdict of a set of them.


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
    passed: float  # The share of its turns.
    turns: int = 1


class Series(NamedTuple):
    check: Check
    points: list[Point]


def series_of(turns: Sequence[Turn]) -> dict[str, Series]:
    """By a key that lasts for as long as the series measures the same thing. `turns` are oldest first.

    So that a changed evaluator never looks like a changed agent, a check's series holds only its newest version, and a
    pass rate only traces that were put to the same checks in the same versions.
    """
    points: dict[Measure, list[Point]] = defaultdict(list)
    for conversation in _conversations(turns):
        first, tallies = conversation[0], _tallies(conversation)
        made = {
            tally: Point(first.start_us, first.version, tally[0] / tally[1], tally[1]) for tally in {*tallies.values()}
        }
        for measure, tally in tallies.items():
            points[measure].append(made[tally])

    running = {check for turn in turns[-CHECK_GONE_AFTER:] for check in turn.results}
    newest = {check[:2]: check for check in sorted(running)}
    series = {_key([check]): Series(check, points[check]) for check in newest.values()}
    for checks in {frozenset(turn.results) for turn in [t for t in turns if t.passed is not None][-SET_GONE_AFTER:]}:
        series[_key([PASS_RATE, *checks])] = Series(PASS_RATE, points[checks])
    return series


def _key(checks: Sequence[Check]) -> str:
    return blake2b(repr(sorted(map(tuple, checks))).encode(), digest_size=8).hexdigest()


def _conversations(turns: Sequence[Turn]) -> Iterable[list[Turn]]:
    """Turns of one conversation succeed and fail together, so a day of a session counts once."""
    sessions: dict[Hashable, list[Turn]] = defaultdict(list)
    for turn in turns:
        sessions[(turn.session_id, turn.start_us // DAY, turn.version) if turn.session_id else turn.id].append(turn)
    return sessions.values()


def _tallies(conversation: list[Turn]) -> dict[Measure, tuple[int, int]]:
    """By each measure, how many of its turns passed and how many had a result."""
    tallies: dict[Measure, tuple[int, int]] = {}
    for turn in conversation:
        results: list[tuple[Measure, bool | None]] = [*turn.results.items(), (frozenset(turn.results), turn.passed)]
        for measure, passed in results:
            if passed is not None:
                so_far = tallies.get(measure, (0, 0))
                tallies[measure] = (so_far[0] + passed, so_far[1] + 1)
    return tallies
