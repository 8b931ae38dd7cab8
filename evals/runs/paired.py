"""The statistics of two runs over the same cases."""

from collections.abc import Sequence
from math import exp, fsum, lgamma, log, sqrt
from typing import Literal

import msgspec

from evals.verdicts.rates import Z_95

SIGNIFICANCE = 0.05
FEWEST_FLIPS = 6  # Five cases that all change the same way still have a p-value of 0.0625.

Conclusion = Literal["better", "worse", "no clear difference"]


class PairedTest(msgspec.Struct):
    """`difference` is the candidate's pass rate less the baseline's, over the paired cases, with a 95% interval."""

    conclusion: Conclusion
    paired: int
    improved: int
    regressed: int
    p_value: float
    difference: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def explanation(self) -> str:
        flips = self.improved + self.regressed
        if not self.paired:
            return "No case passed or failed in both runs, so there is nothing to compare."
        counts = f"Of {self.paired:,} paired, {self.improved:,} improved and {self.regressed:,} got worse."
        if flips < FEWEST_FLIPS:
            return f"{counts} That is too few to tell: at least {FEWEST_FLIPS} cases must change, all the same way."
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        if self.conclusion == "no clear difference" and self.p_value < SIGNIFICANCE:
            return f"{counts} But they moved by different amounts, and the pass rate has not clearly changed."
        chance = "is unlikely to be" if self.p_value < SIGNIFICANCE else "could well be"
        return f"{counts} That {chance} chance (exact McNemar test, {p_value})."


def points(difference: float | None) -> str:
    """A difference of two rates, in percentage points and with its sign."""
    return f"{difference * 100:+.1f}" if difference else "0"


def case_difference(baseline: Sequence[bool], candidate: Sequence[bool]) -> float:
    """How far one case's pass rate moved, from -1 to 1, given whether each attempt passed.

    Both sides get the same number of attempts. Otherwise the side with more would fail at least once more often, and
    an unchanged flaky agent would look changed.
    """
    count = min(len(baseline), len(candidate))
    return (sum(candidate[:count]) - sum(baseline[:count])) / count


def mcnemar_p(improved: int, regressed: int) -> float:
    """The exact two-sided test: how likely a split this uneven is, if each flip were the toss of a coin."""
    flips = improved + regressed
    whole = lgamma(flips + 1) - flips * log(2)
    tail = fsum(exp(whole - lgamma(k + 1) - lgamma(flips - k + 1)) for k in range(min(improved, regressed) + 1))
    return min(1.0, 2 * tail)


def mean_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Bonett and Price's 95% interval for paired proportions: Wald's, after adding one flip in each direction."""
    count = len(differences) + 2
    centre = fsum(differences) / count
    variance = (fsum(difference**2 for difference in differences) + 2) / count - centre**2
    margin = Z_95 * sqrt(variance / count)
    return max(-1.0, centre - margin), min(1.0, centre + margin)


def paired_test(differences: Sequence[float]) -> PairedTest:
    """Takes one difference for each case, however often it was repeated."""
    improved = sum(difference > 0 for difference in differences)
    regressed = sum(difference < 0 for difference in differences)
    test = PairedTest("no clear difference", len(differences), improved, regressed, mcnemar_p(improved, regressed))
    if not differences:
        return test
    low, high = mean_interval(differences)
    if test.p_value < SIGNIFICANCE and improved > regressed and low > 0:
        test.conclusion = "better"
    elif test.p_value < SIGNIFICANCE and regressed > improved and high < 0:
        test.conclusion = "worse"
    else:  # The interval is approximate, and must not claim what the exact test denies.
        low, high = min(low, 0.0), max(high, 0.0)
    test.difference, test.low, test.high = fsum(differences) / len(differences), low, high
    return test
