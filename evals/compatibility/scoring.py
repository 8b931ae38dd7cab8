"""Writes traces' compatibility scores and training verdicts, against their agent's present target."""

from collections import defaultdict
from collections.abc import Collection

from django.db import transaction

from decimal_web import storage
from evals.compatibility.models import Override, Target
from evals.compatibility.parts import Comparison, PartScore, Setup
from evals.compatibility.targets import target_of, target_version
from evals.verdicts.models import Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import COMPAT_ENGINE, PASS_MARK, State
from evals.verdicts.writer import changing
from traces.agents.components import merged
from traces.agents.models import Agent, Version
from traces.bodies import read_records
from traces.models import Trace
from traces.record import OPEN_STATUSES

TRACES_A_TURN = 125
_PASSED, _FAILED = State.PASSED.value, State.FAILED.value


class Scorer:
    """Make one for each step of a job: it holds the target as it was when it was made."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        target = target_of(agent)
        self.version = target_version(target)
        self._comparisons: dict[tuple[str, str], Comparison | None] = {}
        if target.scored_id and target.scored_id != (self.version and self.version.id):
            with transaction.atomic():  # From here on, the traces are no longer all scored against that one.
                Target.objects.filter(agent=agent).update(scored=None, finished_at=None)

    def update(self, trace_ids: Collection[int], *, every_verdict: bool = True) -> None:
        """Bring these traces' scores, overrides and saved training verdicts up to date, in short turns.

        Without `every_verdict`, a trace that has no manifest of its agent's is left without a saved verdict.
        """
        for chunk in storage.in_chunks(trace_ids, TRACES_A_TURN):
            scores = self._scores_of(chunk)
            # Overrides are few, and Django takes longer to prepare a list of ids than the database to scan a range.
            overrides = Override.objects.filter(trace_id__gte=min(chunk), trace_id__lte=max(chunk))
            if not every_verdict:
                chunk = list({*scores, *set(chunk).intersection(overrides.values_list("trace_id", flat=True))})
            with changing(self._agent.workspace_id, chunk) as changes:
                holding = dict(overrides.filter(version=self.version).values_list("trace_id", "verdict"))
                for card in changes:
                    if card.trace.agent_id == self._agent.id:
                        _replace_scores(card, scores.get(card.trace.id, []))
                        card.trace.training_override = holding.get(card.trace.id, "")
                        card.save_training_verdict()

    def _scores_of(self, trace_ids: list[int]) -> dict[int, list[PartScore]]:
        columns = ("id", "agent_id", "status", "uid", "manifest_uid", "version")
        rows = Trace.objects.filter(id__in=trace_ids).values_list(*columns) if self.version else ()
        held = {
            trace_id: (uid, comparison)
            for trace_id, agent_id, status, uid, manifest_uid, version in rows
            if agent_id == self._agent.id and status not in OPEN_STATUSES
            if manifest_uid and (comparison := self._comparison(manifest_uid, version))
        }
        children = self._child_agents([uid for uid, comparison in held.values() if comparison.subagents])
        return {key: held[key][1].scores(trace, children.get(trace.id, ())) for key, trace in read_records(held)}

    def _comparison(self, manifest_uid: str, version_name: str) -> Comparison | None:
        key = (manifest_uid, version_name)
        if key not in self._comparisons:
            old = self._setup_run_on(*key)
            self._comparisons[key] = Comparison(old, _setup_of(self.version)) if old and self.version else None
        return self._comparisons[key]

    def _setup_run_on(self, manifest_uid: str, version_name: str) -> Setup | None:
        """A partial manifest can move to a later version, so the version that the trace carries comes first."""
        agent = self._agent
        manifest = agent.manifests.filter(workspace_id=agent.workspace_id, uid=manifest_uid).first()
        if manifest is None:
            return None
        carried = agent.versions.filter(workspace_id=agent.workspace_id, name=version_name, kind=Version.Kind.MANIFEST)
        old = _setup_of(carried.first() or manifest.version)
        return old if old.is_full_set else old._replace(components=merged(old.components, manifest.components))

    def _child_agents(self, uids: list[str]) -> dict[str, set[str]]:
        children = Trace.objects.filter(workspace_id=self._agent.workspace_id, parent_uid__in=uids).exclude(
            parent_uid=""
        )
        names = defaultdict(set)
        for parent_uid, name in children.values_list("parent_uid", "agent__name"):
            names[parent_uid].add(name)
        return names


def _setup_of(version: Version) -> Setup:
    return Setup(version.name, version.components, version.is_closed_world)


def _replace_scores(card: Scorecard, parts: list[PartScore]) -> None:
    stale = {name: score for (name, source), score in card.scores.items() if source == COMPAT_ENGINE}
    for name, value, reason in parts:
        old = stale.pop(name, None)
        if old is None or (old.score, old.reason) != (value, reason):
            state = _PASSED if value >= PASS_MARK else _FAILED
            card.put(storage.new(Score, name=name, source=COMPAT_ENGINE, state=state, score=value, reason=reason))
    for name in stale:
        card.remove(name, COMPAT_ENGINE)
