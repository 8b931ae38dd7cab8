from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from decimal_web.accounts.models import Member, Role
from tests.traces_for_tests import sdk_sample
from traces.agents.lookup import agent_url
from traces.agents.models import Agent, Skill

TAB = "/agents/support?tab=prompt"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def agent(api):
    api.post("agents", {"agent_name": "support", "system_prompt": "One.\nTwo."})
    return Agent.objects.get()


def test_a_browsers_line_breaks_are_no_change(signed_in, agent):
    assert "nothing was saved" in signed_in.post(f"/prompts/{agent.id}", {"text": "One.\r\nTwo."}, follow=True).text


def test_the_tab_compares_a_version_with_the_served_one(signed_in, api, agent):
    api.post("agents/support/prompt/versions", {"text": f"One.\n{MARKUP}", "note": MARKUP})
    html = signed_in.get(f"{TAB}&prompt=2").text
    assert "From version 1 to version 2" in html and "Serve this version" in html and MARKUP not in html
    assert "Serve this version" not in signed_in.get(f"{TAB}&prompt=x").text


def test_a_skill_is_edited_pinned_removed_and_retired(signed_in, api, agent):
    def offered():
        return [(skill["name"], skill["version"]) for skill in api.get("agents/support/skills").json()["skills"]]

    name = f"{MARKUP}/#?"
    signed_in.post("/skills", {"name": name, "description": MARKUP, "body_markdown": MARKUP, "agent_id": agent.id})
    skill = Skill.objects.get()
    signed_in.post(skill.get_absolute_url(), {"description": MARKUP, "body_markdown": "Second."})
    assert offered() == [(name, 2)]
    for path in ("/skills", skill.get_absolute_url(), f"{skill.get_absolute_url()}?version=1", TAB):
        html = signed_in.get(path).text
        assert "&lt;img" in html and MARKUP not in html

    signed_in.post(f"/agent-skills/{agent.id}", {"skill": name, "pin": 1})
    assert offered() == [(name, 1)]
    signed_in.post(f"/skill-state/{skill.uid}", {"is_active": "false"})
    assert offered() == []
    signed_in.post(f"/skill-state/{skill.uid}", {"is_active": "true"})
    signed_in.post(f"/agent-skills/{agent.id}", {"skill": name, "remove": "true"})
    assert (offered(), Skill.objects.get().is_active) == ([], True)


def test_a_viewer_reads_the_prompt_and_gets_no_form(signed_in, agent):
    Member.objects.update(role=Role.VIEWER)
    html = signed_in.get(TAB).text
    assert "One.\nTwo." in html and "<textarea" not in html
    assert signed_in.post(f"/prompts/{agent.id}", {"text": "Mine."}).status_code == 403


@pytest.mark.parametrize("name", [".", "..", "...", "a/../b", "a.."])
def test_an_agents_address_survives_a_browsers_tidying(signed_in, api, name):
    api.post("agents", {"agent_name": name})
    address = urljoin("/agents", agent_url(name, "prompt"))
    assert signed_in.get(address).context["agent"].name == name


def test_a_trace_shows_its_prompt_version_and_skills(signed_in, api):
    trace = sdk_sample("trace-openai-agents-evaluation")
    html = signed_in.get(f"/traces/{api.post('traces', trace).json()['id']}").text
    assert "tab=prompt&amp;prompt=" in html and ", ".join(trace["skills_offered_in_prompt"]) in html


def test_saving_serving_and_adding_a_skill_in_a_browser(server, page):
    def served():
        return server.client.get("agents/support/prompt").json()["system_prompt"]

    server.client.post("agents", json={"agent_name": "support", "system_prompt": "First."})
    page.goto(TAB)
    page.get_by_label("Text").fill("Second.")
    page.get_by_role("button", name="Save as a new version").click()
    expect(page.get_by_text("Version 1 is still served")).to_be_visible()
    assert served() == "First."
    page.get_by_role("button", name="Serve this version").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Version 2 is now served")).to_be_visible()
    assert served() == "Second."

    page.get_by_role("button", name="New skill").click()
    for label, text in {"Name": "tone", "Description": "For every reply.", "Instructions": "Be kind."}.items():
        page.get_by_role("dialog").get_by_label(label).fill(text)
    page.get_by_role("button", name="Create skill").click()
    expect(page.get_by_role("link", name="tone")).to_be_visible()
