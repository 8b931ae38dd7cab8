"""Runs the free checks that are owed, a batch at a time."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from decimal_web import storage
from decimal_web.clock import SECOND
from decimal_web.text import shorten
from evals.evaluators.checks import Check, NotApplicable
from evals.evaluators.definition import read_definition
from evals.evaluators.models import Evaluator, Lane
from evals.evaluators.outcomes import Result
from evals.evaluators.queue import lease_debts, workspaces_with_work
from evals.evaluators.results import Debt, make_due, settle
from evals.verdicts.terms import State
from traces.bodies import read_records
from traces.record import Trace

logger = logging.getLogger(__name__)

BATCH = 900
LEASE = 5 * SECOND
SECONDS_FOR_A_BATCH = 0.5


def run_check(evaluator: Evaluator, trace: Trace) -> Result:
    """Never raises: a broken check is an error on that one trace."""
    try:
        outcome = _check_of(evaluator.definition_json).evaluate(trace)
    except Exception as error:
        logger.exception("The check %r failed on trace %s.", evaluator.name, trace.id)
        return Result(State.ERROR, shorten(f"The check raised {type(error).__name__}: {error}", 500))
    if isinstance(outcome, NotApplicable):
        return Result(State.NOT_APPLICABLE, outcome.reason)
    threshold = evaluator.definition.threshold
    passed = outcome.passed if threshold is None else outcome.score >= threshold
    return Result.graded(outcome.score, passed, outcome.reason)


def take_turns() -> bool:
    """One batch for each workspace that has work due."""
    workspace_ids = workspaces_with_work(Lane.FREE)
    for workspace_id in workspace_ids:
        run_batch(workspace_id, lease_debts(workspace_id, Lane.FREE, BATCH, LEASE))
    return bool(workspace_ids)


def run_batch(workspace_id: int, debts: Sequence[Debt], rest_due_us: int = 0) -> None:
    """Each body is unpacked once for all its checks. What there is no time for is due again at `rest_due_us`."""
    by_trace = defaultdict(list)
    for debt in debts:
        by_trace[debt.trace_id].append(debt)
    outcomes = []
    deadline = time.monotonic() + SECONDS_FOR_A_BATCH
    for trace_id, trace in read_records(list(by_trace)):
        for debt in by_trace.pop(trace_id):
            outcomes.append((debt, debt.evaluator.definition.skip(trace) or run_check(debt.evaluator, trace)))
        if time.monotonic() > deadline:
            break
    with storage.workspace_turn(workspace_id):
        settle(workspace_id, outcomes)
        make_due([debt for left in by_trace.values() for debt in left], rest_due_us)


@lru_cache(maxsize=2048)
def _check_of(definition_json: str) -> Check:
    return read_definition(definition_json).check()
