import json
from collections import Counter

import pytest

from decimal_web.clock import DAY, now_us
from evals.runs.models import Run
from evals.runs.pipecat import is_pipecat_result, read_result
from tests.conftest import Api
from tests.evals.runs.helpers import PIPECAT, cases_of, results, sample_lines, upload
from tests.traces_for_tests import push, sdk_sample

EXPECTED = json.loads((PIPECAT / "expected.json").read_text())["files"]


def verdicts(api):
    return api.get("traces/eval/stats").json()["verdict_breakdown"]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_gives_its_counts_and_adds_nothing_the_second_time(api, signed_in, name):
    expected = EXPECTED[name]
    run = upload(api, (PIPECAT / name).read_bytes()).json()
    cases, of_setup = dict(expected["cases"]), expected.get("failed_for_harness_reasons", 0)
    cases |= {"failed": cases["failed"] - of_setup, "errored": cases["errored"] + of_setup}
    assert run["summary"]["cases"] == cases
    assert run["summary"]["endings"] == expected["endings_by_kind"]
    for key in ("turns", "failures_by_kind", "metric_failures_by_kind"):
        assert run["summary"][key] == expected[key]
    assert run["flaky_cases"] == sum(repeat["flaky"] for repeat in expected.get("repeats", []))
    assert (run["added"], run["errors"], run["state"]) == (expected["lines"], [], "finished")

    again = upload(api, (PIPECAT / name).read_bytes().replace(b"\n", b"\r\n")).json()
    assert (again["id"], again["added"]) == (run["id"], 0)
    assert api.get(f"runs/{run['id']}").json()["summary"] == run["summary"]
    assert verdicts(api) == {"pass": cases["passed"], "fail": cases["failed"], "review": 0}
    for url in [run["url"], *(case["url"] for case in api.get(f"runs/{run['id']}/cases").json()["cases"])]:
        assert signed_in.get(url).status_code == 200


@pytest.mark.parametrize("name", [name for name in EXPECTED if "records" in EXPECTED[name]])
def test_each_line_is_read_as_its_record_says(name):
    for line, record in zip(sample_lines(name), EXPECTED[name]["records"], strict=True):
        result = read_result(line)
        assert (result.name, result.attempt) == (record["scenario"], record["attempt"])
        if simulation := result.simulation:
            assert (result.outcome, simulation.goal_met) == (record["outcome"], record["goal_met"])
            given = Counter(verdict.verdict for metric in simulation.metrics for verdict in metric.verdicts)
            assert given == +Counter(record["turn_verdicts"])
        else:
            assert [turn.status for turn in result.turns] == record["turns"]
            assert [failure.kind for failure in result.failures] == record["failure_kinds"]


def test_an_expectation_that_a_broken_judge_left_open_is_not_a_failed_check(api):
    run = upload(api, sample_lines("scripted.results.jsonl")[8:9]).json()
    assert [(check["failed"], check["unscored"]) for check in run["checks"]] == [(0, 1)]


def test_a_trace_is_not_taken_for_a_result():
    assert not is_pipecat_result(sdk_sample("trace-generic"))


def test_the_words_of_a_scripted_case_come_from_its_debug_log():
    turn = read_result(sample_lines("api.asdict.jsonl")[1]).turns[1]
    assert (turn.status, turn.output) == ("failed", "A new chain is 45 euros.")
    assert "chain" in turn.input


def test_a_cut_off_line_is_reported_and_the_whole_file_adds_only_its_trace(api):
    whole = (PIPECAT / "repeat.results.jsonl").read_bytes()
    run = upload(api, whole[:-300]).json()
    assert (run["added"], run["unread_lines"], run["errors"][0]["line"]) == (5, 1, 6)
    assert "not valid JSON" in run["errors"][0]["detail"]
    assert upload(api, whole).json()["added"] == 6
    assert verdicts(api) == {"pass": 5, "fail": 1, "review": 0}
    assert api.delete(f"runs/{run['id']}").status_code == 200
    assert verdicts(api) == {"pass": 5, "fail": 1, "review": 0}


