"""What an agent's target means for its production traces, and which parts are to blame. It reads only rollups."""

import msgspec

from evals.compatibility.models import Target
from evals.compatibility.parts import failing_score
from evals.compatibility.targets import is_up_to_date, target_version
from evals.verdicts import figures, rules
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import CheckRollup, TraceRollup
from evals.verdicts.terms import COMPAT_ENGINE, State, TrainingVerdict
from traces.agents.models import Agent, Version


class VerdictShare(msgspec.Struct):
    verdict: str
    traces: int
    url: str


class BlamedPart(VerdictShare):
    """A part whose change moves `traces` to `verdict`, or further where another change is worse."""

    part: str
    change: str


class Impact(msgspec.Struct):
    traces: int
    with_verdict: int
    url: str
    verdicts: list[VerdictShare]
    blamed: list[BlamedPart]


def production_scope(agent: Agent) -> TraceFilter:
    return TraceFilter(agent_name=agent.name, kind="production")


def impact_of_target(target: Target) -> Impact | None:
    """None until every trace has been held against it: figures that mix two targets would mislead."""
    version = target_version(target)
    return impact_of(target.agent, version) if version and is_up_to_date(target) else None


def impact_of(agent: Agent, target: Version) -> Impact:
    scope, names = production_scope(agent), list(map(str, TrainingVerdict))
    sums = figures.totals(figures.rollups_in(TraceRollup, agent.workspace_id, scope), ["traces", *names])
    verdicts = [VerdictShare(name, sums[name], scope.but(compat_status=name).url) for name in names]
    checks = figures.rollups_in(CheckRollup, agent.workspace_id, scope).filter(source=COMPAT_ENGINE, failed__gt=0)
    blamed = [
        _blame(scope, target, row["name"], row["failed"]) for row in figures.totals_by(checks, ["name"], ["failed"])
    ]
    blamed.sort(key=lambda part: (-names.index(part.verdict), -part.traces, part.part))
    return Impact(sums["traces"], sum(share.traces for share in verdicts), scope.url, verdicts, blamed)


def _blame(scope: TraceFilter, target: Version, part: str, traces: int) -> BlamedPart:
    kind, _, name = part.partition(":")
    is_gone = (kind, name) not in target.components
    verdict = rules.training_verdict([failing_score(kind, is_gone=is_gone)], None, "")[0]
    change = "schema changed" if verdict is TrainingVerdict.REPAIR else "removed" if is_gone else "major change"
    url = scope.but(check=part, source=COMPAT_ENGINE, result=State.FAILED).url
    return BlamedPart(str(verdict), traces, url, part, change)
