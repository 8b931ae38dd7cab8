import pytest

from evals.otlp.assembly import receive
from evals.runs.models import Progress
from tests.evals.runs.helpers import cases_of, reply, results, run_attempts, upload
from tests.judge_server import Status, answer, judge  # noqa: F401
from traces.formats.otlp.pieces import Pieces
from traces.record import Span

FIND = {"name": "find", "args": {"order": "A1"}}


def tool_span(parent):
    values = {"openinference.span.kind": "TOOL", "tool.name": "find", "input.value": '{"order": "A1", "deep": true}'}
    times = {"start_us": parent["start_us"], "end_us": parent["end_us"]}
    return Span("ab" * 8, "find", parent["span_id"], attributes=values, **times)


def test_each_expectation_gives_its_kind(api, work):
    table = [
        ({"contains": ["SHIPPED"], "not_contains": ["sorry"]}, reply("It has  shipped."), "passed", []),
        (
            {"contains": ["late"], "not_contains": ["ship"]},
            reply("Shipped"),
            "failed",
            ["text_mismatch", "text_present"],
        ),
        ({"not_contains": ["sorry"]}, reply(" "), "failed", ["no_content"]),
        ({"expected": "paris"}, reply("Paris.\n"), "passed", []),
        ({"expected": '{"a": 1, "b": 2}'}, reply('{"b":2,"a":1.0}'), "passed", []),
        ({"expected": "1"}, reply("true"), "failed", ["answer_mismatch"]),
        ({"tools": [FIND]}, reply("ok", tool_calls=[{"name": "find", "args": '{"order": "A1"}'}]), "passed", []),
        ({"tools": [FIND]}, reply("ok", tool_calls=[{"name": "find"}]), "failed", ["function_args_mismatch"]),
        ({"tools": [FIND, FIND]}, reply("ok", tool_calls=[FIND]), "failed", ["missing_function_call"]),
        ({}, reply("ok"), "skipped", []),
        ({}, reply(failure="timeout", error="No reply."), "failed", ["timeout"]),
        ({"contains": ["a"]}, reply(failure="connect_failed", error="Refused."), "errored", ["connect_failed"]),
        ({"criteria": ["Is polite"]}, reply("ok"), "errored", ["no_judge"]),
        ({"criteria": ["Is polite"], "contains": ["x"]}, reply("ok"), "failed", ["text_mismatch", "no_judge"]),
    ]
    run_id, _ = run_attempts(api, *[([{"input": "Hi", **turn}], [given]) for turn, given, *_ in table])
    work()
    cases = cases_of(api, run_id)
    for index, (_, _, outcome, kinds) in enumerate(table):
        case = cases[f"case {index}"]
        assert (case["outcome"], [f["kind"] for f in case["result"]["failures"]]) == (outcome, kinds), index
    run = api.get(f"runs/{run_id}").json()
    assert (run["scoring"], run["joined"], run["pass_rate"]["total"]) == (0, 0, 11)
    assert api.get("traces/eval/stats").json()["verdict_breakdown"] == {"pass": 4, "fail": 7, "review": 0}


def test_turns_after_a_crash_are_not_run(api, work):
    turns = [{"input": "a", "contains": ["one"]}, {"input": "b"}, {"input": "c", "contains": ["three"]}]
    run_id, _ = run_attempts(api, (turns, [reply("one"), reply(failure="agent_error", error="HTTP 500")]))
    work()
    run = api.get(f"runs/{run_id}").json()
    assert run["summary"]["turns"] == {"passed": 1, "failed": 1, "not_run": 1}
    assert [(group["kind"], group["turn"]) for group in run["failure_groups"]] == [("agent_error", 2)]


