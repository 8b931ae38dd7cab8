import json
from datetime import timedelta
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from decimal_web.accounts.models import Role
from decimal_web.clock import DAY, HOUR, now_us
from decimal_web.jobs.models import Job
from evals.compatibility import rescoring, tasks
from evals.ingest.store import store_traces
from tests.conftest import Api
from tests.manifests_for_tests import MODEL, PROMPT, REWRITTEN, register, register_partial, run, tool
from tests.traces_for_tests import push
from traces import record
from traces.agents.models import Agent

FIRST = {"tools": [tool("lookup", "id"), tool("refund")], "prompts": {"system": PROMPT}, "models": MODEL}
SECOND = FIRST | {"tools": [tool("lookup", "order_id")]}


@pytest.fixture
def history(api):
    """Three traces on v1, after which v2 removes one tool and changes the other's schema."""
    first = register(api, **FIRST)
    traces = [run(api, first, *tools, scores={"ok": 1}) for tools in ([], ["lookup"], ["lookup", "refund"])]
    return {"traces": traces, "first": first, "second": register(api, **SECOND)}


def statuses(api, traces):
    return [api.get(f"traces/{trace_id}").json()["compat_status"] for trace_id in traces]


def rescore(api, work):
    api.post("agents/support/compatibility")
    work()
    return api.get("agents/support/compatibility").json()


def let_an_hour_pass():
    Agent.objects.update(current_since_us=now_us() - HOUR)


def test_the_impact_and_its_links(api, work, history):
    run(api, history["first"], "refund", source_type="evaluation")
    assert api.get("agents/support/compatibility").json()["impact"] is None
    impact = rescore(api, work)["impact"]
    assert [share["traces"] for share in impact["verdicts"]] == [1, 1, 0, 1]
    assert [(part["part"], part["change"], part["verdict"], part["traces"]) for part in impact["blamed"]] == [
        ("tool:refund", "removed", "drop", 1),
        ("tool:lookup", "schema changed", "repair", 2),
    ]
    for figure in (impact, *impact["verdicts"], *impact["blamed"]):
        assert len(api.get(f"traces?{urlsplit(figure['url']).query}").json()["traces"]) == figure["traces"]
    assert {api.get(f"traces/{trace_id}").json()["eval_verdict"] for trace_id in history["traces"]} == {"pass"}


def test_a_trace_without_its_own_agents_manifest_gets_no_score(api, work, history):
    foreign = register(api, agent_name="other", **FIRST)
    traces = [run(api, manifest_id, "refund") for manifest_id in (None, foreign, str(uuid4()))]
    rescore(api, work)
    assert [api.get(f"traces/{trace_id}/eval-breakdown").json()["compat_avg"] for trace_id in traces] == [None] * 3


def test_a_new_version_is_scored_once_it_has_stood_for_an_hour(api, work, history):
    work()
    assert statuses(api, history["traces"]) == [None] * 3
    let_an_hour_pass()
    work()
    work()
    assert (statuses(api, history["traces"]), Job.objects.count()) == (["keep", "repair", "drop"], 1)

    run(api, history["first"])  # A rollback.
    work()
    assert statuses(api, history["traces"]) == ["keep", "repair", "drop"]
    let_an_hour_pass()
    work()
    assert statuses(api, history["traces"]) == ["keep"] * 3


@pytest.mark.parametrize("was_finished", [True, False])
def test_a_version_that_was_soon_rolled_back_leaves_no_trace_unscored(api, work, history, monkeypatch, was_finished):
    api.post("agents/support/compatibility")
    if was_finished:
        work()
    brief = run(api, register(api, **SECOND | {"tools": [tool("search")]}), "search")
    work()
    register(api, **SECOND)
    monkeypatch.setattr(tasks, "SETTLING_TIME", 0)
    work()
    assert (statuses(api, [*history["traces"], brief]), Job.objects.count()) == (["keep", "repair", "drop", "drop"], 2)


def test_cancelled_scoring_is_not_started_again(api, work, history):
    api.post(f"jobs/{api.post('agents/support/compatibility').json()['id']}/cancel")
    let_an_hour_pass()
    work()
    assert (statuses(api, history["traces"]), Job.objects.count()) == ([None] * 3, 1)


def test_scoring_stops_when_its_target_changes(api, work, history):
    job = api.post("agents/support/compatibility").json()
    assert api.post("agents/support/compatibility").json()["id"] == job["id"]
    register(api, **FIRST)
    work()
    assert "target changed" in api.get(f"jobs/{job['id']}").json()["error"]


def test_scoring_goes_through_every_trace_in_steps(api, work, workspace, history, monkeypatch):
    monkeypatch.setattr(rescoring, "TRACES_A_STEP", 4)
    fields = {"agent": "support", "manifest_id": history["first"].replace("-", ""), "start_us": now_us() - DAY}
    store_traces(workspace.id, [record.Trace(id=uuid4().hex, **fields) for _ in range(9)])
    state = rescore(api, work)
    assert (state["job"]["done"], state["impact"]["with_verdict"]) == (12, 12)


def test_a_pinned_target_stays_until_it_is_released(api, work, history):
    api.put("agents/support/compatibility", {"target_manifest_id": history["first"]})
    let_an_hour_pass()
    work()
    assert statuses(api, history["traces"]) == ["keep"] * 3
    api.put("agents/support/compatibility", {})
    work()
    assert statuses(api, history["traces"]) == ["keep", "repair", "drop"]
    assert api.put("agents/support/compatibility", {"target_version": "v9"}).status_code == 422


