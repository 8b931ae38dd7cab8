import pytest

from evals.evaluators.models import Owed, Provider, Question


@pytest.fixture
def add(api):
    """Adds an evaluator to the agent `support`, and returns the API's reply."""

    def add_one(template_id=None, **fields):
        reply = api.post("evaluators", {"agent_name": "support", "template_id": template_id} | fields)
        assert reply.status_code == 200, reply.content
        return reply.json()

    return add_one


@pytest.fixture
def marks(api):
    """A trace's scores and causes by name, as `eval-breakdown` gives them, without the built-ins."""

    def read(trace_id):
        breakdown = api.get(f"traces/{trace_id}/eval-breakdown").json()
        groups = [group for group in breakdown["source_groups"] if group["source"] != "built_in"]
        scores = {score["name"]: score["score"] for group in groups for score in group["scores"]}
        return scores | {check["name"]: check["cause"] for check in breakdown["unscored"]}

    return read


@pytest.fixture
def later(work):
    """Does the work as if every lease and back-off had ended."""

    def run():
        Owed.objects.update(due_us=0)
        Question.objects.update(due_us=0)
        Provider.objects.update(resume_us=0)
        work()

    return run