@pytest.mark.parametrize(("turn", "outcome"), [(0, "passed"), (1, "failed")])
def test_late_spans_join_the_turn_that_named_them(api, work, workspace, turn, outcome):
    replies = [reply("one"), reply("two")]
    run_id, (trace_id,) = run_attempts(api, ([{"input": "a", "tools": [FIND]}, {"input": "b"}], replies))
    work()
    assert api.get(f"runs/{run_id}").json()["cases"]["failed"] == 1
    receive(workspace.id, {trace_id: Pieces([tool_span(replies[turn])])})
    work()
    run, trace = api.get(f"runs/{run_id}").json(), api.get(f"traces/{trace_id}").json()
    assert (run["cases"][outcome], run["joined"], run["scoring"]) == (1, 1, 0)
    assert (trace["source_type"], trace["agent_name"], trace["eval_verdict"]) == ("evaluation", "shop", outcome[:4])
    assert len(api.get("runs").json()["runs"]) == 1


def test_the_agents_evaluators_are_awaited_and_count(api, work):
    api.post("evaluators", {"agent_name": "shop", "template_id": "json_valid"})
    answers = ['{"answer": "yes", "n": 1}', "yes"]
    run_id, _ = run_attempts(api, *[([{"input": "a"}], [reply(text)]) for text in answers])
    assert api.get(f"runs/{run_id}").json()["scoring"] == 2
    work()
    run = api.get(f"runs/{run_id}").json()
    assert (run["scoring"], run["cases"]["passed"], run["cases"]["failed"]) == (0, 1, 1)
    assert [(check["name"], check["passed"], check["failed"]) for check in run["checks"]] == [("json_valid", 1, 1)]


def test_the_judge_is_asked_once_for_each_criterion(api, work, judge):  # noqa: F811
    replies = {"Kindly": answer(1), "Rudely": answer(0, "It is rude."), "Oddly": Status(400)}
    judge.default = lambda request: next(given for word, given in replies.items() if word in request.prompt)
    run_id, _ = run_attempts(api, *[([{"input": "a", "criteria": ["Is polite"]}], [reply(word)]) for word in replies])
    work()
    cases = cases_of(api, run_id)
    assert [cases[f"case {index}"]["outcome"] for index in range(3)] == ["passed", "failed", "errored"]
    assert cases["case 1"]["reason"] == "It is rude."
    assert cases["case 2"]["result"]["failures"][0]["kind"] == "judge_no_verdict"
    assert sum("Kindly" in request.prompt and "Is polite" in request.prompt for request in judge.requests) == 1


def test_an_attempt_needs_a_reserved_trace_id(api):
    run_id = api.post("runs", {"agent_name": "shop", "source": "runner"}).json()["id"]
    attempt = {"name": "a", "trace_id": "ab" * 16, "turns": [{"input": "a"}], "replies": [reply("b")]}
    assert "not reserved" in api.post(f"runs/{run_id}/cases", {"attempts": [attempt]}).json()["detail"]
    assert api.get("traces").json()["traces"] == []


def test_a_run_that_has_ended_takes_no_more(api):
    run_id, _ = run_attempts(api, ([{"input": "a"}], [reply("b")]))
    assert api.patch(f"runs/{run_id}", {"state": "stopped"}).json()["state"] == "stopped"
    assert api.patch(f"runs/{run_id}", {"state": "finished"}).status_code == 409
    assert api.post(f"runs/{run_id}/cases", {"attempts": []}).status_code == 409


def test_masking_hides_the_text_and_changes_no_outcome(api, work):
    assert api.put("data-policy", {"mask": ["emails"]}).status_code == 200
    turns = [{"input": "Write to me", "contains": ["sales@example.com"]}]
    run_id, _ = run_attempts(api, *[(turns, [reply(f"Ask {box}@example.com")]) for box in ("sales", "help")])
    api.post(f"runs/{run_id}/progress", {"status": "user", "text": "I am buyer@example.com"})
    imported = upload(api, results(**{"a@example.com": "P", "b@example.com": "F"})).json()
    work()
    cases = cases_of(api, run_id)
    assert [cases[f"case {index}"]["outcome"] for index in range(2)] == ["passed", "failed"]
    assert imported["flaky_cases"] == 0
    assert "example.com" not in str([cases, cases_of(api, imported["id"]), Progress.objects.get().text])