def test_new_kinds_and_odd_text_are_kept(api, signed_in):
    script, simulation = sample_lines("scripted.results.jsonl")[2], sample_lines("simulations.results.jsonl")[0]
    script["failures"][0] |= {"kind": "items", "reason": "<b>\0\ud83d"}
    run = upload(api, [script, simulation | {"ended_by": "power_cut", "confidence": float("nan"), "new": 1}]).json()
    assert (run["summary"]["failures_by_kind"], run["summary"]["endings"]) == ({"items": 1}, {"power_cut": 1})
    page = signed_in.get(run["url"]).text
    assert "Turn 2: items, 1 case" in page
    assert "Power cut" in page
    assert "&lt;b&gt;\ufffd\ufffd" in page


def test_a_turn_without_a_verdict_is_a_no_and_the_judges_fault(api, signed_in):
    line = sample_lines("simulations.results.jsonl")[2]
    line["metrics"][0]["failure_kind"] = "judge_no_verdict"
    line["metrics"][0]["verdicts"][1]["verdict"] = "none"
    run = upload(api, [line]).json()
    assert run["cases"]["failed"] == 1
    assert [(g["kind"], g["turn"], g["about_setup"]) for g in run["failure_groups"]] == [("judge_no_verdict", 2, True)]
    assert "The judge's fault" in signed_in.get(cases_of(api, run["id"])[line["scenario"]]["url"]).text


def test_evaluators_read_only_the_cases_that_hold_text(api, work):
    for template, settings in [("completion", {}), ("required_tools", {"tools": ["book_repair"]})]:
        added = api.post("evaluators", {"agent_name": "shop", "template_id": template, "settings": settings})
        assert added.status_code < 300
    lines = sample_lines("scripted.results.jsonl")[:1] + sample_lines("api.asdict.jsonl")[4:5]
    run = upload(api, lines).json()
    work()
    cases = cases_of(api, run["id"])
    assert {grade[2] for grade in cases["shop/opening_hours"]["grades"]} == {"not_applicable"}
    assert [case["outcome"] for case in cases.values()] == ["failed", "passed"]
    assert "required_tools" in cases["counter/collect_tonight"]["reason"]


def test_a_case_follows_its_traces_later_scores(api):
    run_id = upload(api, results(a="P")).json()["id"]
    trace_id = cases_of(api, run_id)["a"]["trace_id"]
    for tone, outcome in [(0, "failed"), (1, "passed")]:
        push(api, trace_id, tone=tone)
        assert api.get("runs").json()["runs"][0]["cases"][outcome] == 1


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        (b"", {}, "empty"),
        ((PIPECAT / "tune_up.conversation.json").read_bytes(), {}, "not a Pipecat result"),
        (b"\x89PNG\xff", {}, "UTF-8"),
        ([{"scenario": "a", "passed": True, "turns": 3}], {}, "turns"),
        (results(a="P"), {"agent_name": ""}, "agent_name"),
    ],
)
def test_a_bad_upload_is_refused_and_makes_no_run(api, content, fields, message):
    reply = upload(api, content, **fields)
    assert (reply.status_code, api.get("runs").json()["runs"]) == (422, [])
    assert message in reply.json()["detail"]


def test_retention_deletes_a_run_with_the_cases_that_have_no_trace(api, work):
    old, new = (upload(api, results(**{name: "E"})).json()["id"] for name in "ab")
    Run.objects.filter(id=old).update(updated_us=now_us() - 31 * DAY)
    api.put("data-policy", {"retention_days": 30})
    work()
    assert [run["id"] for run in api.get("runs").json()["runs"]] == [new]


def test_another_workspace_sees_nothing_of_a_run(api, workspace):
    run_id = upload(api, results(a="P")).json()["id"]
    case_id = cases_of(api, run_id)["a"]["id"]
    other = Api(type(workspace).objects.create(name="Other", slug="other"))
    own_id = upload(other, results(a="P")).json()["id"]
    paths = [run_id, f"{run_id}/cases", f"{run_id}/cases/{case_id}", f"{own_id}/compare?baseline={run_id}"]
    assert {other.get(f"runs/{path}").status_code for path in paths} == {404}
    assert upload(other, results(b="P"), run_id=run_id).status_code == 404
