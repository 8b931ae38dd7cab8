from itertools import product

import pytest
from django.template import engines
from playwright.sync_api import expect

from decimal_web.accounts.models import Member, Role
from evals.evaluators.models import Evaluator
from evals.review.labels import NewLabel, give_label
from evals.review.models import Handout
from evals.review.templatetags.review import trust_links
from evals.verdicts.filters import TraceFilter
from tests.evals.review.scored import add_judge, grade, judged, store, trace
from tests.judge_server import JudgeServer, answer
from tests.support.programs import wait_for
from tests.traces_for_tests import sent_trace
from traces.agents.models import Agent

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def include(rf, caller):
    """Renders a piece as the dashboard's pages include it."""
    request = rf.get("/")
    request.caller = caller
    return lambda source, **context: engines["django"].from_string(source).render(context | {"request": request})


def test_the_sample_shows_no_score_until_it_is_answered(signed_in, workspace, caller):
    judge = add_judge(caller)
    (row,) = judged(workspace, judge, [False], output=MARKUP)
    address = f"/review?queue=random&judge_id={judge.public_id}"
    page = signed_in.get(address).text
    assert "Does the answer address what the user asked?" in page
    assert not any(giveaway in page for giveaway in ("So it reads.", "badge bad", row.get_absolute_url(), MARKUP))
    assert "The judge said" in signed_in.post(address, {"action": "pass", "trace_id": row.public_id}).text
    assert "So it reads." in signed_in.get(f"/judges/{judge.public_id}").text


def test_a_viewer_holds_no_trace(signed_in, workspace):
    store(workspace, [trace(grade(1), grade(0, "facts"))])
    Member.objects.update(role=Role.VIEWER)
    assert "Labelling needs the role editor" in signed_in.get("/review").text
    assert not Handout.objects.exists()


def test_a_label_is_given_and_cleared_on_the_trace_page(signed_in, workspace):
    (row,) = store(workspace, [trace(grade(1))])
    signed_in.post(f"{row.get_absolute_url()}/label", {"action": "fail", "note": MARKUP})
    page = signed_in.get(row.get_absolute_url()).text
    assert "Labelled fail by admin@example.com" in page
    assert MARKUP not in page
    signed_in.post(f"{row.get_absolute_url()}/label", {"action": "clear"})
    row.refresh_from_db()
    assert row.verdict == "pass"


def test_all_cells_share_two_queries(workspace, caller, django_assert_num_queries):
    own = add_judge(caller)
    add_judge(caller, None)
    store(workspace, [trace(agent="other")])
    for row in judged(workspace, own, [True] * 30):
        give_label(caller, row, NewLabel(label="fail", judge_id=own.public_id))
    Evaluator.objects.update(enabled=True)
    agents = list(Agent.objects.order_by("name").values_list("id", flat=True))
    with django_assert_num_queries(2):
        links = trust_links(workspace.id, agents)
    cells = [links.get(cell, "") for cell in product(agents, ["quality", "safety"])]
    assert ["not yet validated" in cells[0], cells[1], "unreliable" in cells[2], cells[3]] == [True, "", True, ""]


def test_too_few_labels_link_to_the_queue(include, workspace, caller):
    judge = add_judge(caller)
    judged(workspace, judge, [True, False])
    context = {"agent": judge.agent, "check_name": judge.name, "scope": TraceFilter(days=30)}
    piece = include('{% include "review/corrected_rate.html" %}', **context)
    assert "Judge says 50%. Correcting it needs 30 more labels." in piece
    assert f"/review?queue=random&amp;judge_id={judge.public_id}" in piece


def test_a_group_goes_to_a_dataset(signed_in, api, workspace):
    rows = store(workspace, [trace(grade(0, reason=MARKUP)), trace(grade(0, reason=MARKUP)), trace(grade(1))])
    (group,) = api.get("failure-groups").json()["groups"]
    address = f"/datasets/add?{TraceFilter(**group['filter']).query_string}"
    card = signed_in.get("/failure-groups").text
    assert address.replace("&", "&amp;") in card
    assert MARKUP not in card
    assert [row.public_id in signed_in.get(address).text for row in rows] == [True, True, False]


def press(page, key):
    """And wait until the next trace is in place."""
    shown = page.query_selector("#review > *")
    page.keyboard.press(key)
    shown.wait_for_element_state("hidden")


def test_labelling_by_keyboard_moves_the_verdict_the_judges_page_and_the_matrix(start_server, open_page):
    with JudgeServer(lambda request: answer(0 if "Go away." in request.prompt else 1)) as provider:
        server = start_server(**provider.environment())
        judge = server.client.post("evaluators", json={"template_id": "relevance", "agent_name": "support"}).json()
        undecided = sent_trace(agent_name="other", scores={"tone": 1, "facts": 0})
        rude = [sent_trace(final_output_preview="Go away.") for _ in range(6)]
        server.client.post("traces/batch", json=[undecided, *rude, *(sent_trace() for _ in range(24))])
        report = f"judges/{judge['id']}"
        wait_for(lambda: server.client.get(report).json()["correction"]["judge_rate"]["total"] == 30)
        page = open_page(server)

        page.goto("/review")
        page.keyboard.type("nSkips a fact.")
        page.keyboard.press("Escape")
        press(page, "p")
        press(page, "u")
        expect(page.locator("[name=note]")).to_have_value("Skips a fact.")
        press(page, "f")
        expect(page.get_by_text("Nothing waits for you here")).to_be_visible()
        assert server.client.get(f"traces/{undecided['id']}").json()["eval_verdict"] == "fail"

        assert "Judge not yet validated" in server.browser.get("/evaluate").text
        page.goto(f"/review?queue=random&judge_id={judge['id']}")
        for _ in range(30):
            press(page, "f" if page.get_by_text("Go away.").count() else "p")
        page.goto("/evaluate")
        page.get_by_role("link", name="Judge validated").press("Enter")
        expect(page.get_by_text("It passes 100% of good answers and fails 100% of bad answers")).to_be_visible()
        expect(page.get_by_text("Judge says 80%. Corrected with 30 labels: 80%")).to_be_visible()

        provider.default = answer(1)
        page.get_by_role("button", name="Edit").press("Enter")
        page.locator("[name=prompt_template]").fill("Is {output} in English?")
        page.get_by_role("button", name="Replay 30 labelled traces").press("Enter")
        old_against_new = page.get_by_text("The new judge agrees with 24 of 30 labels. Version 1 agreed with 30.")
        expect(old_against_new).to_be_visible(timeout=30_000)
        assert "in English?" in provider.requests[-1].prompt
