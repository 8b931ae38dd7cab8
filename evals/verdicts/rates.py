"""A rate with its count and its interval."""

from math import sqrt
from statistics import NormalDist
from typing import Self

import msgspec

Z_95 = NormalDist().inv_cdf(0.975)


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% Wilson interval. `count` may be an effective sample size, and so need not be whole."""
    spread = Z_95**2 / count
    centre = (share + spread / 2) / (1 + spread)
    margin = sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return (0.0 if share == 0 else centre - margin), (1.0 if share == 1 else centre + margin)


class Rate(msgspec.Struct, frozen=True):
    """`passed` of `total`, with a 95% Wilson interval. With a total of 0 there is no rate."""

    passed: int
    total: int
    rate: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, passed: int, total: int) -> Self:
        return cls(passed, total, passed / total, *wilson(passed / total, total)) if total else cls(0, 0)
