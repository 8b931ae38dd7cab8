"""Labels and judges as the API returns them."""

from datetime import datetime
from typing import Self

import msgspec

from evals.review.agreement import Confusion, Trust
from evals.review.judges import Standing
from evals.review.models import Label
from evals.verdicts.rates import Rate


class LabelReply(msgspec.Struct):
    """`judge_id` is null on a label for the whole trace."""

    trace_id: str
    label: str
    reviewer: str
    chosen: str
    note: str
    corrected_output: str
    judge_id: str | None
    judge_version: int | None
    judge_passed: bool | None
    judge_reason: str
    created_at: datetime

    @classmethod
    def of(cls, label: Label) -> Self:
        return cls(
            trace_id=label.trace.public_id,
            label=label.word,
            reviewer=label.reviewer,
            chosen=str(label.chosen),
            note=label.note,
            corrected_output=label.corrected_output,
            judge_id=label.judge.public_id if label.judge else None,
            judge_version=label.judge_version,
            judge_passed=label.judge_passed,
            judge_reason=label.judge_reason,
            created_at=label.created_at,
        )


class Agreement(msgspec.Struct):
    confusion: Confusion
    agreement: Rate
    true_positive_rate: Rate
    true_negative_rate: Rate
    kappa: float | None

    @classmethod
    def of(cls, matrix: Confusion) -> Self:
        return cls(matrix, matrix.agreement, matrix.true_positive_rate, matrix.true_negative_rate, matrix.kappa)


class MeasuredJudge(msgspec.Struct):
    id: str
    name: str
    agent_name: str | None
    version: int
    question: str
    trust: Trust
    sentence: str
    labels: int
    statistics: Agreement

    @classmethod
    def of(cls, standing: Standing) -> Self:
        judge = standing.judge
        return cls(
            id=judge.public_id,
            name=judge.name,
            agent_name=judge.agent_name,
            version=judge.version,
            question=standing.question,
            trust=standing.trust,
            sentence=standing.sentence,
            labels=standing.confusion.labels,
            statistics=Agreement.of(standing.confusion),
        )
