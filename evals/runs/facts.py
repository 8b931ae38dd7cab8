"""What a case adds to its run's figures. Cases that went alike have the same facts, so a large run has few to read."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from decimal_web.limits import NAME_LENGTH
from decimal_web.text import shorten
from evals.runs.results import CaseOutcome, CaseResult, Simulation
from evals.verdicts.terms import SCORED, State

OWN = ""  # The source of a case's own expectations and metrics.


class CheckState(NamedTuple):
    name: str
    source: str
    state: str

    @property
    def result(self) -> str:
        return self.state if self.state in SCORED else "unscored"


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    outcome: CaseOutcome  # By its own expectations.
    final: bool = False  # It did not run to its end, so no grade can change its outcome.
    turns: tuple[tuple[str, int], ...] = ()
    failure_kinds: tuple[str, ...] = ()
    groups: tuple[tuple[str, int], ...] = ()  # Each kind of trouble with its turn's index, once.
    checks: tuple[CheckState, ...] = ()
    ending: str = ""
    metric_failure_kinds: tuple[str, ...] = ()
    error_kind: str = ""


@lru_cache(maxsize=2048)
def read_facts(text: str) -> Facts:
    return msgspec.json.decode(text, type=Facts)


@lru_cache(maxsize=2048)
def read_grades(text: str) -> tuple[CheckState, ...]:
    return msgspec.json.decode(text, type=tuple[CheckState, ...])


def facts_of(result: CaseResult) -> Facts:
    simulation = result.simulation or Simulation()
    groups = {(failure.kind, failure.turn_index) for failure in result.failures} | set(_simulation_groups(simulation))
    if result.error_kind:
        groups.add((result.error_kind, -1))
    checks = [(e.event_name, e.passed) for turn in result.turns for e in turn.expectations]
    checks += [(metric.name, metric.passed) for metric in simulation.metrics]
    if simulation.goal_met is not None:
        checks.append(("goal", simulation.goal_met))
    return Facts(
        outcome=result.outcome,
        final=bool(result.error or result.skipped),
        turns=tuple(sorted(Counter(turn.status for turn in result.turns).items())),
        failure_kinds=tuple(failure.kind for failure in result.failures),
        groups=tuple(sorted(groups)),
        checks=_one_state_each(checks),
        ending=simulation.ended_by,
        metric_failure_kinds=tuple(metric.failure_kind for metric in simulation.metrics if not metric.passed),
        error_kind=result.error_kind,
    )


def _simulation_groups(simulation: Simulation) -> Iterator[tuple[str, int]]:
    if simulation.goal_met is False:
        yield "goal_missed", -1
    for metric in simulation.metrics:
        if not metric.passed:
            noes = [verdict for verdict in metric.verdicts if not verdict.passed]
            yield from (("judge_no_verdict" if no.verdict == "none" else "judge_no", no.turn - 1) for no in noes)
            if not noes:
                yield metric.failure_kind, -1


def _one_state_each(checks: Iterable[tuple[str, bool | None]]) -> tuple[CheckState, ...]:
    """A check that a case makes on several turns counts once, by its worst result."""
    results: dict[str, set[bool | None]] = {}
    for name, passed in checks:
        results.setdefault(shorten(name, NAME_LENGTH), set()).add(passed)
    return tuple(
        CheckState(name, OWN, State.FAILED if False in seen else State.ERROR if None in seen else State.PASSED)
        for name, seen in sorted(results.items())
    )
