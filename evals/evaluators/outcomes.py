"""What came of giving a trace to an evaluator."""

import msgspec

from evals.verdicts.terms import SCORED, State

CONCLUSIVE = SCORED | {State.NOT_APPLICABLE}


class Exchange(msgspec.Struct):
    """One answered judge call, word for word."""

    model: str
    system: str
    prompt: str
    reply: str
    cut: list[str]  # What the judge saw only part of.
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


class Result(msgspec.Struct, gc=False):
    """A score with its reason, or the cause of having none."""

    state: State
    reason: str
    score: float | None = None
    exchange: Exchange | None = None

    @classmethod
    def graded(cls, score: float, passed: bool, reason: str) -> Result:
        return cls(State.PASSED if passed else State.FAILED, reason, score)

    @property
    def is_conclusive(self) -> bool:
        """The evaluator read the trace, so there is no call to try again."""
        return self.state in CONCLUSIVE


WAITING = Result(State.WAITING, "It is in the queue.")
PAUSED = Result(State.PAUSED, "The evaluator was paused before it read this trace.")
NO_JUDGE = Result(State.NO_JUDGE, "Judging is off. Set DECIMAL_JUDGE_MODEL on the server to turn it on.")
ALLOWANCE_USED = Result(State.ALLOWANCE_USED, "The month's allowance of judge calls was used up.")
