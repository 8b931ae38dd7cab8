"""Works out traces' compatibility scores and training verdicts, against their agent's present target."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from decimal_web import storage
from evals.compatibility.models import Override, Target
from evals.compatibility.parts import Comparison, PartScore, Setup
from evals.compatibility.targets import target_of, target_version
from evals.verdicts import rules
from evals.verdicts.models import Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import COMPAT_ENGINE, PASS_MARK, State
from evals.verdicts.writer import changing
from traces import record
from traces.agents.components import merged
from traces.agents.models import Agent, Manifest, Version
from traces.bodies import read_records
from traces.models import Trace
from traces.record import OPEN_STATUSES

TRACES_A_TURN = 250
_PASSED, _FAILED = State.PASSED.value, State.FAILED.value

SetupKey = tuple[str, str]  # A trace's manifest and version.


class Facts(NamedTuple):
    """The columns of a trace's row that say how to score it."""

    id: int
    uid: str
    status: str
    manifest_uid: str
    version: str
    training_override: str


class Scorer:
    """For one agent's traces. Make one for each step of a job: it holds the target as it was when it was made."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._target = agent, target_of(agent)
        self.version = target_version(self._target)
        self._comparisons: dict[SetupKey, Comparison | None] = {}

    def rescore(self, trace_ids: Collection[int]) -> None:
        """Save the traces' scores and verdicts, in short turns. One with no manifest and no override is left alone."""
        if self._target.scored_id and self._target.scored_id != (self.version and self.version.id):
            with transaction.atomic():  # From here on, the traces are no longer all scored against that one.
                Target.objects.filter(agent=self._agent).update(scored=None, finished_at=None)
        workspace_id = self._agent.workspace_id
        for chunk in storage.in_chunks(trace_ids, TRACES_A_TURN):
            rows = [Facts(*row) for row in storage.select_in(Trace, Facts._fields, workspace_id, "id", chunk)]
            scoring = self._scoring_of(rows)
            parts = {trace_id: scoring[trace_id](trace) for trace_id, trace in read_records(scoring)}
            overridden = {row.id for row in rows if row.training_override} | self._overrides_of(chunk).keys()
            with changing(workspace_id, overridden | parts.keys()) as changes:
                overrides = self._overrides_of(chunk)  # Again, now that nobody else can set one.
                for card in changes:
                    if card.trace.agent_id == self._agent.id:  # Late spans can move a trace to another agent.
                        _replace_scores(card, parts.get(card.trace.id, []))
                        card.trace.training_override = overrides.get(card.trace.id, "")
                        card.save_training_verdict()

    def present_verdicts(self, cards: list[Scorecard], records: Mapping[int, record.Trace]) -> list[str]:
        """The training verdict that each trace would have if it were scored now. Nothing is saved."""
        scoring, overrides = self._scoring_of([card.trace for card in cards]), self._overrides_of(records)
        parts = {trace_id: score(records[trace_id]) for trace_id, score in scoring.items()}
        return [overrides.get(card.trace.id) or _verdict_with(card, parts.get(card.trace.id, [])) for card in cards]

    def _overrides_of(self, trace_ids: Collection[int]) -> dict[int, str]:
        """Those that hold for the target."""
        version_id = self.version.id if self.version else None
        overrides = storage.load(Override, "trace_id", trace_ids)
        return {override.trace_id: override.verdict for override in overrides if override.version_id == version_id}

    def _scoring_of(self, rows: Sequence[Facts | Trace]) -> dict[int, Callable[[record.Trace], list[PartScore]]]:
        """What scores each trace's record. A trace that is open, or has no manifest of its agent's, has nothing."""
        settled = [row for row in rows if row.manifest_uid and row.status not in OPEN_STATUSES]
        self._compare({(row.manifest_uid, row.version) for row in settled} - self._comparisons.keys())
        held = [(row, found) for row in settled if (found := self._comparisons[row.manifest_uid, row.version])]
        children = self._child_agents([row.uid for row, comparison in held if comparison.subagents])
        return {row.id: partial(comparison.scores, child_agents=children.get(row.uid, ())) for row, comparison in held}

    def _compare(self, keys: set[SetupKey]) -> None:
        """All at once, because a tracer whose prompt varies gives each trace a manifest of its own."""
        self._comparisons |= dict.fromkeys(keys)
        if not (keys and self.version):
            return
        agent, target = self._agent, _setup_of(self.version)
        owned = Q(agent=agent, workspace_id=agent.workspace_id)
        uids, names = zip(*keys, strict=True)
        manifests = {m.uid: m for m in Manifest.objects.filter(owned, uid__in=uids).prefetch_related("version")}
        carried = {v.name: v for v in Version.objects.filter(owned, name__in=names, kind=Version.Kind.MANIFEST)}
        for uid, name in keys:
            if manifest := manifests.get(uid):
                # A partial manifest can move to a later version, so the version that the trace carries comes first.
                old = _setup_of(carried.get(name) or manifest.version)
                if not old.is_full_set:
                    old = old._replace(components=merged(old.components, manifest.components))
                self._comparisons[uid, name] = Comparison(old, target)

    def _child_agents(self, uids: list[str]) -> dict[str, set[str]]:
        names = defaultdict(set)
        if uids:
            children = Trace.objects.filter(workspace_id=self._agent.workspace_id, parent_uid__in=uids)
            for parent_uid, name in children.exclude(parent_uid="").values_list("parent_uid", "agent__name"):
                names[parent_uid].add(name)
        return names


def _setup_of(version: Version) -> Setup:
    return Setup(version.name, version.components, version.is_closed_world)


def _verdict_with(card: Scorecard, parts: list[PartScore]) -> str:
    from_elsewhere = [s.score for s in card.scores.values() if not s.area and s.source != COMPAT_ENGINE]
    values = [value for value in from_elsewhere if value is not None] + [part.score for part in parts]
    return rules.training_verdict(values, card.quality_avg, card.trace.label)[0]


def _replace_scores(card: Scorecard, parts: list[PartScore]) -> None:
    stale = {name: score for (name, source), score in card.scores.items() if source == COMPAT_ENGINE}
    for name, value, reason in parts:
        old = stale.pop(name, None)
        if old is None or (old.score, old.reason) != (value, reason):
            state = _PASSED if value >= PASS_MARK else _FAILED
            card.put(storage.new(Score, name=name, source=COMPAT_ENGINE, state=state, score=value, reason=reason))
    for name in stale:
        card.remove(name, COMPAT_ENGINE)
