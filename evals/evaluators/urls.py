from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.evaluators.api import evaluators, judge, scoring
from evals.evaluators.pages import actions, dialogs, trials

ONE = "evaluators/<trace:evaluator_id>"  # Its id, or the id's beginning, as for a trace.

api_patterns = [
    api_path("evaluators", get=evaluators.list_evaluators, post=evaluators.add_evaluator),
    api_path("evaluators/templates", get=evaluators.list_templates),
    api_path("evaluators/register", post=evaluators.register_client_checks),
    api_path("evaluators/try", post=scoring.try_evaluator),
    api_path(ONE, get=evaluators.get_evaluator, patch=evaluators.edit_evaluator, delete=evaluators.remove_evaluator),
    api_path(f"{ONE}/score-existing", get=scoring.estimate_existing, post=scoring.start_scoring_existing),
    api_path("traces/<trace:trace_id>/evaluate", post=scoring.evaluate),
    api_path("traces/<trace:trace_id>/judge-calls", get=judge.judge_calls),
    api_path("judge", get=judge.judge_status),
    api_path("judge/allowance", put=judge.change_allowance),
    api_path("judge/test", post=judge.test_judge),
]
page_patterns = [
    page_path("evaluators/new", "evaluator-new", get=dialogs.add_dialog, post=dialogs.add_from_form),
    page_path("evaluators/add", "evaluator-add", post=dialogs.add_as_it_is),
    page_path("evaluators/try", "evaluator-try", post=trials.trial),
    page_path("evaluators/monthly", "evaluator-monthly", post=trials.monthly_calls),
    page_path(f"{ONE}/edit", "evaluator-edit", get=dialogs.edit_dialog, post=dialogs.save_edit),
    page_path(f"{ONE}/switch", "evaluator-switch", post=dialogs.switch),
    page_path(f"{ONE}/remove", "evaluator-remove", get=dialogs.remove_dialog, post=dialogs.remove),
    page_path(f"{ONE}/existing", "evaluator-existing", get=dialogs.existing_dialog, post=dialogs.start_existing),
    page_path("traces/<trace:trace_id>/evaluate", "trace-evaluate", post=actions.evaluate),
    page_path("settings/judge/test", "judge-test", post=actions.test_judge),
    page_path("settings/judge/allowance", "judge-allowance", post=actions.change_allowance),
]
