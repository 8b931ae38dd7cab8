"""The dialogs that add, edit, pause and remove evaluators. Each is a fragment for htmx."""

import json
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.text import Name, as_text
from evals.evaluators import forms, lifecycle
from evals.evaluators.catalog import OWN_RUBRIC, TEMPLATES, Template
from evals.evaluators.definition import Definition
from evals.evaluators.drafts import EvaluatorEdit, NewEvaluator
from evals.evaluators.estimates import existing_estimate
from evals.evaluators.existing import ExistingTraces, score_existing
from evals.evaluators.health import judge_health
from evals.evaluators.judges.config import judge_config
from evals.evaluators.judges.rubric import RUBRICS
from evals.evaluators.lookup import evaluators_of, find_evaluator
from evals.evaluators.models import Evaluator
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.models import TraceRollup
from evals.verdicts.terms import Area


class Cell(msgspec.Struct):
    agent_name: Name | None = None
    area: Area = Area.QUALITY
    template: Name | None = None


class Switch(msgspec.Struct):
    enabled: bool = False


class Removal(msgspec.Struct):
    delete_scores: bool = False


@needs(Need.WRITE)
def add_dialog(request: HttpRequest, caller: Caller, query: Cell) -> HttpResponse:
    """An area's templates, or the form of one."""
    context = _about_agent(caller, query.agent_name) | {"area": query.area}
    if query.template:
        template = forms.template_named(query.template)
        return _form(request, template, template.definition, context)
    agent_id = figures.agent_id_of(caller.workspace_id, query.agent_name) if query.agent_name else None
    offered = [template for template in (*TEMPLATES.values(), OWN_RUBRIC) if template.area == query.area]
    context |= {
        "areas": list(Area),
        "free": [template for template in offered if not template.is_judge],
        "judges": [template for template in offered if template.is_judge],
        "added": {evaluator.definition.template for evaluator in evaluators_of(caller.workspace_id, agent_id)},
    }
    return render(request, "evaluators/choose.html", context)


@needs(Need.WRITE)
def add_as_it_is(request: HttpRequest, caller: Caller, form: forms.EvaluatorForm) -> HttpResponse:
    evaluator = lifecycle.add_evaluator(caller, NewEvaluator(agent_name=form.agent, template_id=form.template))
    return _saved(request, caller, evaluator, f"Added {evaluator.display_name}.", form.score_existing)


@needs(Need.WRITE)
def add_from_form(request: HttpRequest, caller: Caller, form: forms.EvaluatorForm) -> HttpResponse:
    evaluator = lifecycle.add_evaluator(caller, forms.new_from(request.POST))
    return _saved(request, caller, evaluator, f"Added {evaluator.display_name}.", form.score_existing)


@needs(Need.WRITE)
def edit_dialog(request: HttpRequest, caller: Caller, evaluator_id: str) -> HttpResponse:
    evaluator = find_evaluator(caller.workspace_id, evaluator_id)
    context = _about_agent(caller, evaluator.agent_name)
    context |= {"evaluator": evaluator, "areas": list(Area), "versions": evaluator.versions.order_by("-number")[:20]}
    return _form(request, TEMPLATES.get(evaluator.definition.template, OWN_RUBRIC), evaluator.definition, context)


@needs(Need.WRITE)
def save_edit(request: HttpRequest, caller: Caller, evaluator_id: str, form: forms.EvaluatorForm) -> HttpResponse:
    evaluator = find_evaluator(caller.workspace_id, evaluator_id)
    version = evaluator.version
    lifecycle.edit_evaluator(caller, evaluator, forms.edit_from(request.POST, evaluator))
    if evaluator.version == version:
        return _changed("Saved.")
    return _saved(request, caller, evaluator, f"Saved as version {evaluator.version}.", form.score_existing)


