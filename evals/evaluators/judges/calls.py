"""The database's side of judge calls: which to make next, and what follows from each attempt."""

import logging
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from django.db import transaction

from decimal_web.clock import DAY, SECOND, now_us
from decimal_web.storage import workspace_turn
from evals.evaluators.judges import allowance
from evals.evaluators.judges.attempts import Attempt, Trouble
from evals.evaluators.judges.config import judge_config
from evals.evaluators.judges.prompts import Prompt, prompt_for
from evals.evaluators.models import Evaluator, Lane, Owed, Question
from evals.evaluators.outcomes import ALLOWANCE_USED, NO_JUDGE, Result
from evals.evaluators.queue import drop_work_of_stopped_jobs, due_debts
from evals.evaluators.results import Debt, settle
from evals.verdicts.terms import State
from traces.bodies import read_records
from traces.record import Trace

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
MOST_ATTEMPTS_AT_A_QUESTION = 4
SKIPPED_AT_ONCE = 300


class Call(NamedTuple):
    """Paid for from the allowance of `day_us`."""

    workspace_id: int
    prompt: Prompt
    owner: Debt | Question
    day_us: int


def due_questions(limit: int, but: Collection[int] = ()) -> list[Question]:
    now = now_us()
    due = Question.objects.filter(result="", due_us__lte=now, expires_us__gt=now).exclude(id__in=but)
    return list(due.order_by("expires_us", "id")[:limit])


def calls_for_questions(questions: Sequence[Question]) -> list[Call]:
    calls, today = [], now_us() // DAY * DAY
    with transaction.atomic():
        for question in sorted(questions, key=lambda question: question.workspace_id):
            if judge_config() is None:
                _answer(question, NO_JUDGE)
            elif allowance.spend(question.workspace_id, 1, today):
                prompt = msgspec.json.decode(question.prompt, type=Prompt)
                calls.append(Call(question.workspace_id, prompt, question, today))
            else:
                _answer(question, ALLOWANCE_USED)
    return calls


def calls_for_traces(workspace_id: int, lane: Lane, slots: int, but: Collection[int]) -> tuple[list[Call], int]:
    """Up to `slots` calls, and the number of owed rows that were settled without one."""
    if lane == Lane.JUDGE_EXISTING:
        drop_work_of_stopped_jobs()
    debts = due_debts(workspace_id, lane, slots, but)
    if not debts:
        return [], 0
    cause = NO_JUDGE if judge_config() is None else None if allowance.remaining_calls(workspace_id) else ALLOWANCE_USED
    if cause:
        debts = due_debts(workspace_id, lane, SKIPPED_AT_ONCE, but)
    wanted, outcomes = [], []
    for trace_id, trace in read_records({debt.trace_id for debt in debts}):
        for debt in (debt for debt in debts if debt.trace_id == trace_id):
            prepared = _prepare(debt.evaluator, trace)
            if isinstance(prepared, Result):
                outcomes.append((debt, prepared))
            elif cause:
                outcomes.append((debt, cause))
            else:
                wanted.append((debt, prepared))
    if outcomes:
        settle(workspace_id, outcomes)
    today = now_us() // DAY * DAY
    granted = allowance.spend(workspace_id, len(wanted), today) if wanted else 0
    return [Call(workspace_id, prompt, debt, today) for debt, prompt in wanted[:granted]], len(outcomes)


def record_attempts(workspace_id: int, attempts: Sequence[tuple[Call, Attempt]]) -> None:
    outcomes = []
    with workspace_turn(workspace_id):
        for call, attempt in attempts:
            _count_use(call, attempt.result)
            owner, made = call.owner, call.owner.attempts + 1
            due = now_us() + round(attempt.seconds_to_wait(owner.attempts) * SECOND)
            if isinstance(owner, Question):
                if attempt.is_worth_repeating(made, MOST_ATTEMPTS_AT_A_QUESTION) and due < owner.expires_us:
                    Question.objects.filter(id=owner.id).update(due_us=due, attempts=made)
                else:
                    _answer(owner, attempt.result)
            elif attempt.is_worth_repeating(made, MOST_ATTEMPTS):
                Owed.objects.filter(id=owner.id).update(due_us=due, attempts=made)
            elif attempt.trouble is Trouble.SETTINGS:
                # To the back, so that another trace is tried next: the trouble may be with this one alone.
                Owed.objects.filter(id=owner.id).update(due_us=now_us())
            else:
                outcomes.append((owner, attempt.result))
        if outcomes:
            settle(workspace_id, outcomes)


def _prepare(evaluator: Evaluator, trace: Trace) -> Prompt | Result:
    """Never raises, so that no one trace can hold up the queue."""
    try:
        return evaluator.definition.skip(trace) or prompt_for(evaluator.definition, trace)
    except Exception as error:
        logger.exception("No prompt could be made of trace %s.", trace.id)
        return Result(State.ERROR, f"No prompt could be made of the trace ({type(error).__name__}).")


def _answer(question: Question, result: Result) -> None:
    Question.objects.filter(id=question.id).update(result=msgspec.json.encode(result).decode())


def _count_use(call: Call, result: Result) -> None:
    """A call that the provider did not answer goes back into the allowance."""
    counts = {"errors": int(result.state == State.ERROR)}
    if exchange := result.exchange:
        counts["tokens"] = (exchange.input_tokens or 0) + (exchange.output_tokens or 0)
        if exchange.cost_usd is not None:
            counts |= {"costed": 1, "cost_nanos": round(exchange.cost_usd * 1e9)}
    else:
        counts["calls"] = -1
    allowance.count_use(call.workspace_id, call.day_us, **counts)
