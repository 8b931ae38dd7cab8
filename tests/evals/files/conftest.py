import pytest

from evals.evaluators.drafts import NewEvaluator
from evals.evaluators.lifecycle import add_evaluator


@pytest.fixture
def judged_agent(caller, settings):
    """The tests count what is owed to its judge, and never run the loop that would call it."""
    settings.JUDGE_MODEL = "openai:any"
    for template in ("relevance", "completion"):
        add_evaluator(caller, NewEvaluator(agent_name="bot", template_id=template))