@needs(Need.WRITE)
def switch(caller: Caller, evaluator_id: str, form: Switch) -> HttpResponse:
    evaluator = find_evaluator(caller.workspace_id, evaluator_id)
    lifecycle.edit_evaluator(caller, evaluator, EvaluatorEdit(enabled=form.enabled))
    return _changed(f"{'Resumed' if form.enabled else 'Paused'} {evaluator.display_name}.")


@needs(Need.WRITE)
def remove_dialog(request: HttpRequest, caller: Caller, evaluator_id: str) -> HttpResponse:
    return render(request, "evaluators/remove.html", {"evaluator": find_evaluator(caller.workspace_id, evaluator_id)})


@needs(Need.WRITE)
def remove(caller: Caller, evaluator_id: str, form: Removal) -> HttpResponse:
    evaluator = find_evaluator(caller.workspace_id, evaluator_id)
    job = lifecycle.remove_evaluator(caller, evaluator, delete_scores=form.delete_scores)
    going = " Its scores are being deleted." if job and form.delete_scores else ""
    return _changed(f"Removed {evaluator.display_name}.{going}")


@needs(Need.WRITE)
def existing_dialog(request: HttpRequest, caller: Caller, evaluator_id: str, query: ExistingTraces) -> HttpResponse:
    return _ask_about_existing(request, caller, find_evaluator(caller.workspace_id, evaluator_id), query)


@needs(Need.WRITE)
def start_existing(caller: Caller, evaluator_id: str, form: ExistingTraces) -> HttpResponse:
    job = score_existing(caller, find_evaluator(caller.workspace_id, evaluator_id), form)
    return _changed(f"{job.title}.")


def _about_agent(caller: Caller, agent_name: str | None) -> dict[str, Any]:
    rollups = figures.rollups_in(TraceRollup, caller.workspace_id, TraceFilter(agent_name=agent_name))
    counts = figures.totals(rollups, ("traces", "decided_by_pushes"))
    return counts | {"agent_name": agent_name or "", "judge": judge_config(), "health": judge_health()}


def _form(request: HttpRequest, template: Template, definition: Definition, context: dict[str, Any]) -> HttpResponse:
    rubric = RUBRICS.get(template.id)
    context |= {
        "template": template,
        "definition": definition,
        "setting_fields": forms.setting_fields(template.id, definition.settings),
        "rubric": definition.prompt_template or (rubric.text if rubric else ""),
        "sampling_percent": f"{definition.sampling_rate * 100:.10g}",
        "metadata": "\n".join(f"{key}={as_text(value)}" for key, value in definition.filters.metadata.items()),
    }
    return render(request, "evaluators/form.html", context)


def _saved(request: HttpRequest, caller: Caller, evaluator: Evaluator, notice: str, existing_too: bool) -> HttpResponse:
    """A free check goes on to the existing traces if the box was ticked. A judge first says what they would take."""
    if evaluator.enabled and ExistingTraces().of(evaluator).count().number:
        if evaluator.is_judge and judge_config():
            response = _ask_about_existing(request, caller, evaluator, ExistingTraces(), notice)
            response["HX-Trigger"] = "evaluators-changed"
            return response
        if existing_too and not evaluator.is_judge:
            score_existing(caller, evaluator)
    return _changed(notice)


def _ask_about_existing(
    request: HttpRequest, caller: Caller, evaluator: Evaluator, which: ExistingTraces, notice: str = ""
) -> HttpResponse:
    context = _about_agent(caller, evaluator.agent_name) | {
        "evaluator": evaluator,
        "which": which,
        "windows": {1: "24 hours", 7: "7 days", 30: "30 days", 90: "90 days", 0: "All time"},
        "estimate": existing_estimate(evaluator, which),
        "notice": notice,
    }
    return render(request, "evaluators/existing.html", context)


def _changed(notice: str) -> HttpResponse:
    events = {"close-dialog": True, "notice": notice, "evaluators-changed": True}
    return HttpResponse(headers={"HX-Trigger": json.dumps(events), "HX-Reswap": "none"})
