from django.urls import URLPattern

from decimal_web.api.routing import api_path
from evals.evaluators.api import evaluators, judge, scoring

api_patterns = [
    api_path("evaluators", get=evaluators.list_evaluators, post=evaluators.add_evaluator),
    api_path("evaluators/templates", get=evaluators.list_templates),
    api_path("evaluators/register", post=evaluators.register_client_checks),
    api_path("evaluators/try", post=scoring.try_evaluator),
    api_path(
        "evaluators/<trace:evaluator_id>",
        get=evaluators.get_evaluator,
        patch=evaluators.edit_evaluator,
        delete=evaluators.remove_evaluator,
    ),
    api_path(
        "evaluators/<trace:evaluator_id>/score-existing",
        get=scoring.estimate_existing,
        post=scoring.start_scoring_existing,
    ),
    api_path("traces/<trace:trace_id>/evaluate", post=scoring.evaluate),
    api_path("traces/<trace:trace_id>/judge-calls", get=judge.judge_calls),
    api_path("judge", get=judge.judge_status),
    api_path("judge/allowance", put=judge.change_allowance),
    api_path("judge/test", post=judge.test_judge),
]
page_patterns: list[URLPattern] = []
