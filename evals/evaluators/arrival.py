"""Records which checks a trace is owed, in the transaction that stores it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.conf import settings

from decimal_web import storage
from decimal_web.clock import now_us
from evals.evaluators.lookup import applying_to
from evals.evaluators.models import Evaluator, JudgeCall, Lane, Owed
from evals.evaluators.outcomes import NO_JUDGE, PAUSED, WAITING, Result
from evals.evaluators.results import put_result
from evals.evaluators.tasks import run_free_checks, run_judges
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.writer import Changes
from traces import record

_READ = ("id", "agent_id", "name", "area", "eval_type", "enabled", "version", "definition_json")
_WRITTEN = ("workspace_id", "trace_id", "evaluator_id", "lane", "owed_us", "due_us", "attempts")


def owe_checks(workspace_id: int, changes: Changes, settled: Sequence[tuple[Scorecard, record.Trace]]) -> None:
    """`settled` are new traces, and stored ones whose content has changed and whose evaluators' scores are gone."""
    if replaced := [(card.trace.id,) for card, _ in settled if not card.trace._state.adding]:
        storage.delete(Owed, ("trace_id",), replaced)
        storage.delete(JudgeCall, ("trace_id",), replaced)
    by_agent = _evaluators_by_agent(workspace_id, {card.trace.agent_id for card, _ in settled})
    now, rows, lanes = now_us(), [], set()
    for card, trace in settled:
        for evaluator in by_agent[card.trace.agent_id]:
            cause = _cause_of_skipping(evaluator, trace)
            put_result(card, evaluator, cause or WAITING)
            if cause is None:
                lane = int(Lane.JUDGE if evaluator.is_judge else Lane.FREE)
                rows.append((workspace_id, card.trace.id, evaluator.id, lane, now, now, 0))
                lanes.add(lane)
    changes.afterwards(lambda: storage.insert(Owed, _WRITTEN, rows))
    for lane in lanes:
        (run_free_checks if lane == Lane.FREE else run_judges).wake()


def _cause_of_skipping(evaluator: Evaluator, trace: record.Trace) -> Result | None:
    if not evaluator.enabled:
        return PAUSED
    return evaluator.definition.skip(trace) or (NO_JUDGE if evaluator.is_judge and not settings.JUDGE_MODEL else None)


def _evaluators_by_agent(workspace_id: int, agent_ids: set[int]) -> dict[int, list[Evaluator]]:
    if not agent_ids:
        return {}
    rows = storage.fetch(
        f"SELECT {', '.join(_READ)} FROM {Evaluator._meta.db_table} WHERE workspace_id = %s "
        "AND (agent_id IS NULL OR agent_id BETWEEN %s AND %s)",
        [workspace_id, min(agent_ids), max(agent_ids)],
    )
    candidates = [_evaluator(row) for row in rows if row[1] is None or row[1] in agent_ids]
    return {agent_id: applying_to(agent_id, candidates) for agent_id in agent_ids}


@lru_cache(maxsize=2048)
def _evaluator(row: tuple[Any, ...]) -> Evaluator:
    return Evaluator(**dict(zip(_READ, row, strict=True)))
