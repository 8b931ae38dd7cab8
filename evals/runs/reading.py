"""Runs, cases and comparisons as the pages and the API show them."""

from uuid import UUID

from msgspec.structs import asdict

from decimal_web.clock import to_datetime
from decimal_web.errors import NotFound
from evals.runs import shapes
from evals.runs.case_filter import matching_cases
from evals.runs.comparison import Comparison, describe
from evals.runs.counts import FAILED, PASSED, RunCounts, counts_of_runs
from evals.runs.facts import read_grades
from evals.runs.figures import RunFigures, cases_by_id
from evals.runs.models import Case, Run
from evals.runs.store import find_run, read_result


def list_runs(workspace_id: int, query: shapes.RunQuery) -> shapes.RunList:
    """The newest first."""
    wanted = {"agent__name": query.agent_name, "label": query.label, "id__lt": query.before}
    matching = Run.objects.filter(workspace_id=workspace_id, **{k: v for k, v in wanted.items() if v is not None})
    found = list(matching.select_related("agent").order_by("-id")[: query.limit + 1])
    runs = found[: query.limit]
    counts = counts_of_runs([run.id for run in runs])
    return shapes.RunList([_head(run, counts[run.id]) for run in runs], runs[-1].id if found != runs else None)


def run_detail(figures: RunFigures) -> shapes.RunDetail:
    return shapes.RunDetail(
        **asdict(_head(figures.run, figures.counts)),
        summary=figures.summary,
        checks=figures.checks,
        failure_groups=figures.failure_groups,
        flaky_cases=len(figures.flaky_keys),
        joined=figures.joined,
    )


def list_cases(figures: RunFigures, query: shapes.CaseQuery) -> shapes.CaseList:
    rows = matching_cases(figures, query)
    shown = rows[query.offset : query.offset + query.limit]
    cases = cases_by_id(shown)
    heads = [_case_head(cases[row.id], row.key in figures.flaky_keys) for row in shown if row.id in cases]
    return shapes.CaseList(heads, len(rows))


def find_case(workspace_id: int, run_id: int, case_id: int) -> Case:
    cases = Case.objects.filter(id=case_id, run_id=run_id, run__workspace_id=workspace_id)
    if case := cases.select_related("body", "run__agent").first():
        return case
    raise NotFound(f"Run {run_id} has no case {case_id}.")


def case_detail(case: Case) -> shapes.CaseDetail:
    outcomes = set(Case.objects.filter(run_id=case.run_id, key=case.key).values_list("outcome", flat=True))
    head = _case_head(case, {PASSED, FAILED} <= outcomes)
    return shapes.CaseDetail(**asdict(head), result=read_result(case), grades=list(read_grades(case.grades)))


def compare_runs(workspace_id: int, run_id: int, query: shapes.ComparisonQuery) -> shapes.RunComparison:
    baseline, candidate = (RunFigures(find_run(workspace_id, key)) for key in (query.baseline, run_id))
    comparison = Comparison(baseline, candidate)
    pairs = comparison.newly_failing if query.newly_failing else comparison.pairs
    if query.change:
        pairs = [pair for pair in pairs if pair.change is query.change]
    return shapes.RunComparison(
        baseline=_head(baseline.run, baseline.counts),
        candidate=_head(candidate.run, candidate.counts),
        test=comparison.test,
        explanation=comparison.test.explanation,
        changes=comparison.changes,
        newly_failing=len(comparison.newly_failing),
        checks=comparison.checks,
        cases=describe(pairs[query.offset : query.offset + query.limit]),
        total=len(pairs),
    )


def _head(run: Run, counts: RunCounts) -> shapes.RunHead:
    return shapes.RunHead(
        id=run.id,
        url=run.get_absolute_url(),
        title=run.title,
        agent_name=run.agent.name,
        source=run.source,
        state=run.state,
        label=run.label,
        setup=run.setup,
        started_at=to_datetime(run.started_us),
        expected_cases=run.expected_cases,
        unread_lines=run.unread_lines,
        **asdict(counts),
    )


def _case_head(case: Case, flaky: bool) -> shapes.CaseHead:
    return shapes.CaseHead(
        id=case.id,
        url=case.get_absolute_url(),
        name=case.name,
        entry=case.entry,
        attempt=case.attempt,
        outcome=case.outcome,
        scoring=case.scoring,
        flaky=flaky,
        reason=case.reason,
        answer=case.answer,
        trace_id=str(UUID(case.uid)) if case.trace_id else None,
    )
