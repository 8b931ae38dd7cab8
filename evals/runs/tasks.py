from typing import Any

from django.dispatch import receiver

from decimal_web.work import loop
from evals.runs.attempts import check_due_cases, follow_scores
from evals.runs.criteria import consult_judge
from evals.runs.grouping import group_new_traces
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.writer import evaluation_traces_changed


@loop(every=1)
def keep_runs() -> bool:
    return any([check_due_cases(), consult_judge(), group_new_traces()])


@receiver(evaluation_traces_changed)
def follow_traces(cards: list[Scorecard], **_: Any) -> None:
    if follow_scores(cards):
        keep_runs.wake()
