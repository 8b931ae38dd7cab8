import base64

import pytest
from django.test import Client

from decimal_web.accounts.keys import create_key
from decimal_web.accounts.models import Role
from evals.verdicts.models import Score
from tests.otlp_for_tests import TRACE_ID, agent_span, request_of


@pytest.fixture
def post(workspace):
    secret = base64.b64encode(f"pk-lf-any:{create_key(workspace.id, Role.INGEST, 'tests')}".encode()).decode()
    client = Client(headers={"Authorization": f"Basic {secret}"})
    assert client.get("/api/public/projects").json()["data"][0]["name"] == "Team"

    def post_json(path, body):
        return client.post(f"/api/public/{path}", body, "application/json")

    assert post_json("otel/v1/traces", request_of(agent_span())).status_code == 200
    return post_json


def score(name, value, **fields):
    return {"id": name, "traceId": TRACE_ID, "name": name, "value": value} | fields


def stored():
    return sorted(Score.objects.filter(source="langfuse").values_list("name", "score", "reason"))


def test_boolean_scores_and_those_from_0_to_1_are_kept_and_others_refused_with_a_reason(post):
    kept = [score("a", True), score("b", 0, dataType="BOOLEAN"), score("c", 0.25, comment="Vague.")]
    refused = [score("d", 4), score("e", "good"), score("f", 1, dataType="CATEGORICAL"), score("g", 1, traceId=None), 7]
    reply = post("scores", kept + refused)

    assert (reply.status_code, reply.json()["accepted"], reply.json()["rejected"]) == (207, 3, 5)
    assert reply.json()["errors"][0]["message"].startswith("Score 4: `value` is refused. The value 4 is not a number")
    assert stored() == [("a", 1, ""), ("b", 0, ""), ("c", 0.25, "Vague.")]


def test_one_score_alone(post):
    assert post("scores", score("a", 1)).json() == {"id": "a"}
    assert post("scores", score("a", 5)).status_code == 400
    assert stored() == [("a", 1, "")]


def test_scores_from_an_older_sdk(post):
    events = [("score-create", score("a", 1)), ("trace-create", {}), ("score-create", score("b", 9))]
    batch = [{"id": str(number), "type": kind, "body": body} for number, (kind, body) in enumerate(events)]
    reply = post("ingestion", {"batch": batch}).json()
    assert ([item["id"] for item in reply["successes"]], {item["id"] for item in reply["errors"]}) == (
        ["0"],
        {"1", "2"},
    )
    assert stored() == [("a", 1, "")]
