"""The endpoints that run evaluators: on one trace, on existing traces, and as a trial."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

import msgspec
from django.http import JsonResponse

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.errors import Invalid, Refusal
from decimal_web.jobs.views import JobProgress
from decimal_web.text import Name
from evals.evaluators.drafts import NewEvaluator
from evals.evaluators.estimates import ExistingEstimate, MonthlyEstimate, existing_estimate, monthly_estimate
from evals.evaluators.existing import ExistingTraces, score_existing
from evals.evaluators.judges.allowance import AllowanceUsed, next_month_start
from evals.evaluators.lookup import find_evaluator
from evals.evaluators.models import Evaluator
from evals.evaluators.on_demand import evaluate_trace, try_draft
from evals.evaluators.outcomes import Result
from evals.verdicts import rules
from evals.verdicts.breakdown import Unscored
from evals.verdicts.terms import State
from traces.rows import find_trace


class JudgeFailed(Refusal):
    """Not a 502, which the client would send again, paying each time."""

    status = 424


class EvaluateRequest(msgspec.Struct):
    mode: Literal["deterministic", "llm_judge"] | None = None
    evaluator: Annotated[Name, msgspec.Meta(description="One of the agent's evaluators, or a template.")] | None = None
    context: Annotated[str, msgspec.Meta(description="Retrieved text that the trace does not hold.")] | None = None


class EvaluatedCheck(msgspec.Struct):
    check: str
    source: str
    score: float
    passed: bool
    reasoning: str


class EvaluateReply(msgspec.Struct):
    """`score` and `verdict` are over the checks of this call. `eval_verdict` is the trace's, over all its scores."""

    trace_id: str
    score: float | None
    verdict: str | None
    reasoning: str
    eval_verdict: str | None
    checks: list[EvaluatedCheck]
    unscored: list[Unscored]

    @classmethod
    def of(cls, trace_id: str, eval_verdict: str, outcomes: list[tuple[Evaluator, Result]]) -> Self:
        checks, unscored = [], []
        for evaluator, result in outcomes:
            name, source = evaluator.name, evaluator.eval_type
            if result.score is None:
                unscored.append(Unscored(name, source, result.state, result.state.label, result.reason))
            else:
                checks.append(EvaluatedCheck(name, source, result.score, result.state == State.PASSED, result.reason))
        verdict = rules.eval_verdict([rules.Grade(check.check, check.score, check.passed, True) for check in checks])
        score = rules.mean([check.score for check in checks])
        reasoning = " ".join(check.reasoning for check in checks)
        return cls(trace_id, score, verdict, reasoning, eval_verdict or None, checks, unscored)


class EvaluatorTrial(NewEvaluator, kw_only=True):
    """An evaluator as it would be added, and how many of the latest traces to try it on."""

    traces: Annotated[int, msgspec.Meta(ge=0, le=20)] = 5


class TriedTrace(msgspec.Struct):
    trace_id: str
    input_preview: str
    state: State
    score: float | None
    reason: str


class TrialResults(msgspec.Struct):
    results: list[TriedTrace]
    monthly: Annotated[MonthlyEstimate | None, msgspec.Meta(description="For a judge.")]


@needs(Need.WRITE)
def evaluate(caller: Caller, trace_id: str, body: EvaluateRequest) -> EvaluateReply:
    """Score a trace now, with its agent's free evaluators or, with `mode: llm_judge`, its judges."""
    trace = find_trace(caller.workspace_id, trace_id)
    try:
        outcomes = evaluate_trace(trace, body.mode, body.evaluator, body.context)
        _refuse_without_a_score(outcomes, named=body.evaluator is not None)
    except AllowanceUsed as refusal:
        return _quota_reply(refusal)  # type: ignore[return-value]
    return EvaluateReply.of(trace.public_id, find_trace(caller.workspace_id, trace.uid).verdict, outcomes)


@needs(Need.WRITE)
def try_evaluator(caller: Caller, body: EvaluatorTrial) -> TrialResults:
    """Run a draft on the latest traces and store no score. A judge's calls count against the allowance."""
    draft = body.definition
    tried = try_draft(caller.workspace_id, body.agent_name, draft, body.traces) if body.traces else []
    return TrialResults(
        [TriedTrace(row.public_id, row.input_preview, got.state, got.score, got.reason) for row, got in tried],
        monthly_estimate(caller.workspace_id, body.agent_name, draft) if draft.is_judge else None,
    )


@needs(Need.READ)
def estimate_existing(caller: Caller, evaluator_id: str, query: ExistingTraces) -> ExistingEstimate:
    """How many judge calls it would take to score existing traces."""
    return existing_estimate(find_evaluator(caller.workspace_id, evaluator_id), query)


@needs(Need.WRITE)
def start_scoring_existing(caller: Caller, evaluator_id: str, body: ExistingTraces) -> JobProgress:
    """Score the traces that this version has not read, or retry its errors. Follow or cancel it under `jobs`."""
    return JobProgress.of(score_existing(caller, find_evaluator(caller.workspace_id, evaluator_id), body))


def _refuse_without_a_score(outcomes: list[tuple[Evaluator, Result]], *, named: bool) -> None:
    """The client reads a successful reply to a judge call as a score, and a missing score as 0."""
    if any(result.score is not None or not evaluator.is_judge for evaluator, result in outcomes):
        return
    for evaluator, result in outcomes:
        if result.state == State.ALLOWANCE_USED:
            raise AllowanceUsed
        if result.state != State.NOT_APPLICABLE:
            raise JudgeFailed(f"{evaluator.name} gave no score. {result.reason}")
        if named:
            raise Invalid(f"{evaluator.name} does not apply. {result.reason}")


def _quota_reply(refusal: AllowanceUsed) -> JsonResponse:
    seconds = round((next_month_start() - datetime.now(UTC)).total_seconds())
    detail = {"message": str(refusal), "plan": "self-hosted", "resets_in_seconds": seconds}
    return JsonResponse({"detail": detail}, status=refusal.status, headers={"X-Quota-Exceeded": "judge_calls"})
