"""Traffic with known results, for the tests of review and alerts."""

from itertools import count

from decimal_web.clock import MINUTE, SECOND, now_us
from evals.evaluators.drafts import NewEvaluator
from evals.evaluators.lifecycle import add_evaluator
from evals.ingest.store import store_traces
from evals.verdicts.models import Score
from evals.verdicts.terms import LLM_JUDGE
from evals.verdicts.writer import changing
from traces import record
from traces.models import Trace

_numbers = count(1)


def grade(passed, name="tone", reason=""):
    return record.SentScore(name=name, source="custom", score=float(passed), reason=reason)


def trace(*grades, ago=MINUTE, **fields):
    start = now_us() - ago
    defaults = {"agent": "support", "input": "Where is my order?", "output": "It has shipped."}
    uid = f"{next(_numbers):08x}".ljust(32, "0")
    return record.Trace(id=uid, start_us=start, end_us=start + SECOND, scores=list(grades), **defaults | fields)


def store(workspace, traces):
    """Their rows, in the same order."""
    stored = store_traces(workspace.id, traces)
    rows = Trace.objects.in_bulk([each.row_id for each in stored.values()])
    return [rows[stored[each.id].row_id] for each in traces]


def add_judge(caller, agent_name="support"):
    """Paused, so that only `judged` gives it scores."""
    return add_evaluator(caller, NewEvaluator(template_id="relevance", agent_name=agent_name, enabled=False))


def judged(workspace, judge, answers, **fields):
    """A trace for each answer, scored so by the judge's present version."""
    return score(workspace, judge, store(workspace, [trace(**fields) for _ in answers]), answers)


def score(workspace, judge, rows, answers):
    with changing(workspace.id, [row.id for row in rows]) as changes:
        for row, passed in zip(rows, answers, strict=True):
            given = Score(name=judge.name, source=LLM_JUDGE, area=judge.area, evaluator_version=judge.version)
            given.state, given.score, given.reason = "passed" if passed else "failed", float(passed), "So it reads."
            changes.get(row.id).put(given)
    return rows
