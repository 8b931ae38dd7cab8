"""Writes evaluators' results to traces, each exactly once."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from decimal_web import storage
from evals.evaluators.models import Evaluator, JudgeCall, Owed
from evals.evaluators.outcomes import Exchange, Result
from evals.verdicts.models import Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.writer import changing


class Debt(NamedTuple):
    """An owed row, with its evaluator as it was when the work began."""

    id: int
    trace_id: int
    evaluator: Evaluator
    attempts: int = 0


def put_result(card: Scorecard, evaluator: Evaluator, result: Result) -> None:
    score = storage.new(
        Score,
        name=evaluator.name,
        source=evaluator.eval_type,
        state=result.state,
        score=result.score,
        area=evaluator.area,
        evaluator_version=evaluator.version,
        reason=result.reason,
    )
    card.put(score)
    if evaluator.is_judge and not card.trace._state.adding and card.scores[score.name, score.source] is score:
        _keep_exchange(card.trace.id, evaluator.name, result)


def settle(workspace_id: int, outcomes: Sequence[tuple[Debt, Result]]) -> None:
    """Write the results that are still owed. One from before an edit is dropped, and its work is due again."""
    with storage.workspace_turn(workspace_id):
        ids = [debt.id for debt, _ in outcomes]
        still_owed = {key for (key,) in storage.select_in(Owed, ("id",), workspace_id, "id", ids)}
        evaluators = Evaluator.objects.filter(id__in={debt.evaluator.id for debt, _ in outcomes})
        versions = dict(evaluators.values_list("id", "version"))
        current, outdated = [], []
        for debt, result in outcomes:
            if debt.id not in still_owed:
                continue
            if versions[debt.evaluator.id] == debt.evaluator.version:
                current.append((debt, result))
            else:
                outdated.append(debt)
        with changing(workspace_id, {debt.trace_id for debt, _ in current}) as changes:
            for debt, result in current:
                if card := changes.get(debt.trace_id):
                    put_result(card, debt.evaluator, result)
        storage.delete(Owed, ("id",), [(debt.id,) for debt, _ in current])
        make_due(outdated)


def make_due(debts: Sequence[Debt], due_us: int = 0) -> None:
    storage.update(Owed, ("due_us",), [(due_us, debt.id) for debt in debts])


def exchanges_on(trace_id: int) -> dict[str, Exchange]:
    calls = JudgeCall.objects.filter(trace_id=trace_id).order_by("name")
    return {call.name: msgspec.json.decode(call.exchange, type=Exchange) for call in calls}


def _keep_exchange(trace_id: int, name: str, result: Result) -> None:
    if result.exchange:
        row = (trace_id, name, msgspec.json.encode(result.exchange).decode())
        storage.upsert(JudgeCall, ("trace_id", "name"), ("exchange",), [row])
    else:
        storage.delete(JudgeCall, ("trace_id", "name"), [(trace_id, name)])
