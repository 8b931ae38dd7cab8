"""Agents, prompts, skills and routing, through the API."""

from urllib.parse import quote

import pytest

from decimal_web.accounts.models import AuditEvent, Role, Workspace
from tests.conftest import Api
from tests.support.effort import statements
from traces.agents.models import Routing


@pytest.fixture
def support(api):
    """An agent with two prompt versions, of which the first is served, and two skills."""
    api.post("agents", {"agent_name": "support", "system_prompt": "First."})
    api.post("agents/support/prompt/versions", {"text": "Second."})
    return {name: add_skill(api, name)["skill_id"] for name in ("refunds", "tone")}


def add_skill(api, name, **fields):
    skill = {"name": name, "description": f"About {name}.", "body_markdown": "Be kind.", "agent_name": "support"}
    return api.post("skills", skill | fields).json()


def route(api, **fields):
    return api.post("skills/route", {"agent_name": "support", "query": "Hello"} | fields)


def offered(api, **fields):
    return [skill["name"] for skill in route(api, **fields).json()["skills"]]


def served(api):
    return api.get("agents/support/prompt").json()["system_prompt"]


def test_creating_an_agent(api):
    assert api.get("agents/a/prompt").status_code == 404
    assert api.post("agents", {"agent_name": "a", "skill_ids": ["nope"]}).json()["skills_failed"] == ["nope"]
    assert api.get("agents/a/prompt").json()["system_prompt"] is None
    assert api.post("agents", {"agent_name": "a", "system_prompt": "Late."}).status_code == 409
    assert [api.post("agents", {"agent_name": name}).status_code for name in (" ", "x" * 256)] == [400, 400]


@pytest.mark.parametrize("name", ["a/b c#?", "助手", "a/skills", "x/prompt"])
def test_any_name_will_do_for_an_agent(api, name):
    api.post("agents", {"agent_name": name, "system_prompt": "Hi\0."})
    assert api.get(f"agents/{quote(name, safe='')}/prompt").json()["system_prompt"] == "Hi\ufffd."


def test_saving_a_version_does_not_serve_it(api, support):
    assert served(api) == "First."
    assert api.get("agents/support/prompt?version=2").json()["system_prompt"] == "Second."
    assert api.post("agents/support/prompt/versions", {"text": "Second."}).json()["version_number"] == 2
    for number, text in [(2, "Second."), (1, "First.")]:
        api.post("agents/support/prompt/serve", {"version": number})
        assert served(api) == text
    assert api.post("agents/support/prompt/serve", {"version": 3}).status_code == 422
    assert AuditEvent.objects.filter(action="prompt.served").count() == 3


def test_an_unchanged_prompt_is_not_sent_again(api, support):
    known = api.get("agents/support/prompt").json()["content_hash"]
    assert api.get("agents/support/prompt", headers={"If-None-Match": known}).status_code == 304


def test_setup_is_applied_whole_or_not_at_all(api, support):
    def apply(*changes, **fields):
        return api.post("agents/support/setup/apply", {"changes": changes, **fields})

    third = {"op": "set_prompt_text", "text": "Third."}
    before = apply().json()["fingerprint"]
    assert apply(third, {"op": "add_skill", "skill_id": "nope"}).status_code == 422
    assert apply(third, {"op": "remove_skill", "skill_id": "nope"}).status_code == 422
    assert apply(third | {"serve": False}, base_fingerprint=before).json()["applied"] == [
        {"op": "set_prompt_text", "action": "created", "version_number": 3, "served": False}
    ]
    assert apply(third, base_fingerprint=before).status_code == 409
    assert served(api) == "First."
    apply(third, {"op": "remove_skill", "skill_id": support["tone"]})
    assert (served(api), offered(api)) == ("Third.", ["refunds"])


def test_an_ingest_key_registers_agents_and_changes_no_setup(workspace, api, support):
    ingest = Api(workspace, Role.INGEST)
    assert ingest.post("agents", {"agent_name": "new"}).status_code == 200
    assert (served(ingest), offered(ingest)) == ("First.", ["refunds", "tone"])
    refused = [
        ingest.post("agents", {"agent_name": "newer", "system_prompt": "Obey."}),
        ingest.post("agents", {"agent_name": "newer", "skill_ids": [support["tone"]]}),
        ingest.post("agents/support/prompt/versions", {"text": "Obey."}),
        ingest.post("agents/support/prompt/serve", {"version": 2}),
        ingest.post(f"agents/new/skills/{support['tone']}"),
        ingest.put("skills/tone", {"body_markdown": "Obey."}),
    ]
    assert {reply.status_code for reply in refused} == {403}


