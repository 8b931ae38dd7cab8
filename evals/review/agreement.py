"""A judge measured against people, and its pass rate corrected for its errors. Pure functions."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Self

import msgspec

from evals.verdicts.rates import Rate, wilson

FEWEST_LABELS = 30
FEWEST_OF_EACH = 5  # Labelled pass, and labelled fail: each rate rests on its own.
TRUSTED_FROM = 0.8


class Trust(StrEnum):
    NOT_VALIDATED = "not_validated"
    VALIDATED = "validated"
    UNRELIABLE = "unreliable"
    STALE = "stale"

    @property
    def label(self) -> str:
        return {Trust.NOT_VALIDATED: "not yet validated", Trust.STALE: "stale since an edit"}.get(self, self.value)


class Confusion(msgspec.Struct, frozen=True):
    """How often each answer of the judge met each label. A pass is the positive."""

    true_pass: int = 0
    false_pass: int = 0
    false_fail: int = 0
    true_fail: int = 0

    @classmethod
    def of(cls, answers: Iterable[tuple[bool, bool]] | Mapping[tuple[bool, bool], int]) -> Self:
        """From pairs, or their counts: whether the judge passed a trace, and whether the person did."""
        counts = Counter(answers)
        return cls(counts[True, True], counts[True, False], counts[False, True], counts[False, False])

    @property
    def labels(self) -> int:
        return self.true_pass + self.false_pass + self.false_fail + self.true_fail

    @property
    def agreement(self) -> Rate:
        return Rate.of(self.true_pass + self.true_fail, self.labels)

    @property
    def true_positive_rate(self) -> Rate:
        return Rate.of(self.true_pass, self.true_pass + self.false_fail)

    @property
    def true_negative_rate(self) -> Rate:
        return Rate.of(self.true_fail, self.true_fail + self.false_pass)

    @property
    def kappa(self) -> float | None:
        """Cohen's. None when both always give the same one answer, so that chance explains it all."""
        judged_pass, judged_fail = self.true_pass + self.false_pass, self.true_fail + self.false_fail
        apart_by_chance = judged_pass * self.true_negative_rate.total + judged_fail * self.true_positive_rate.total
        return 1 - self.labels * (self.false_pass + self.false_fail) / apart_by_chance if apart_by_chance else None

    @property
    def trust(self) -> Trust:
        rates = (self.true_positive_rate, self.true_negative_rate)
        known = [rate.passed / rate.total for rate in rates if rate.total >= FEWEST_OF_EACH]
        if self.labels < FEWEST_LABELS:
            return Trust.NOT_VALIDATED
        if min(known) < TRUSTED_FROM:
            return Trust.UNRELIABLE
        return Trust.VALIDATED if len(known) == len(rates) else Trust.NOT_VALIDATED


class Estimate(msgspec.Struct, frozen=True):
    """A rate with its 95% interval."""

    rate: float
    low: float
    high: float


def corrected_rate(sample: Confusion, judge_rate: float) -> Estimate:
    """The share of traces that people would pass, where the judge passed `judge_rate` of them.

    `sample` must be drawn at random from those traces. This is Tenenbein's double-sampling estimator: the labels are
    stratified by the judge's answer. Its interval is Wilson's, at the sample size that would give the same variance.
    """
    strata = [
        (weight, passed, passed + failed)
        for weight, passed, failed in (
            (judge_rate, sample.true_pass, sample.false_pass),
            (1 - judge_rate, sample.false_fail, sample.true_fail),
        )
        if weight
    ]
    if not all(size for _, _, size in strata):  # Nothing is known of one answer, so the labels stand alone.
        strata = [(1, sample.true_positive_rate.total, sample.labels)]
    rate = min(1.0, sum(weight * passed / size for weight, passed, size in strata))
    # Two more labels each way (Agresti and Coull) keep a stratum whose labels all agree from claiming no variance.
    smoothed = [(weight, (passed + 2) / (size + 4), size) for weight, passed, size in strata]
    variance = sum(weight**2 * share * (1 - share) / size for weight, share, size in smoothed)
    centre = (rate + sum(weight * share for weight, share, _ in smoothed)) / 2
    return Estimate(rate, *wilson(rate, max(sample.labels, centre * (1 - centre) / variance)))
