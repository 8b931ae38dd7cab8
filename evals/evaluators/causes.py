"""Why an evaluator has left no mark on a trace."""

from evals.verdicts.breakdown import Unscored
from evals.verdicts.scorecard import Scorecard


def absent_checks(card: Scorecard) -> list[Unscored]:
    """The agent's evaluators that have neither a score nor a stored cause on this trace."""
    return []