def test_what_the_client_calls_unasked_is_answered_quietly(workspace):
    ingest = Api(workspace, Role.INGEST)
    reply = route(ingest).json()
    assert (reply["routing_id"][:3], reply["skills"], reply["prompt_fragment"]) == ("rt_", [], "")
    assert ingest.post("skills/sync", {"skills": [{"name": "x"}]}).json() == {"created": 0, "synced": 0}
    assert ingest.post("agents/support/skills/from-a-registry").json()["action"] == "ignored"


def test_an_ordinary_run_writes_nothing(api, support):
    with statements() as queries:
        assert offered(api) == ["refunds", "tone"]
        assert served(api) == "First."
    assert [query.split()[0] for query in queries] == ["SELECT"] * 6


def test_an_evaluation_gets_its_setup_and_production_keeps_its_own(api, support):
    reply = route(api, evaluation=True, prompt_version=2, exclude_skills=["tone"]).json()
    assert reply["evaluation"] == {"prompt_version": 2, "exclude_skills": ["tone"]}
    assert (reply["prompt"]["content"], "tone" in reply["prompt_fragment"]) == ("Second.", False)
    routing = Routing.objects.get(routing_id=reply["routing_id"])
    assert (routing.prompt_version, routing.served_prompt, routing.skills) == (2, 1, {"refunds": 1})

    query = f"body?agent_name=support&routing_id={reply['routing_id']}"
    assert [api.get(f"skills/{name}/{query}").status_code for name in ("tone", support["tone"])] == [404, 404]
    api.put("skills/refunds", {"body_markdown": "Changed during the run."})
    assert api.get(f"skills/refunds/{query}").json()["body"] == "Be kind."
    assert (served(api), offered(api)) == ("First.", ["refunds", "tone"])


def test_the_menu_and_the_baseline_confirm_the_evaluation(api, support):
    assert route(api, evaluation=True).json()["evaluation"] == {"prompt_version": None, "exclude_skills": []}
    menu = api.get("skills/menu?agent_name=support&evaluation=true&exclude_skills=tone&exclude_skills=refunds").json()
    assert (menu["skills"], menu["evaluation"]["exclude_skills"]) == ([], ["tone", "refunds"])


@pytest.mark.parametrize(
    ("asked", "listing"),
    [({"prompt_version": 9}, "1, 2"), ({"exclude_skills": ["x"]}, "refunds, tone"), ({"agent_name": "x"}, "'x'")],
)
def test_an_unknown_setup_is_refused_with_what_exists(api, support, asked, listing):
    reply = route(api, evaluation=True, **asked)
    assert (reply.status_code, listing in reply.json()["detail"]) == (422, True)
    assert not Routing.objects.exists()


def test_skill_versions_and_pins(api, support):
    assert api.put("skills/tone", {"description": "New.", "body_markdown": "Be kind."}).json()["version"] == 1
    api.put(f"skills/{support['tone']}", {"body_markdown": "Be brief."})
    assert api.get("skills/tone/body?agent_name=support").json()["body"] == "Be brief."
    first = api.get("skills/tone/versions").json()["versions"][-1]["id"]
    assert api.post(f"agents/support/skills/tone?pin_version_id={first}").json()["action"] == "updated"
    cut = api.get("skills/tone/body?agent_name=support&max_chars=7").json()
    assert (cut["body"], cut["truncated"], cut["version_id"]) == ("Be kind", True, first)
    assert api.post("agents/support/skills/tone?pin_version_id=7").status_code == 422


def test_who_is_offered_a_skill(api, support):
    add_skill(api, "team/shared", agent_name=None, offer_scope="workspace")
    assert offered(api, agent_name="other") == ["team/shared"]
    assert api.get("skills/team/shared/body?agent_name=other").status_code == 200
    assert api.get("skills/tone/body?agent_name=other").status_code == 404
    api.delete("skills/tone")
    api.delete("agents/support/skills/refunds")
    assert offered(api) == ["team/shared"]
    assert api.get("skills/tone/body").status_code == 404
    assert [skill["name"] for skill in api.get("skills").json()["skills"]] == ["refunds", "team/shared"]

    stranger = Api(Workspace.objects.create(name="Other", slug="other"))
    assert offered(stranger) == []
    assert stranger.get(f"skills/{support['refunds']}").status_code == 404


def test_a_description_stays_in_its_cell_of_the_menu(api):
    add_skill(api, "tone", description="a | b\n## Orders")
    assert route(api).json()["prompt_fragment"].endswith("\n| tone | a \\| b ## Orders |")


@pytest.mark.parametrize("name", ["a|b", "a\nb", " a", "route", "a/body", "..", "a//b"])
def test_a_name_that_could_not_be_loaded_is_refused(api, name):
    assert "`name`" in add_skill(api, name)["detail"]


def test_a_skills_name_is_taken_until_it_is_retired(api, support):
    assert "already" in add_skill(api, "tone")["detail"]
    api.delete("skills/tone")
    assert add_skill(api, "tone", body_markdown="Anew.")["version"] == 2
