"""The one result model: what became of one attempt at a case, whatever ran it."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any, Literal

import msgspec

from evals.runs.kinds import is_setup_failure
from evals.verdicts.terms import State

TurnStatus = Literal["passed", "failed", "not_run"]
# Causes of having no score that mean a broken setup. The others (paused, sampled out) are somebody's choice.
BROKEN_STATES = frozenset({State.ERROR, State.NO_JUDGE, State.ALLOWANCE_USED})


class CaseOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    ERRORED = "errored"


class CaseFailure(msgspec.Struct):
    """An index of -1 means no particular turn or expectation."""

    kind: str
    reason: str = ""
    turn_index: int = -1
    expectation_index: int = -1
    event_name: str = ""


class ExpectationResult(msgspec.Struct):
    event_name: str
    passed: bool | None  # None when it could not be checked, or has not been yet.
    matched: str = ""
    expected: str = ""
    expectation_index: int = 0


class UsedTool(msgspec.Struct):
    name: str
    args: Any = None
    result: Any = None
    id: str = ""


class TurnResult(msgspec.Struct):
    turn_index: int
    status: TurnStatus
    input: str = ""
    output: str = ""
    tool_calls: list[UsedTool] = []
    expectations: list[ExpectationResult] = []
    duration_ms: int = 0


class TurnVerdict(msgspec.Struct):
    """`turn` counts the agent's messages from 1. A verdict of `none` counts as a no, and is the judge's fault."""

    turn: int
    verdict: str
    passed: bool
    reason: str = ""
    text: str = ""


class SimulationMetric(msgspec.Struct):
    name: str
    passed: bool
    criterion: str = ""
    score: float | None = None
    min_score: float | None = None
    value: float | None = None
    reason: str = ""
    failure_kind: str = ""
    verdicts: list[TurnVerdict] = []


class Utterance(msgspec.Struct):
    role: str  # user, assistant or tool_call
    text: str = ""
    tool: UsedTool | None = None


class Simulation(msgspec.Struct):
    goal: str = ""
    goal_met: bool | None = None  # None when the simulation did not get as far as a verdict.
    reason: str = ""
    confidence: float | None = None
    ended_by: str = ""
    caller_opinion: str = ""
    metrics: list[SimulationMetric] = []
    conversation: list[Utterance] = []


class CaseResult(msgspec.Struct):
    """A case is its `entry` (the bot that Pipecat ran it on, if any) and its `name`. `attempt` counts its repeats.

    `outcome` rests on the case's own expectations alone, before the grades of its trace.
    """

    name: str
    outcome: CaseOutcome
    entry: str = ""
    attempt: int = 1
    error: str = ""
    error_kind: str = ""
    skipped: str = ""
    turns: list[TurnResult] = []
    failures: list[CaseFailure] = []
    simulation: Simulation | None = None
    duration_ms: int | None = None
    events: list[Any] = []
    debug_log: list[str] = []
    metrics_reported: list[Any] = []
    artifacts: dict[str, Any] = {}  # Paths on the machine that ran it: only ever shown.

    @property
    def reason(self) -> str:
        """Why it did not pass."""
        if self.error or self.skipped:
            return self.error or self.skipped
        if self.failures:
            return min(self.failures, key=lambda failure: is_setup_failure(failure.kind)).reason
        if self.simulation is None:
            return ""
        if not self.simulation.goal_met:
            return f"The goal was not met: {self.simulation.reason}"
        return next((f"{metric.name}: {metric.reason}" for metric in self.simulation.metrics if not metric.passed), "")

    @property
    def answer(self) -> str:
        """What the agent said where it first failed, or else last."""
        if self.simulation:
            return next((said.text for said in self.simulation.conversation[::-1] if said.role == "assistant"), "")
        ran = [turn for turn in self.turns if turn.status != "not_run"]
        return next((turn.output for turn in ran if turn.status == "failed"), ran[-1].output if ran else "")


def outcome_of_failures(failures: Collection[CaseFailure]) -> CaseOutcome:
    """For a case that did not pass: it is errored when only the setup failed."""
    only_setup = bool(failures) and all(is_setup_failure(failure.kind) for failure in failures)
    return CaseOutcome.ERRORED if only_setup else CaseOutcome.FAILED


def outcome_with_grades(own: CaseOutcome, grades: Collection[str]) -> CaseOutcome:
    """A case passes only if every expectation and grade passed. With none of either, it is skipped."""
    if own is CaseOutcome.FAILED or State.FAILED in grades:
        return CaseOutcome.FAILED
    if own is CaseOutcome.ERRORED or not BROKEN_STATES.isdisjoint(grades):
        return CaseOutcome.ERRORED
    return CaseOutcome.PASSED if State.PASSED in grades else own
