"""The pages under /runs."""

from collections.abc import Sized
from typing import Annotated, Any

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.clock import MINUTE, SECOND, now_us
from decimal_web.errors import Invalid
from decimal_web.htmx import is_htmx
from evals.runs import api, reading, shapes, store
from evals.runs.comparison import CaseChange
from evals.runs.figures import RunFigures
from evals.runs.models import Run
from evals.runs.progress import latest_progress
from traces.agents.lookup import agent_url
from traces.agents.models import Agent
from traces.bodies import read_record

SILENT_US = 15 * MINUTE  # A run that is going and has sent nothing for this long has probably been killed.
BASELINES_OFFERED = 15
TURNS_SHOWN = 200
SETTLING_US = 15 * SECOND  # Late spans, and more traces of evaluate(), may come for this long.


class ChosenRuns(msgspec.Struct):
    run: Annotated[list[shapes.RunId], msgspec.Meta(max_length=100)] = []


class RunLabel(msgspec.Struct):
    label: shapes.Label = ""


@needs(Need.READ)
def runs_page(request: HttpRequest, caller: Caller, query: shapes.RunQuery) -> HttpResponse:
    context = {"listing": reading.list_runs(caller.workspace_id, query), "agent_name": query.agent_name}
    return render(request, "runs/list.html", context)


@needs(Need.READ)
def run_page(request: HttpRequest, caller: Caller, run_id: int, query: shapes.CaseQuery) -> HttpResponse:
    run = store.find_run(caller.workspace_id, run_id)
    figures = RunFigures(run)
    detail, listing = reading.run_detail(figures), reading.list_cases(figures, query)
    quiet_us = now_us() - run.updated_us
    others = Run.objects.filter(agent_id=run.agent_id).exclude(id=run.id).order_by("-id")
    context = {
        "run": detail,
        "total": detail.total,
        "endings": list(detail.summary.endings.items()),
        "progress": latest_progress(run),
        "silent": run.state == Run.State.RUNNING and quiet_us > SILENT_US,
        "live": run.state == Run.State.RUNNING or detail.scoring or quiet_us < SETTLING_US,
        "baselines": others[:BASELINES_OFFERED],
        "listing": listing,
        "query": query,
        **_paging(query, listing.cases, listing.total),
    }
    return render(request, "runs/run_body.html" if is_htmx(request) else "runs/run.html", context)


@needs(Need.READ)
def case_page(request: HttpRequest, caller: Caller, run_id: int, case_id: int) -> HttpResponse:
    row = reading.find_case(caller.workspace_id, run_id, case_id)
    case = reading.case_detail(row)
    result = case.result
    turns = result.turns[:TURNS_SHOWN]
    shown = {turn.turn_index for turn in turns}
    diagnostics = {
        "Events": result.events,
        "Debug log": "\n".join(result.debug_log),
        "The agent's own metrics": result.metrics_reported,
        "Files on the machine that ran it": result.artifacts,
    }
    context = {
        "run": row.run,
        "case": case,
        "result": result,
        "turns": [(turn, [f for f in result.failures if f.turn_index == turn.turn_index]) for turn in turns],
        "loose_failures": [failure for failure in result.failures if failure.turn_index not in shown][:TURNS_SHOWN],
        "diagnostics": [(title, value) for title, value in diagnostics.items() if value],
        "attempts": row.run.cases.filter(key=row.key).order_by("attempt", "id")[:100],
        "scores": store.grades_of(row.trace.scores.all()) if row.trace else [],
        "rest_url": f"/api/v1{case.url}",
    }
    if row.trace and row.run.source == Run.Source.EVALUATE:
        context["trace"] = read_record(row.trace.id)
    return render(request, "runs/case.html", context)


@needs(Need.READ)
def compare_page(request: HttpRequest, caller: Caller, run_id: int, query: shapes.ComparisonQuery) -> HttpResponse:
    comparison = reading.compare_runs(caller.workspace_id, run_id, query)
    context = {
        "comparison": comparison,
        "baseline": comparison.baseline,
        "candidate": comparison.candidate,
        "sides": [("Baseline", comparison.baseline), ("Candidate", comparison.candidate)],
        "test": comparison.test,
        "changes": [(CaseChange(change), count) for change, count in comparison.changes.items() if count],
        "query": query,
        **_paging(query, comparison.cases, comparison.total),
    }
    return render(request, "runs/compare.html", context)


@needs(Need.READ)
def compare_chosen(query: ChosenRuns) -> HttpResponse:
    """The older of the two is the baseline."""
    if len(set(query.run)) != 2:
        raise Invalid("Tick exactly two runs to compare.")
    return redirect(f"/runs/{max(query.run)}/compare?baseline={min(query.run)}")


@needs(Need.WRITE)
def label_run(caller: Caller, run_id: int, form: RunLabel) -> HttpResponse:
    return redirect(api.change_run(caller, run_id, shapes.RunChange(label=form.label)).url)


@needs(Need.WRITE)
def stop_run(caller: Caller, run_id: int) -> HttpResponse:
    return redirect(api.change_run(caller, run_id, shapes.RunChange(state="stopped")).url)


@needs(Need.ADMIN)
def delete_run(request: HttpRequest, caller: Caller, run_id: int) -> HttpResponse:
    agent = store.find_run(caller.workspace_id, run_id).agent
    api.delete_run(caller, run_id)
    messages.success(request, f"Run {run_id} was deleted.")
    return redirect(agent_url(agent.name, "runs"))


@needs(Need.WRITE)
def upload_page(request: HttpRequest, caller: Caller, query: shapes.RunUpload) -> HttpResponse:
    return _upload_form(request, caller, query)


@needs(Need.WRITE)
def upload(request: HttpRequest, caller: Caller, form: shapes.RunUpload) -> HttpResponse:
    try:
        run = api.import_run(request, caller, form)
    except Invalid as error:
        return _upload_form(request, caller, form, str(error))
    if not run.added:
        messages.info(request, "These results were imported before, so nothing was added.")
    for unread in run.errors[:5]:
        messages.warning(request, f"Line {unread.line} was left out. {unread.detail}")
    return redirect(run.url)


def _upload_form(request: HttpRequest, caller: Caller, form: shapes.RunUpload, error: str = "") -> HttpResponse:
    agents = Agent.objects.filter(workspace_id=caller.workspace_id).order_by("name").values_list("name", flat=True)
    context = {"form": form, "agents": agents[:1000], "error": error}
    return render(request, "runs/upload.html", context, status=422 if error else 200)


def _paging(query: shapes.CaseQuery | shapes.ComparisonQuery, shown: Sized, total: int) -> dict[str, Any]:
    end = query.offset + len(shown)
    earlier = max(0, query.offset - query.limit) if query.offset else None
    return {"paging": {"first": query.offset + 1, "last": end, "total": total, "earlier": earlier, "more": end < total}}
