import json
from itertools import permutations
from uuid import uuid4

import pytest

from tests.traces_for_tests import push, sdk_sample, send


def breakdown(api, trace_id):
    return api.get(f"traces/{trace_id}/eval-breakdown").json()


def grades(api, trace_id):
    return {(s["name"], s["source"]): s for s in api.get(f"traces/{trace_id}").json()["eval_scores"]}


def test_the_clients_built_ins_give_way_by_name_and_not_by_source(api):
    trace_id = api.post("traces", sdk_sample("trace-langchain")).json()["id"]
    assert set(grades(api, trace_id)) == {("cites", "custom"), ("tool_answered", "custom"), ("json_valid", "builtin")}


@pytest.mark.parametrize("value", [1.01, -0.1, "0.5", None, True, float("nan"), [1], 10**400])
def test_a_bad_value_is_refused_in_a_push_and_set_aside_in_a_trace(api, value):
    trace_id = send(api, scores={"odd": value, "fine": 1})
    found = breakdown(api, trace_id)
    assert (found["eval_verdict"], found["incomplete"], found["quality_avg"]) == ("pass", True, 1)
    assert [(check["name"], check["cause"]) for check in found["unscored"]] == [("odd", "error")]

    reply = push(api, trace_id, good=0, bad=value)
    assert reply.status_code == 422
    assert "scores[1].score" in reply.json()["detail"]
    assert len(grades(api, trace_id)) == 1


def test_a_check_that_raised_is_no_score_and_replaces_none(api):
    raised = {"name": "relevance", "score": 0, "passed": False, "metadata": {"evaluator_error": "quota"}}
    trace_id = send(api, eval_scores=[raised])
    assert breakdown(api, trace_id)["eval_verdict"] is None
    assert "quota" in breakdown(api, trace_id)["unscored"][0]["reason"]
    push(api, trace_id, "batch_eval", relevance=0.9)
    api.post(f"traces/{trace_id}/eval-scores", {"source": "batch_eval", "scores": [raised]})
    assert grades(api, trace_id)["relevance", "batch_eval"]["score"] == 0.9


@pytest.mark.parametrize(
    "source",
    ["deepeval", "LangSmith", "braintrust", "ragas", "built_in", "deterministic", "llm_judge", "compat_engine"],
)
def test_reserved_sources_are_refused(api, source):
    reply = push(api, send(api), source, tone=1)
    assert reply.status_code == 422
    assert f"{source.lower()}-import" in reply.json()["detail"]


def test_a_push_needs_a_source_and_a_trace(api):
    assert "source" in api.post(f"traces/{send(api)}/eval-scores", {"scores": []}).json()["detail"]
    assert push(api, uuid4(), tone=1).status_code == 404


def test_a_trace_cannot_speak_for_the_servers_checks(api):
    trace_id = send(api, eval_scores=[{"name": "a", "score": 1, "source": "llm_judge"}, {"name": "b", "score": 1}])
    assert set(grades(api, trace_id)) == {("a", "sdk"), ("b", "sdk")}


def test_the_outer_source_and_its_label_win(api):
    trace_id = send(api)
    for sample in ("eval-scores-batch-eval", "eval-scores-langsmith"):
        api.post(f"traces/{trace_id}/eval-scores", sdk_sample(sample))
    groups = {group["source"]: group for group in breakdown(api, trace_id)["source_groups"]}
    assert set(groups) == {"batch_eval", "langsmith-import", "built_in"}
    assert (groups["langsmith-import"]["source_label"], groups["langsmith-import"]["source_avg"]) == ("LangSmith", 0.9)


def test_a_push_disputes_a_direct_pass_and_does_not_overturn_it(api):
    trace_id = send(api, scores={"cites": 1})
    push(api, trace_id, tone=0)
    assert [breakdown(api, trace_id)[key] for key in ("eval_verdict", "disputed")] == ["pass", True]


def test_a_pass_that_ended_in_an_error_is_disputed(api):
    assert breakdown(api, send(api, scores={"cites": 1}, status="error"))["disputed"]


