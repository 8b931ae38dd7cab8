"""Has the worker judge records, and stores no score. Each call is paid for from the allowance.

A job uses `ask`, then `answers_to` in its later steps. A request uses `judge_now`, which waits.
"""

import time
from collections.abc import Sequence

import msgspec
from django.db import transaction

from decimal_web.capacity import about_to_wait
from decimal_web.clock import MINUTE, SECOND, now_us
from evals.evaluators.definition import Definition
from evals.evaluators.judges.allowance import require_allowance
from evals.evaluators.judges.config import require_judge
from evals.evaluators.judges.prompts import Prompt, prompt_for
from evals.evaluators.models import Question
from evals.evaluators.outcomes import Result
from evals.evaluators.tasks import run_judges
from evals.verdicts.terms import State
from traces.record import Trace

PATIENCE = 25 * SECOND  # The client gives up after 30.
JOB_PATIENCE = 15 * MINUTE
POLL_SECONDS = 0.1
TOO_LATE = Result(State.ERROR, "The judge did not answer in time. Check that the worker is running, and try again.")

Case = tuple[Definition, Trace]


def ask(workspace_id: int, cases: Sequence[Case], patience_us: int = JOB_PATIENCE) -> list[int]:
    """Returns a question's id for each case. With no judge or no allowance, its answer says so."""
    questions = []
    for definition, trace in cases:
        prepared = prompt_for(definition, trace)
        column = "prompt" if isinstance(prepared, Prompt) else "result"
        stored = {column: msgspec.json.encode(prepared).decode()}
        questions.append(Question(workspace_id=workspace_id, expires_us=now_us() + patience_us, **stored))
    with transaction.atomic():
        Question.objects.bulk_create(questions)
        run_judges.wake()
    return [question.id for question in questions]


def answers_to(workspace_id: int, question_ids: Sequence[int]) -> list[Result] | None:
    """In the order of the ids, or None while any is still awaited. They can be read again until they are forgotten."""
    questions = Question.objects.filter(workspace_id=workspace_id, id__in=question_ids)
    if questions.filter(result="", expires_us__gt=now_us()).exists():
        return None
    results = dict(questions.exclude(result="").values_list("id", "result"))
    return [msgspec.json.decode(results[key], type=Result) if key in results else TOO_LATE for key in question_ids]


def judge_now(workspace_id: int, cases: Sequence[Case]) -> list[Result]:
    """Call it outside any transaction. Only a few threads of a process may wait, so the rest keep serving."""
    require_judge()
    require_allowance(workspace_id)
    about_to_wait()
    question_ids = ask(workspace_id, cases, PATIENCE)
    while (results := answers_to(workspace_id, question_ids)) is None:
        wait_for_worker()
    with transaction.atomic():
        Question.objects.filter(id__in=question_ids).delete()
    return results


def wait_for_worker() -> None:
    time.sleep(POLL_SECONDS)
