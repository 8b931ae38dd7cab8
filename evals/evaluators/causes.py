"""Why an evaluator has left no mark on a trace."""

from django.conf import settings

from evals.evaluators.lookup import evaluators_of
from evals.evaluators.models import Evaluator, Owed
from evals.evaluators.outcomes import NO_JUDGE, WAITING
from evals.verdicts.breakdown import Unscored
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import State

ADDED_LATER = "added_later"


def absent_checks(card: Scorecard) -> list[Unscored]:
    """The agent's evaluators that have neither a score nor a stored cause on this trace."""
    trace = card.trace
    evaluators = evaluators_of(trace.workspace_id, trace.agent_id)
    absent = [evaluator for evaluator in evaluators if (evaluator.name, evaluator.eval_type) not in card.scores]
    owed = set(Owed.objects.filter(trace_id=trace.id).values_list("evaluator_id", flat=True)) if absent else set()
    return [_cause(evaluator, trace.is_open, evaluator.id in owed) for evaluator in absent]


def _cause(evaluator: Evaluator, is_open: bool, is_owed: bool) -> Unscored:
    if is_owed:
        state, reason = WAITING.state, WAITING.reason
    elif not is_open:
        reason = "The evaluator was added after this trace arrived."
        return Unscored(evaluator.name, evaluator.eval_type, ADDED_LATER, "added later", reason)
    elif not evaluator.enabled:
        state, reason = State.PAUSED, "The evaluator is paused."
    elif evaluator.is_judge and not settings.JUDGE_MODEL:
        state, reason = NO_JUDGE.state, NO_JUDGE.reason
    else:
        state, reason = State.WAITING, "The trace is still arriving."
    return Unscored(evaluator.name, evaluator.eval_type, state, state.label, reason)
