"""Types for the options of `run` and `gate`."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from fractions import Fraction


def between[N: (int, float)](least: N, most: N) -> Callable[[str], N]:
    def number(text: str) -> N:
        value = type(least)(text)
        if not least <= value <= most:
            raise ArgumentTypeError(f"it must be from {least:g} to {most:,g}")
        return value

    return number


def share(text: str) -> Fraction:
    """Exact, so that 9 of 10 meets 0.9."""
    value = Fraction(str(float(text.removesuffix("%")))) / (100 if text.endswith("%") else 1)
    if not 0 <= value <= 1:
        raise ArgumentTypeError("give a share such as 0.9, or a percentage such as 90%")
    return value
