"""What a free check is: a small typed object whose fields are its settings, with one method."""

from typing import Any, ClassVar, Self

import msgspec

from evals.verdicts.terms import Area
from traces.record import Trace


class Graded(msgspec.Struct, frozen=True):
    score: float  # From 0 to 1, and 1 is good.
    passed: bool
    reason: str

    @classmethod
    def from_bool(cls, passed: bool, reason: str) -> Self:
        return cls(float(passed), passed, reason)


class NotApplicable(msgspec.Struct, frozen=True):
    reason: str


Outcome = Graded | NotApplicable
CHECKS: dict[str, type[Check]] = {}


class Check(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A subclass's docstring describes it to users. `__post_init__` may refuse its settings with a ValueError."""

    template: ClassVar[str]
    area: ClassVar[Area]
    title: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        CHECKS[cls.template] = cls

    def evaluate(self, trace: Trace) -> Outcome:
        raise NotImplementedError
