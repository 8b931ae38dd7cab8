import pytest

from evals.evaluators.catalog import TEMPLATES
from evals.evaluators.forms import setting_fields
from evals.evaluators.models import Evaluator
from tests.judge_server import Say, Status
from tests.traces_for_tests import push, send

HTMX = {"headers": {"HX-Request": "true"}}
NEEDED = {"phrases": ["a <b>", " c"], "pattern": r"\d+ ", "tools": ["search"], "schema": {"type": "object"}}
TICKED = 'name="score_existing" value="true" checked'


def text_of(client, path):
    reply = client.get(path)
    assert reply.status_code == 200
    return " ".join(reply.text.split())


def test_one_click_in_the_dialog_adds_a_free_check_and_scores_existing_traces(api, signed_in, work, marks):
    trace = send(api)
    dialog = text_of(signed_in, "/evaluators/new?agent_name=support&area=safety")
    assert dialog.index("No secrets") < dialog.index("No toxicity")
    assert TICKED in dialog and "DECIMAL_JUDGE_MODEL" in dialog
    form = {"agent_name": "support", "template": "secret_leak", "score_existing": "true"}
    assert "evaluators-changed" in signed_in.post("/evaluators/add", form, **HTMX)["HX-Trigger"]
    work()
    assert marks(trace) == {"secret_leak": 1}


def test_the_dialog_warns_when_pushed_scores_decide(api, signed_in):
    push(api, send(api), tone=1)
    dialog = text_of(signed_in, "/evaluators/new?agent_name=support&area=quality")
    assert "Pushed scores now decide" in dialog and TICKED not in dialog


@pytest.mark.parametrize("template", [name for name, template in TEMPLATES.items() if not template.is_judge])
def test_saving_a_form_as_it_was_shown_changes_nothing(signed_in, add, template):
    settings = {field.name: NEEDED[field.name] for field in setting_fields(template, {}) if field.name in NEEDED}
    added = add(template, settings=settings, sampling_rate=0.07, filters={"metadata": {"tier": 2}})
    path = f"/evaluators/{added['id']}/edit"
    shown = text_of(signed_in, path)
    form = {"sampling_percent": "7", "filter_metadata": "tier=2"}
    for field in setting_fields(template, added["settings"]):
        assert f'name="setting_{field.name}"' in shown
        form[f"setting_{field.name}"] = "true" * field.value if field.kind == "checkbox" else field.text
    assert signed_in.post(path, form, **HTMX).status_code == 200
    assert Evaluator.objects.get().version == 1


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ({"template": "tool_loop", "setting_max_repeats": "many"}, "Most identical calls"),
        ({"template": "json_valid", "setting_schema": "{"}, "JSON Schema"),
        ({"template": "completion", "filter_metadata": "tier"}, "key=value"),
        ({"template": "rubric"}, "rubric"),
    ],
)
def test_a_bad_form_says_what_is_wrong(signed_in, form, said):
    reply = signed_in.post("/evaluators/new", form, **HTMX)
    assert reply.status_code == 422 and said in reply.text


def test_a_new_judge_states_its_calls_and_asks_before_it_reads_existing_traces(api, signed_in, work, judge):
    send(api)
    form = {"agent_name": "support", "name": "kind", "prompt_template": "Is it kind?", "score_existing": "true"}
    assert "30 calls a month" in signed_in.post("/evaluators/monthly", form, **HTMX).text
    assert "1 judge call<" in signed_in.post("/evaluators/new", form, **HTMX).text
    work()
    assert judge.requests == []


def test_the_list_pauses_retries_and_removes(api, signed_in, add, work, judge):
    judge.script(Say("<b>Hm.</b>"))
    path = f"/evaluators/{add('relevance')['id']}"
    trace = send(api)
    work()
    assert "Retry 1 error" in text_of(signed_in, "/agents/support?tab=evals")
    assert "&lt;b&gt;Hm." in text_of(signed_in, f"/traces/{trace}")
    assert signed_in.post(f"/traces/{trace}/evaluate", {"evaluator": "relevance"}, **HTMX)["HX-Refresh"]
    signed_in.post(f"{path}/switch", {"enabled": "false"}, **HTMX)
    assert "Resume" in text_of(signed_in, "/agents/support?tab=evals")
    assert "Delete its scores" in text_of(signed_in, f"{path}/remove")
    signed_in.post(f"{path}/remove", {"delete_scores": "true"}, **HTMX)
    assert api.get(f"traces/{trace}/eval-breakdown").json()["eval_verdict"] is None


def test_a_wrong_key_shows_one_banner_and_settings_tests_the_judge(api, signed_in, add, work, judge):
    judge.script(Status(401), Status(401))
    add("relevance")
    add("toxicity")
    send(api)
    work()
    assert text_of(signed_in, "/evaluate").count("Judging is paused") == 1
    assert "The judge works" in signed_in.post("/settings/judge/test", **HTMX).text
    work()
    signed_in.post("/settings/judge/allowance", {"monthly_calls": "3"}, **HTMX)
    assert "3 of 3 calls" in text_of(signed_in, "/settings")
    assert "judge calls is used" in text_of(signed_in, "/evaluate")
