"""Runs evaluators on a trace at once: to score it, or to try a draft and store nothing."""

from collections.abc import Sequence

import msgspec

from decimal_web.errors import Conflict, Invalid, NotFound
from evals.evaluators.catalog import Template, find_template
from evals.evaluators.definition import Definition
from evals.evaluators.free import run_check
from evals.evaluators.judges.questions import judge_now
from evals.evaluators.lookup import evaluators_of
from evals.evaluators.models import Evaluator, Owed
from evals.evaluators.outcomes import Result
from evals.evaluators.results import put_result
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.terms import DETERMINISTIC, LLM_JUDGE
from evals.verdicts.writer import changing
from traces import record
from traces.bodies import read_records
from traces.models import Trace

DEFAULT_TEMPLATES = {DETERMINISTIC: "completion", LLM_JUDGE: "relevance"}
LOOKED_THROUGH = 200


def evaluate_trace(
    trace: Trace, mode: str | None = None, name: str | None = None, context: str | None = None
) -> list[tuple[Evaluator, Result]]:
    """Whatever the evaluators' sampling and filters. `context` is more retrieved text, for this call alone."""
    if trace.is_open:
        raise Conflict("The trace is still arriving, so it cannot be scored yet.")
    evaluators = _chosen(trace, mode, name)
    stored = _record_of(trace)
    read = msgspec.structs.replace(stored, documents=[*stored.documents, context]) if context else stored
    if evaluators[0].is_judge:
        results = judge_now(trace.workspace_id, [(evaluator.definition, read) for evaluator in evaluators])
    else:
        results = [run_check(evaluator, read) for evaluator in evaluators]
    outcomes = list(zip(evaluators, results, strict=True))
    _store(trace, stored, outcomes)
    return outcomes


def try_draft(workspace_id: int, agent_name: str | None, draft: Definition, count: int) -> list[tuple[Trace, Result]]:
    """On the latest traces that meet its filters, whatever its sampling rate."""
    filters = draft.filters
    wanted = TraceFilter(agent_name=agent_name, environment=filters.environment, kind=filters.kind)
    latest = TraceList(workspace_id, wanted.but(status=filters.status)).page(LOOKED_THROUGH).traces
    chosen: list[tuple[Trace, record.Trace]] = []
    for row in latest:
        chosen += [(row, read) for _, read in read_records([row.id]) if not read.is_open and not filters.unmet(read)]
        if len(chosen) == count:
            break
    if draft.is_judge:
        results = judge_now(workspace_id, [(draft, read) for _, read in chosen])
    else:
        evaluator = _unsaved(draft.template, draft)
        results = [run_check(evaluator, read) for _, read in chosen]
    return [(row, result) for (row, _), result in zip(chosen, results, strict=True)]


def _chosen(trace: Trace, mode: str | None, name: str | None) -> list[Evaluator]:
    evaluators = evaluators_of(trace.workspace_id, trace.agent_id)
    if name is None:
        mode = mode or DETERMINISTIC
        enabled = [evaluator for evaluator in evaluators if evaluator.enabled and evaluator.eval_type == mode]
        return enabled or [_from_template(find_template(DEFAULT_TEMPLATES[mode]))]
    chosen = next((each for each in evaluators if each.name == name), None) or _from_template(find_template(name))
    if mode not in (None, chosen.eval_type):
        raise Invalid(f"`mode` must be {chosen.eval_type} for the evaluator {name}.")
    return [chosen]


def _from_template(template: Template) -> Evaluator:
    if template.needs_settings:
        raise Invalid(f"The template {template.id} needs settings, so add it as an evaluator first.")
    return _unsaved(template.id, template.definition)


def _unsaved(name: str, definition: Definition) -> Evaluator:
    evaluator = Evaluator(name=name)
    evaluator.define(definition)
    return evaluator


def _record_of(trace: Trace) -> record.Trace:
    for _, found in read_records([trace.id]):
        return found
    raise NotFound(f"The trace {trace.public_id} has been deleted.")


def _store(trace: Trace, read: record.Trace, outcomes: Sequence[tuple[Evaluator, Result]]) -> None:
    """Unless the trace or the evaluator changed meanwhile. An error leaves work that is owed in the queue."""
    with changing(trace.workspace_id, [trace.id]) as changes:
        card = changes.get(trace.id)
        if card is None or _record_of(trace) != read:
            return
        current = {each.name: each.version for each in evaluators_of(trace.workspace_id, trace.agent_id)}
        for evaluator, result in outcomes:
            if current.get(evaluator.name) != evaluator.version:
                continue
            owed = Owed.objects.filter(trace_id=trace.id, evaluator_id=evaluator.id or 0)
            if result.is_conclusive:
                owed.delete()
            elif evaluator.id is None or owed.exists():
                continue  # A bare template has nobody to try again, so its error would mark the trace for good.
            put_result(card, evaluator, result)