def test_a_push_corrects_a_direct_grade_which_stays_direct(api):
    trace_id = send(api, scores={"cites": 0})
    push(api, trace_id, "custom", cites=0.6)
    assert breakdown(api, trace_id)["eval_verdict"] == "pass"  # As a pushed grade, 0.6 would be a review.


def test_any_order_of_a_trace_and_its_pushes_ends_the_same(api):
    steps = [
        lambda trace_id: send(api, id=trace_id, scores={"cites": 0, "short": 1}),
        lambda trace_id: push(api, trace_id, "custom", cites=0.6),
        lambda trace_id: push(api, trace_id, tone=0.1),
    ]
    endings = []
    for order in permutations(steps):
        trace_id = send(api, status="running")
        for step in order:
            step(trace_id)
        endings.append(breakdown(api, trace_id) | {"trace_id": None})
    assert endings[0]["eval_verdict"] == "pass"
    assert all(ending == endings[0] for ending in endings)


def test_a_second_push_revises_a_verdict_that_came_from_pushes(api):
    trace_id = send(api)
    assert push(api, trace_id, a=1).json()["eval_verdict"] == "pass"
    assert push(api, trace_id, b=0).json()["eval_verdict"] == "review"
    assert push(api, trace_id, a=0).json()["eval_verdict"] == "fail"


@pytest.mark.parametrize(
    ("name", "category", "area"),
    [
        ("tone", None, "quality"),
        ("tone", "safety", "safety"),
        ("tone", "quality:safety", "safety"),
        ("tone", "quality:structural", "quality"),
        ("tool_loop", "quality", "agentic"),
        ("tool_loop", "rag", "rag"),
        ("schema", "compatibility", None),
    ],
)
def test_the_area_of_a_grade_from_elsewhere(api, name, category, area):
    trace_id = send(api, eval_scores=[{"name": name, "score": 1, "category": category}])
    assert grades(api, trace_id)[name, "sdk"]["area"] == area
    assert breakdown(api, trace_id)["eval_verdict"] == ("pass" if area else None)


def test_a_decision_is_saved_and_then_follows_later_scores(api):
    trace_id = send(api)
    assert api.get(f"traces/{trace_id}").json()["compat_status"] is None
    decision = api.generic("POST", f"traces/{trace_id}/decision", content_type="application/json").json()
    assert (decision["verdict"], decision["quality_avg"]) == ("keep", 0.98)
    push(api, trace_id, tone=0.1)
    assert api.get(f"traces/{trace_id}").json()["compat_status"] == "drop"


def test_batch_decision_by_ids_and_by_manifest(api):
    def decide(**body):
        return json.loads(api.post("traces/batch-decision", body).getvalue())

    manifest_id, unknown = str(uuid4()), str(uuid4())
    good, bad = send(api, scores={"a": 1}, manifest_id=manifest_id), send(api, scores={"a": 0})
    reply = decide(trace_ids=[good, bad, unknown])
    assert reply["verdict_counts"] == {"keep": 1, "repair": 0, "replay": 0, "drop": 1}
    assert (reply["total"], reply["not_found"]) == (2, [unknown])
    by_manifest = decide(manifest_id=manifest_id)
    assert [decision["trace_id"] for decision in by_manifest["decisions"]] == [good]
    assert decide()["total"] == 0
    push(api, good, "custom", a=0)
    assert [decision["verdict"] for decision in decide(trace_ids=[bad, good])["decisions"]] == ["drop", "drop"]


def test_an_annotation_is_stored_and_moves_no_verdict(api):
    trace_id = send(api, scores={"a": 1})
    assert api.post(f"traces/{trace_id}/annotations", {"label": "thumbs_down", "notes": "Too slow"}).json()["id"]
    trace = api.get(f"traces/{trace_id}").json()
    assert (trace["annotations"][0]["notes"], trace["eval_verdict"]) == ("Too slow", "pass")
    assert api.post(f"traces/{trace_id}/annotations", {"rating": 6}).status_code == 422
