"""An agent under test that is traced by the `decimalai` client."""

import sys
from uuid import uuid4

import pytest

from decimal_web.clock import to_datetime
from evals.runs.client_spans import spans_of_client_trace
from evals.verdicts.verify import differences
from tests.evals.runs.helpers import reply, run_attempts
from tests.traces_for_tests import recorded_runs
from traces.formats.otlp.assemble import assemble
from traces.formats.otlp.pieces import Pieces, joined
from traces.formats.sdk import read_trace
from traces.formats.values import RUN_SESSION

FIND = {"name": "find", "args": {"order": "A1"}}
AGENT = """
import json, sys
import decimalai

request = json.load(sys.stdin)
decimalai.init()
with decimalai.start_trace(agent_name="shop", session_id=request["session_id"]) as trace:
    trace.set_input(request["input"])
    if "A1" in request["input"]:
        trace.log_tool_call(name="find", input={"order": "A1"}, output="shipped")
    trace.log_llm_call(model="gpt-4o-mini", input=[], output={"content": "Shipped."}, input_tokens=30, output_tokens=4)
    trace.set_output("Shipped.")
    trace_id = trace.get_trace_id()
decimalai.flush()
decimalai.eval(trace_id, name="tone", score=0.9)
print("Shipped.")
"""
CASES = """
{"id": "looks", "turns": ["Hello", {"input": "Where is A1?", "tool": {"name": "find", "args": {"order": "A1"}}}]}
{"id": "guesses", "input": "Where is B2?", "contains": "shipped"}
"""


def client_trace(case_uid, during, field="session_id", **fields):
    """It calls the tool `find` in the turn that had this reply."""
    return {
        "id": str(uuid4()),
        "agent_name": "another name",
        field: RUN_SESSION + case_uid,
        "started_at": to_datetime(during["start_us"] + 1).isoformat(),
        "ended_at": to_datetime(during["end_us"]).isoformat(),
        "spans": [{"span_type": "tool", "name": "find", "input_preview": FIND["args"]}],
    } | fields


def test_a_case_traced_by_the_real_client_counts_once_and_is_judged_with_its_tool_calls(server, tmp_path):
    check = {"agent_name": "shop", "template_id": "required_tools", "settings": {"tools": ["find"]}}
    server.client.post("evaluators", json=check).raise_for_status()
    (tmp_path / "agent.py").write_text(AGENT)
    (tmp_path / "cases.jsonl").write_text(CASES.lstrip())
    arguments = (str(tmp_path / "cases.jsonl"), "--agent=shop", f"--command={sys.executable} {tmp_path / 'agent.py'}")

    done = server.cli("run", *arguments, **server.client_env())

    assert "joined 2 of 2 cases" in done.stderr
    cases = {case["name"]: case for case in server.client.get(f"runs/{done.stdout.strip()}/cases").json()["cases"]}
    assert {name: case["outcome"] for name, case in cases.items()} == {"looks": "passed", "guesses": "failed"}
    assert cases["guesses"]["reason"].startswith("required_tools: ")
    listed = server.client.get("traces").json()["traces"]
    assert {trace["id"] for trace in listed} == {case["trace_id"] for case in cases.values()}
    assert server.client.get("traces/eval/stats").json()["total_evaluated"] == 2
    trace = server.client.get(f"traces/{cases['looks']['trace_id']}").json()
    assert ([call["name"] for call in trace["tool_calls"]], trace["total_tokens"]) == (["find"], 68)
    assert "tone" in server.client.get(f"traces/{trace['id']}/eval-scores").text


@pytest.mark.parametrize(("field", "turn", "outcome"), [("session_id", 0, "passed"), ("parent_trace_id", 1, "failed")])
def test_a_late_trace_joins_the_turn_that_it_began_in(api, signed_in, work, workspace, field, turn, outcome):
    first = reply("one")
    replies = [first, reply("two", start_us=first["end_us"] + 10, end_us=first["end_us"] + 900)]
    run_id, (uid,) = run_attempts(api, ([{"input": "a", "tools": [FIND]}, {"input": "b"}], replies))
    work()
    sent = client_trace(uid, replies[turn], field)
    assert [api.post("traces", sent).json()["duplicate"] for _ in range(2)] == [False, True]
    work()
    run, (only,) = api.get(f"runs/{run_id}").json(), api.get("traces").json()["traces"]
    assert (run["cases"][outcome], run["joined"], run["scoring"]) == (1, 1, 0)
    trace = api.get(f"traces/{sent['id']}").json()
    assert (trace["id"], trace["agent_name"], trace["output"]) == (only["id"], "shop", "two")
    assert len(trace["tool_calls"]) == 1
    assert signed_in.get(f"/traces/{sent['id']}").status_code == 200
    assert differences(workspace.id) == []


def test_a_call_that_is_traced_and_also_in_the_reply_counts_once(api, work):
    given = reply("ok", tool_calls=[FIND | {"id": "call_1"}])
    _, (uid,) = run_attempts(api, ([{"input": "a"}], [given]))
    api.post("traces/batch", [client_trace(uid, given)])
    work()
    assert len(api.get(f"traces/{uid}").json()["tool_calls"]) == 1


def test_its_scores_grade_the_case(api, work):
    given = reply("ok")
    run_id, (uid,) = run_attempts(api, ([{"input": "a", "contains": ["ok"]}], [given]))
    score = {"name": "polite", "score": 0.9, "passed": False, "source": "custom", "category": "safety"}
    api.post("traces", client_trace(uid, given, eval_scores=[score]))
    work()
    assert api.get(f"runs/{run_id}").json()["cases"]["failed"] == 1
    assert api.get("traces?area=safety&area_result=failed&check=polite&source=custom").json()["total"] == 1


def test_a_trace_that_names_no_case_is_kept_by_itself(api):
    production = api.post("traces", {"agent_name": "shop"}).json()["id"]
    for uid in (uuid4().hex, production):
        api.post("traces", client_trace(uid, reply()))
    assert api.get("traces?kind=evaluation").json()["total"] == 2
    assert api.get(f"traces/{production}").json()["tool_calls"] == []


@pytest.mark.parametrize("name", recorded_runs())
def test_what_checks_read_is_the_same_after_joining(name):
    def read(trace):
        tools = [(c.name, c.args, c.result_text, c.failed, c.args_cut, c.result_cut) for c in trace.tool_calls]
        return sorted(tools, key=str), len(trace.llm_calls), trace.total_tokens, set(trace.documents)

    sent = read_trace(recorded_runs()[name])
    assert read(assemble("a" * 32, joined([Pieces(spans_of_client_trace(sent, "a" * 32))])).trace) == read(sent)