def test_a_sub_agent_counts_as_used_when_it_sent_a_child_trace(api, work):
    first = register(api, subagents=[{"name": "billing"}])
    traces = [run(api, first), run(api, first)]
    run(api, None, agent_name="billing", parent_trace_id=traces[0])
    register(api, subagents=[{"name": "shipping"}])
    rescore(api, work)
    assert statuses(api, traces) == ["replay", "keep"]


def test_an_override_holds_for_its_target_until_it_is_cleared(api, work, history):
    trace_id = history["traces"][2]

    def override(verdict, target="second"):
        body = {"target_manifest_id": history[target], "override_verdict": verdict}
        return api.patch(f"traces/{trace_id}/compatibility", body).json()

    reply = override("repair")
    assert (reply["compat_status"], reply["computed_verdict"]) == ("repair", "drop")
    assert reply["overrides"][0]["set_by"] == "key tests"
    push(api, trace_id, tone=0.9)
    assert override("replay", "first")["compat_status"] == "repair"
    for parts, expected in [(FIRST, "replay"), (FIRST | {"models": None}, "keep"), (SECOND, "repair")]:
        register(api, **parts)
        rescore(api, work)
        assert statuses(api, [trace_id]) == [expected]
    assert override(None)["compat_status"] == "drop"


def test_an_override_needs_no_manifest_but_refuses_a_wrong_one(api, workspace):
    path = f"traces/{run(api, None)}/compatibility"
    foreign = register(api, agent_name="other")
    assert api.patch(path, {"override_verdict": "drop"}).json()["compat_status"] == "drop"
    bodies = [{}, {"override_verdict": "pass"}, {"override_verdict": "keep", "target_manifest_id": foreign}]
    assert [api.patch(path, body).status_code for body in bodies] == [422] * 3
    assert Api(workspace, Role.VIEWER).patch(path, {"override_verdict": "keep"}).status_code == 403


def test_the_summary_never_gives_a_viewer_stale_counts(api, workspace, history):
    viewer = Api(workspace, Role.VIEWER)
    assert viewer.get("agents/support/compat-summary").status_code == 409
    summary = api.get("agents/support/compat-summary").json()
    assert (summary["old_version"], summary["new_version"], summary["total_traces"]) == ("v1", "v2", 3)
    assert summary["component_impact"] == {"refund": {"drop": 1}, "lookup": {"repair": 2}}
    assert viewer.get("agents/support/compat-summary").json() == summary
    assert viewer.get("agents/support/compat-summary?recompute=true").status_code == 403


def test_batch_decision_for_a_declaration_takes_the_partial_manifests_that_joined_it(api):
    def decided(manifest_id):
        reply = json.loads(api.post("traces/batch-decision", {"manifest_id": manifest_id}).getvalue())
        return [decision["trace_id"] for decision in reply["decisions"]]

    declared, partial = register(api, **FIRST), register_partial(api, "lookup")
    traces = [run(api, declared), run(api, partial, "lookup")]
    run(api, register(api, **SECOND))
    assert (decided(declared), decided(partial)) == (traces, traces[1:])


def test_one_version_is_no_transition(api):
    first = register(api, **FIRST)
    assert api.get("agents/support/compat-summary").json()["status"] == "no_transition"
    assert api.get(f"manifests/{first}/diff").json()["diff"] is None


def test_the_diff_of_two_manifests(api, history):
    third = register(api, **FIRST | {"tools": [tool("search")], "prompts": {"system": REWRITTEN}})
    diff = api.get(f"manifests/{third[:12]}/diff").json()["diff"]
    assert (diff["old_manifest_id"], diff["summary"]["max_severity"]) == (history["second"], "major")
    tools, prompt = diff["changed_surfaces"]
    assert (tools["details"], prompt["severity"]) == (["lookup removed", "search added"], "major")


def test_a_diff_spells_out_no_hashes(api, history):
    third = register(api, **SECOND | {"models": {"default": {"provider": "openai", "model": "gpt-4o-mini"}}})
    (change,) = api.get(f"manifests/{third}/diff").json()["diff"]["changed_surfaces"]
    assert change["details"] == ["model version: 'gpt-4o' → 'gpt-4o-mini'"]


def test_versions_are_listed_with_their_changes_and_the_machines_results(api, workspace, history):
    run(api, history["first"], scores={"ok": 0}, age=timedelta(days=400))
    run(api, history["first"], scores={"ok": 0}, source_type="evaluation")
    second, first = api.get("versions?agent_name=support").json()["versions"]
    assert (second["name"], second["is_current"], second["severity"]) == ("v2", True, "major")
    assert (first["results"]["traces"], first["results"]["pass_rate"]["rate"]) == (4, 0.75)


def test_versions_from_opentelemetry_are_compared_by_their_first_traces(api, workspace):
    for name, model, prompt in [("1.0", "gpt-4o", PROMPT), ("1.1", "claude", PROMPT + " Thanks.")]:
        call = record.LlmCall(model=model, messages=[record.Message("system", prompt)])
        store_traces(workspace.id, [record.Trace(id=uuid4().hex, service_version=name, llm_calls=[call])])
    newer = api.get("versions?agent_name=unknown").json()["versions"][0]
    assert [(change["surface"], change["severity"]) for change in newer["changes"]] == [
        ("model_runtime", "major"),
        ("prompt_stack", "minor"),
    ]
