"""What a draft in the Add or Edit form would do: its results on the latest traces, and its calls in a month."""

import msgspec
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.text import Name
from evals.evaluators import forms
from evals.evaluators.definition import Definition
from evals.evaluators.estimates import monthly_estimate
from evals.evaluators.lookup import find_evaluator
from evals.evaluators.models import Evaluator
from evals.evaluators.on_demand import try_draft

TRIED_ON = 5


class Editing(msgspec.Struct):
    evaluator: Name | None = None


@needs(Need.WRITE)
def trial(request: HttpRequest, caller: Caller, form: Editing) -> HttpResponse:
    agent_name, draft, _ = _draft(request.POST, caller, form)
    tried = try_draft(caller.workspace_id, agent_name, draft, TRIED_ON)
    return render(request, "evaluators/trial.html", {"tried": tried})


@needs(Need.WRITE)
def monthly_calls(request: HttpRequest, caller: Caller, form: Editing) -> HttpResponse:
    posted = request.POST.copy()
    posted["prompt_template"] = posted.get("prompt_template", "").strip() or "A rubric that is not written yet."
    estimate = monthly_estimate(caller.workspace_id, *_draft(posted, caller, form))
    suggested = f"{(estimate.suggested_sampling_rate or 0) * 100:g}"
    return render(request, "evaluators/monthly.html", {"estimate": estimate, "suggested_percent": suggested})


def _draft(posted: QueryDict, caller: Caller, form: Editing) -> tuple[str | None, Definition, Evaluator | None]:
    if form.evaluator:
        evaluator = find_evaluator(caller.workspace_id, form.evaluator)
        return evaluator.agent_name, forms.draft_from(posted, evaluator), evaluator
    new = forms.new_from(posted)
    return new.agent_name, new.definition, None
