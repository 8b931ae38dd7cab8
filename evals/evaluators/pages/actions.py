"""The buttons of the trace page's panel and of the judge's panel in Settings."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.errors import Invalid
from evals.evaluators.api import judge
from evals.evaluators.api.scoring import EvaluateRequest
from evals.evaluators.on_demand import evaluate_trace
from traces.rows import find_trace


@needs(Need.WRITE)
def evaluate(caller: Caller, trace_id: str, form: EvaluateRequest) -> HttpResponse:
    for evaluator, result in evaluate_trace(find_trace(caller.workspace_id, trace_id), form.mode, form.evaluator):
        if not result.is_conclusive:
            raise Invalid(f"{evaluator.name} gave no score. {result.reason}")
    return HttpResponse(headers={"HX-Refresh": "true"})


@needs(Need.WRITE)
def test_judge(request: HttpRequest, caller: Caller) -> HttpResponse:
    return render(request, "evaluators/settings_panel.html", {"test": judge.test_judge(caller)})


@needs(Need.ADMIN)
def change_allowance(request: HttpRequest, caller: Caller, form: judge.NewAllowance) -> HttpResponse:
    judge.change_allowance(caller, form)
    response = render(request, "evaluators/settings_panel.html")
    response["HX-Trigger"] = '{"notice": "The allowance is saved."}'
    return response
