"""Finds judges, and says how far their labels let each be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, QuerySet

from decimal_web.errors import NotFound
from evals.evaluators.checks.shared import counted
from evals.evaluators.judges.prompts import question_of
from evals.evaluators.lookup import find_evaluator
from evals.evaluators.models import Evaluator
from evals.review.agreement import FEWEST_LABELS, FEWEST_OF_EACH, TRUSTED_FROM, Confusion, Trust
from evals.review.models import Label
from evals.review.wording import whole_percent
from evals.verdicts.terms import LLM_JUDGE


class Standing(NamedTuple):
    """A judge against the labels on its present version."""

    judge: Evaluator
    confusion: Confusion
    earlier_labels: int

    @property
    def url(self) -> str:
        return f"/judges/{self.judge.public_id}"

    @property
    def queue_url(self) -> str:
        return f"/review?queue=random&judge_id={self.judge.public_id}"

    @property
    def question(self) -> str:
        return question_of(self.judge.definition)

    @property
    def trust(self) -> Trust:
        return Trust.STALE if self.earlier_labels and self.confusion.labels < FEWEST_LABELS else self.confusion.trust

    @property
    def sentence(self) -> str:
        confusion = self.confusion
        good, bad = confusion.true_positive_rate, confusion.true_negative_rate
        if confusion.labels < FEWEST_LABELS:
            edited = "It was edited after it was measured. " if self.earlier_labels else ""
            return f"{edited}It needs {counted(FEWEST_LABELS - confusion.labels, 'more label')} to be measured."
        if self.trust is Trust.NOT_VALIDATED:
            rare, word = min((good.total, "pass"), (bad.total, "fail"))
            return f"It needs {counted(FEWEST_OF_EACH - rare, 'more trace')} labelled {word} to be measured."
        parts = [
            f"{verb} {whole_percent(rate.passed / rate.total)} of {kind} answers"
            for verb, rate, kind in (("passes", good, "good"), ("fails", bad, "bad"))
            if rate.total
        ]
        short = f" Each should be {TRUSTED_FROM:.0%} or more." if self.trust is Trust.UNRELIABLE else ""
        return f"It {' and '.join(parts)}, by {confusion.labels:,} labels.{short}"


def judges_of(workspace_id: int) -> QuerySet[Evaluator]:
    judges = Evaluator.objects.filter(workspace_id=workspace_id, eval_type=LLM_JUDGE)
    return judges.select_related("agent").order_by("agent__name", "name")


def find_judge(workspace_id: int, public_id: str) -> Evaluator:
    evaluator = find_evaluator(workspace_id, public_id)
    if not evaluator.is_judge:
        raise NotFound(f"{evaluator.name} is a free check, and not a judge.")
    return evaluator


def standings(judges: Sequence[Evaluator]) -> list[Standing]:
    """In one query, however many judges there are."""
    if not judges:
        return []
    versions = {judge.id: judge.version for judge in judges}
    rows = Label.objects.filter(judge__in=versions).values_list("judge", "judge_version", "judge_passed", "passed")
    answers: dict[int, dict[tuple[bool, bool], int]] = defaultdict(dict)
    earlier: dict[int, int] = defaultdict(int)
    for judge_id, version, judge_passed, passed, count in rows.annotate(count=Count("id")).order_by():
        if version == versions[judge_id]:
            answers[judge_id][bool(judge_passed), passed] = count
        else:
            earlier[judge_id] += count
    return [Standing(judge, Confusion.of(answers[judge.id]), earlier[judge.id]) for judge in judges]


def disagreements(judge: Evaluator) -> QuerySet[Label]:
    labels = Label.objects.filter(judge=judge, judge_version=judge.version)
    differing = labels.filter(passed=True, judge_passed=False) | labels.filter(passed=False, judge_passed=True)
    return differing.select_related("trace", "judge", "correction").order_by("-id")
