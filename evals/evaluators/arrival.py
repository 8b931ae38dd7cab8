"""Records which checks a trace is owed, in the transaction that stores it."""

from collections.abc import Sequence

from evals.verdicts.scorecard import Scorecard
from evals.verdicts.writer import Changes
from traces import record


def owe_checks(workspace_id: int, changes: Changes, settled: Sequence[tuple[Scorecard, record.Trace]]) -> None:
    """`settled` are new traces, and stored ones whose content has changed and whose evaluators' scores are gone."""
