"""Tells a fall in a pass rate from noise, however often it is asked. Pure functions.

The test is a CUSUM in its generalised likelihood ratio form: neither the old rate nor the new one is known, so every
place where the change may have begun is tried, with the rates that fit it best. A series holds, oldest first, one
value for each conversation: the share of its turns that passed.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from math import log
from typing import NamedTuple

RECENT_READ, OLDER_READ = 2000, 1000  # The newest traces are all read, and earlier ones thinned to this many.
FEWEST_BEFORE, FEWEST_AFTER, FEWEST_FAILED = 50, 20, 5
USUAL_MONTH = 30_000
MARGIN = 2.0  # Set by benchmarks/regression_alerts.py.
STEADY_RUN, STEADY_WITHIN = 500, 0.01
_LENGTHS_TRIED = [round(FEWEST_AFTER * 1.2**step) for step in range(30)]


class Split(NamedTuple):
    evidence: float  # The log likelihood ratio of two rates against one. It is negative for a rise.
    position: int  # Of the first value after the change.
    before: float
    after: float


def threshold(series: int, traces_a_month: int) -> float:
    """The evidence that a fall needs. Noise gets more chances with more checks and with more traffic."""
    return log(series * max(traces_a_month, USUAL_MONTH)) + MARGIN


def split_at(values: Sequence[float], position: int) -> Split:
    return _split(len(values), sum(values), len(values) - position, sum(values[position:]))


def find_fall(values: Sequence[float], needed: float) -> Split | None:
    """The likeliest fall, if its evidence is enough."""
    count, passed = len(values), sum(values)
    # A coarse search settles nearly every look. Only one that finds a fall pays for its exact place.
    coarse = _splits(values, passed, _LENGTHS_TRIED[: bisect(_LENGTHS_TRIED, count - FEWEST_BEFORE)], needed)
    if not any(is_fall(split, count, needed) for split in coarse):
        return None
    return max(_splits(values, passed, range(FEWEST_FAILED, count - FEWEST_BEFORE + 1), needed))


def is_fall(split: Split, count: int, needed: float) -> bool:
    after = count - split.position
    enough = split.position >= FEWEST_BEFORE and after >= FEWEST_AFTER
    return split.evidence >= needed and enough and round((1 - split.after) * after) >= FEWEST_FAILED


def has_recovered(since_fall: Sequence[float], before: float, needed: float) -> bool:
    """Whether the rate has clearly risen most of the way back, or has long been where it was."""
    count = len(since_fall)
    if count >= STEADY_RUN and sum(since_fall[-STEADY_RUN:]) / STEADY_RUN >= before - STEADY_WITHIN:
        return True
    lengths = range(FEWEST_AFTER, count - FEWEST_FAILED + 1)
    rise = min(_splits(since_fall, sum(since_fall), lengths, needed), default=None)
    return rise is not None and -rise.evidence >= needed and before - rise.after <= (before - rise.before) / 4


def _splits(values: Sequence[float], passed: float, lengths: Iterable[int], needed: float) -> Iterator[Split]:
    """Before the last so many values, for each of the ascending `lengths` that could have the evidence needed."""
    count, summed, passed_after = len(values), 0, 0.0
    for length in lengths:
        passed_after += sum(values[count - length : count - summed])
        summed = length
        # Pearson's chi-squared is never less than the log likelihood ratio, and takes no logarithm.
        excess = passed_after * count - passed * length
        if excess**2 * count > needed * passed * (count - passed) * length * (count - length):
            yield _split(count, passed, length, passed_after)


def _split(count: int, passed: float, count_after: int, passed_after: float) -> Split:
    position, passed_before = count - count_after, passed - passed_after
    before, after = passed_before / position, passed_after / count_after
    ratio = _fit(passed_before, position) + _fit(passed_after, count_after) - _fit(passed, count)
    return Split(ratio if after < before else -ratio, position, before, after)


def _fit(passed: float, count: int) -> float:
    """The log likelihood of these results, at their own rate."""
    failed = count - passed
    return passed * log(passed / count) + failed * log(failed / count) if passed > 0 and failed > 0 else 0.0
