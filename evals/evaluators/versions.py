"""Makes evaluators' new versions."""

from django.db.models import Max

from decimal_web.storage import workspace_turn
from evals.evaluators.lookup import versions_on
from evals.evaluators.models import Evaluator, EvaluatorVersion
from evals.verdicts.terms import LLM_JUDGE


def save_new_version(evaluator: Evaluator, author: str) -> None:
    """Call it in the workspace's turn."""
    workspace_id, agent_id = evaluator.workspace_id, evaluator.agent_id
    everywhere = EvaluatorVersion.objects.filter(workspace_id=workspace_id)
    earlier = (versions_on(workspace_id, agent_id) if agent_id else everywhere).filter(name=evaluator.name)
    evaluator.version = (earlier.aggregate(last=Max("number"))["last"] or 0) + 1
    evaluator.save()
    evaluator.versions.create(
        workspace_id=workspace_id,
        agent_id=agent_id,
        name=evaluator.name,
        number=evaluator.version,
        definition_json=evaluator.definition_json,
        author=author,
    )


def note_new_model(model: str) -> None:
    """A judge that now runs on another model is another judge, and its new rate is no change in the agent."""
    judges = Evaluator.objects.filter(eval_type=LLM_JUDGE)
    for workspace_id in set(judges.values_list("workspace_id", flat=True)):
        with workspace_turn(workspace_id):
            for judge in judges.filter(workspace_id=workspace_id):
                if not judge.definition.model:
                    save_new_version(judge, f"the server, whose model became {model}")
