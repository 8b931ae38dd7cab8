import json
from pathlib import Path

import pytest

from decimal_web.accounts.models import AuditEvent, Role, Workspace
from evals.evaluators.catalog import TEMPLATES
from evals.evaluators.forms import setting_fields
from tests.conftest import Api
from tests.traces_for_tests import sdk_sample, send


def names(api, query=""):
    return [(each["name"], each["agent_name"]) for each in api.get(f"evaluators{query}").json()["evaluators"]]


def test_templates_cover_every_area_and_describe_their_settings(api):
    reply = api.get("evaluators/templates").json()
    templates = {template["name"]: template for template in reply["templates"]}
    assert sum(template["eval_type"] == "llm_judge" for template in templates.values()) == 11
    free_areas = {template["category"] for template in templates.values() if template["eval_type"] == "deterministic"}
    assert free_areas == set(reply["categories"])
    assert templates["contains"]["settings_schema"]["required"] == ["phrases"]


def test_a_second_evaluator_of_a_name_is_numbered(add):
    added = [add("contains", settings={"phrases": [word]}) for word in "abc"]
    assert [each["name"] for each in added] == ["contains", "contains-2", "contains-3"]
    assert add("completion", name="n" * 255)["name"] == "n" * 255
    assert add("completion", name="n" * 255)["name"] == "n" * 253 + "-2"


def test_the_command_lines_default_category_does_not_move_a_template(add):
    assert add("toxicity_judge", category="quality")["category"] == "safety"
    assert add("completion", category="agentic")["category"] == "agentic"
    assert add(name="tone", eval_type="llm_judge", prompt_template="Polite? {output}")["category"] == "custom"


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "template_id"),
        ({"template_id": "nothing"}, "tool_loop"),
        ({"template_id": "contains"}, "phrases"),
        ({"template_id": "tool_loop", "settings": {"max_repeats": 0}}, "max_repeats"),
        ({"template_id": "tool_loop", "settings": {"repeats": 2}}, "repeats"),
        ({"template_id": "regex_match", "settings": {"pattern": "("}}, "not valid"),
        ({"template_id": "completion", "prompt_template": "Is it good?"}, "prompt_template"),
        ({"template_id": "completion", "eval_type": "llm_judge"}, "eval_type"),
        ({"template_id": "relevance", "settings": {"a": 1}}, "settings"),
        ({"template_id": "relevance", "threshold": 2}, "threshold"),
        ({"template_id": "relevance", "sampling_rate": -1}, "sampling_rate"),
        ({"template_id": "relevance", "filters": {"colour": "red"}}, "colour"),
        ({"name": "tone", "prompt_template": " "}, "prompt_template"),
    ],
)
def test_a_bad_evaluator_is_refused_with_its_cause(api, body, named):
    reply = api.post("evaluators", body)
    assert (reply.status_code, named in reply.json()["detail"]) == (422, True), reply.content
    assert names(api) == []


def test_an_agents_own_evaluator_takes_the_place_of_a_shared_one_even_paused(api, add, work, marks):
    add("completion", agent_name=None)
    add("secret_leak", agent_name=None)
    add("completion", enabled=False)
    assert names(api, "?agent_name=support") == [("secret_leak", None), ("completion", "support")]
    assert names(api, "?agent_name=unheard-of") == [("completion", None), ("secret_leak", None)]
    ours, theirs = send(api), send(api, agent_name="research")
    work()
    assert (marks(ours)["completion"], marks(theirs)["completion"]) == ("paused", 1)


def test_only_a_change_to_what_it_does_makes_a_version(api, add):
    path = f"evaluators/{add('tool_loop')['id']}"
    assert api.patch(path, {"display_name": "Loops", "settings": {"max_repeats": 3}}).json()["version"] == 1
    edited = api.patch(path, {"settings": {"max_repeats": 5}}).json()
    assert (edited["name"], edited["display_name"], edited["version"]) == ("tool_loop", "Loops", 2)
    assert [version["definition"]["settings"]["max_repeats"] for version in edited["versions"]] == [3, 5]
    assert api.patch(path, {"name": "other"}).status_code == 422
    api.patch(path, {"enabled": False})
    api.delete(path)
    actions = AuditEvent.objects.filter(action__startswith="evaluator").order_by("id").values_list("action", flat=True)
    assert [action.split(".")[1] for action in actions] == ["added", "edited", "edited", "paused", "removed"]


def test_an_evaluator_is_found_by_the_beginning_of_its_id_and_only_in_its_workspace(api, add):
    short = add("completion")["id"][:8]
    stranger = Api(Workspace.objects.create(name="Other", slug="other"))
    assert stranger.delete(f"evaluators/{short}").status_code == 404
    assert api.delete(f"evaluators/{short}").json()["deleted"]
    assert api.delete(f"evaluators/{short}").status_code == 404


def test_registering_is_an_upsert_and_the_server_never_runs_those_checks(api, workspace, work, marks):
    body = sdk_sample("evaluators-register")
    sender = Api(workspace, Role.INGEST)
    assert [sender.post("evaluators/register", body).json()["total"] for _ in range(2)] == [2, 2]
    listed = api.get("evaluators").json()["evaluators"]
    assert [(each["name"], each["eval_type"]) for each in listed] == [("cites", "client"), ("tool_answered", "client")]
    trace = send(api, agent_name=listed[0]["agent_name"])
    work()
    assert marks(trace) == {}
    assert api.delete(f"evaluators/{listed[0]['id']}").status_code == 200
    assert len(names(api)) == 1


def test_odd_text_is_ordinary(api, work, marks):
    name = "a/b #\0 \ud83d 名"
    body = {"agent_name": name, "name": name, "template_id": "not_contains", "settings": {"phrases": [name]}}
    added = api.post("evaluators", json.dumps(body)).json()
    trace = send(api, agent_name=added["agent_name"], final_output_preview=added["name"])
    work()
    assert marks(trace) == {added["name"]: 0}


def test_the_docs_list_every_template():
    docs = Path(__file__).parents[3] / "docs"
    for template in TEMPLATES.values():
        page = (docs / ("judges.md" if template.is_judge else "evaluators.md")).read_text()
        assert docs_row(template) in page


def docs_row(template):
    cells = [f"`{template.id}`", template.area.label, template.description]
    if not template.is_judge:
        fields = setting_fields(template.id, {})
        cells.append(", ".join(f"`{f.name}`" + (f" ({json.dumps(f.value)})" if f.value else "") for f in fields))
    return f"| {' | '.join(cells)} |"
