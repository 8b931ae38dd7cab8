"""Reads a bounded part of an agent's production traffic, as the machine saw it: people's labels are left out."""

from collections import defaultdict
from functools import cache

from django.db.models import BooleanField, ExpressionWrapper, F, Q, QuerySet

from decimal_web.storage import in_chunks
from evals.alerts.sequential import OLDER_READ, RECENT_READ
from evals.alerts.series import Check, Turn
from evals.verdicts.counters import COUNTERS
from evals.verdicts.filters import window_start
from evals.verdicts.models import Score
from evals.verdicts.terms import BUILT_IN, State, Verdict
from traces.models import Trace

WATCHED_DAYS = 30
# The condition on which each built-in check fails. It is NULL where the trace reported nothing to check.
_BUILT_INS = {
    Check("completion", BUILT_IN): ~COUNTERS["succeeded"].query,
    Check("has_output", BUILT_IN): COUNTERS["blank"].query,
    Check("tool_compliance", BUILT_IN): COUNTERS["tool_failed"].query,
    Check("latency", BUILT_IN): COUNTERS["slow"].query,
    Check("token_efficiency", BUILT_IN): COUNTERS["token_heavy"].query,
}
_RESULTS: dict[str, bool | None] = {State.PASSED: True, State.FAILED: False, State.NOT_APPLICABLE: None}
_PRIME, _STRIDE = 2_147_483_647, 1_327_217_885  # Their ratio is the golden one, which spreads any run of ids evenly.


def read_turns(agent_id: int, environment: str, traces: int) -> list[Turn]:
    """Oldest first: all the newest, and an even share of the rest of the `traces` that the watched days hold."""
    watched = Trace.objects.filter(agent_id=agent_id, start_us__gte=window_start(WATCHED_DAYS) or 0)
    production = Q(is_evaluation=False, environment=environment) & COUNTERS["settled"].query
    turns = _turns(watched.filter(production), RECENT_READ)
    if len(turns) == RECENT_READ and traces > RECENT_READ:
        # By id, so that the index alone decides, and the same traces are read each time.
        share = min(1, OLDER_READ / (traces - RECENT_READ))
        older = watched.alias(lot=F("id") * _STRIDE % _PRIME).filter(lot__lt=int(share * _PRIME))
        newest = {turn.id for turn in turns}
        earlier = _turns(older.filter(production, start_us__lte=turns[0].start_us), 2 * OLDER_READ)
        turns = [turn for turn in earlier if turn.id not in newest] + turns
    return turns


def _turns(traces: QuerySet[Trace], most: int) -> list[Turn]:
    failing = [ExpressionWrapper(condition, BooleanField()) for condition in _BUILT_INS.values()]
    columns = ("id", "start_us", "session_id", "version", "computed_verdict")
    rows = list(traces.order_by("-start_us", "-id").values_list(*columns, *failing)[:most])
    grades, waiting = _grades([row[0] for row in rows])
    turns = []
    for trace_id, start_us, session_id, version, verdict, *failed in reversed(rows):
        results = {check: None if fails is None else not fails for check, fails in zip(_BUILT_INS, failed, strict=True)}
        passed = verdict == Verdict.PASS if verdict and trace_id not in waiting else None
        turns.append(Turn(trace_id, start_us, session_id, version, passed, results | grades[trace_id]))
    return turns


def _grades(trace_ids: list[int]) -> tuple[dict[int, dict[Check, bool | None]], set[int]]:
    """Each trace's results, and the traces whose verdict may still change."""
    grades: dict[int, dict[Check, bool | None]] = defaultdict(dict)
    waiting, check_of = set(), cache(Check)
    for chunk in in_chunks(trace_ids):
        scores = Score.objects.filter(trace_id__in=chunk).exclude(area="")
        for trace_id, name, source, version, state in scores.values_list(
            "trace_id", "name", "source", "evaluator_version", "state"
        ):
            if state in _RESULTS:
                grades[trace_id][check_of(name, source, version or 0)] = _RESULTS[state]
            elif state == State.WAITING:
                waiting.add(trace_id)
    return grades, waiting
