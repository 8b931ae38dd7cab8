"""Keeps a copy of a judge's rollups as they were when random traces were drawn.

The rollups know when a trace began, but not whether it had been scored by then. The copy says so without reading one.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet, Sum, Value

from decimal_web import storage
from decimal_web.clock import HOUR, now_us
from evals.evaluators.models import Evaluator
from evals.review.models import Frame, FrameRollup, Handout, Label
from evals.review.sampling import judged_ids, judged_rate, judged_rollups
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import ROLLUP_KEY, CheckRollup, TraceRollup
from evals.verdicts.rates import Rate
from evals.verdicts.terms import LLM_JUDGE

# A frame serves further draws for this long, unless the number of scored traces moves by more than this share.
SERVES_FOR, MOST_DRIFT = HOUR, 0.02
SPARED = 3
_RESULTS = ("passed", "failed")
_SEEN = (*_RESULTS, "not_applicable", "filtered_out", "sampled_out")


def frame_for(judge: Evaluator, agent_name: str | None, *, exact: bool = False) -> Frame | None:
    """The frame to draw from now. None while the judge has scored nothing there."""
    scored = judged_rate(judge, TraceFilter(agent_name=agent_name)).total
    if not scored:
        return None
    if frame := Frame.objects.filter(judge=judge, judge_version=judge.version).order_by("id").last():
        agent_id = figures.agent_id_of(judge.workspace_id, agent_name) if agent_name else None
        drift = abs(scored - frame.scored_of(agent_id))
        if not exact and drift <= MOST_DRIFT * scored and now_us() < frame.made_us + SERVES_FOR:
            return frame
        if not drift and not _has_newer(judge, agent_name, frame):
            return frame
    return _new_frame(judge)


def rate_in(frame: Frame, judge: Evaluator, scope: TraceFilter) -> Rate:
    """The judge's rate on the frame's traces in the scope. Where fewer are left than it holds, those that are left."""
    copied = figures.rollups_in(FrameRollup, judge.workspace_id, scope).filter(frame=frame)
    then, now = (
        {row["bucket_us"]: row for row in figures.totals_by(rollups, ["bucket_us"], _RESULTS)}
        for rollups in (copied, judged_rollups(judge, scope))
    )
    passed, failed = (sum(min(then[key][result], now[key][result]) for key in then.keys() & now) for result in _RESULTS)
    return Rate.of(passed, passed + failed)


def _has_newer(judge: Evaluator, agent_name: str | None, frame: Frame) -> bool:
    """Retention may have deleted just as many traces as have come."""
    scope = TraceFilter(agent_name=agent_name)
    return rate_in(frame, judge, scope).total < judged_rate(judge, scope).total


def _new_frame(judge: Evaluator) -> Frame:
    with storage.workspace_turn(judge.workspace_id):  # So that the copy and its newest trace are of one moment.
        _delete_unused(judge)
        checks = figures.known_checks(judge.workspace_id, judge.agent_name).filter(name=judge.name, source=LLM_JUDGE)
        agent_ids = set(checks.values_list("agent_id", flat=True))
        own = CheckRollup.objects.filter(
            agent_id__in=agent_ids, name=judge.name, source=LLM_JUDGE, evaluator_version=judge.version
        )
        days = figures.rollups_in(TraceRollup, judge.workspace_id, TraceFilter(agent_name=judge.agent_name))
        unseen, scored = _by_agent(days, ["traces"]), _by_agent(own.filter(hourly=False), _RESULTS)
        unseen.subtract(_by_agent(own.filter(hourly=False), _SEEN))
        fields = {"up_to": judged_ids(judge).stop - 1, "made_us": now_us(), "scored": scored, "unseen": unseen}
        frame = Frame.objects.create(judge=judge, judge_version=judge.version, **fields)
        _copy(own, frame)
    return frame


def _by_agent(rollups: QuerySet[Any], columns: Sequence[str]) -> Counter[str]:
    rows = figures.totals_by(rollups, ["agent_id"], columns)
    return Counter({str(row["agent_id"]): figures.add_up(row, columns) for row in rows})


def _copy(rollups: QuerySet[CheckRollup], frame: Frame) -> None:
    """Within the database, because there is a row for each agent and day."""
    rows = rollups.values_list(*ROLLUP_KEY).annotate(Sum("passed"), Sum("failed"), frame=Value(frame.id))
    select, parameters = rows.query.sql_with_params()
    columns = ", ".join((*ROLLUP_KEY, "passed", "failed", "frame_id"))
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {FrameRollup._meta.db_table} ({columns}) {select}", parameters)


def _delete_unused(judge: Evaluator) -> None:
    """The newest few stay: a trace that has just been drawn from one may be about to be handed out."""
    used = Exists(Label.objects.filter(frame=OuterRef("id"))) | Exists(Handout.objects.filter(frame=OuterRef("id")))
    older = Frame.objects.filter(judge=judge).order_by("-id").values("id")[SPARED:]
    Frame.objects.filter(~used, id__in=older).delete()
