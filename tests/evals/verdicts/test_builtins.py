import pytest

from tests.traces_for_tests import send


def tokens(count):
    return {"llm_calls": [{"model_name": "m", "input_tokens": count, "output_tokens": 0}]}


def tool(trace_status="success", **call):
    return {"status": trace_status, "llm_calls": [{"tool_calls": [{"tool_name": "lookup", **call}]}]}


@pytest.mark.parametrize(
    ("fields", "name", "score", "reason"),
    [
        ({}, "completion", 1, "success"),
        ({"status": "error", "error_message": "boom"}, "completion", 0, "boom"),
        ({"status": "degraded"}, "completion", 0, "degraded"),
        ({}, "has_output", 1, "an answer"),
        ({"final_output_preview": " \n"}, "has_output", 0, "blank"),
        ({}, "tool_compliance", 1, "no tool call failed"),
        (tool(status="error"), "tool_compliance", 0, "lookup"),
        (tool(status="running"), "tool_compliance", 0, "lookup"),
        (tool(status="success"), "tool_compliance", 1, "no tool call failed"),
        (tool("error", status="success"), "tool_compliance", 0, "lookup"),
        (tool("error", status="success", result=""), "tool_compliance", 1, "no tool call failed"),
        ({"seconds": 0}, "latency", 1, "0 s"),
        ({"seconds": 2.5}, "latency", 0.75, "2.5 s"),
        ({"seconds": 5}, "latency", 0.5, "5 s"),
        ({"seconds": 5.001}, "latency", 0.4999, "5.001 s"),
        ({"seconds": 10}, "latency", 0, "10 s"),
        ({"seconds": 99}, "latency", 0, "99 s"),
        ({"ended_at": None}, "latency", 1, "no duration"),
        ({}, "token_efficiency", 1, "no token usage was reported"),
        (tokens(2500), "token_efficiency", 0.5, "2,500 tokens"),
        (tokens(2501), "token_efficiency", 0.4998, "2,501 tokens"),
        (tokens(5000), "token_efficiency", 0, "5,000 tokens"),
    ],
)
def test_built_in(api, fields, name, score, reason):
    breakdown = api.get(f"traces/{send(api, **fields)}/eval-breakdown").json()
    (group,) = breakdown["source_groups"]
    assert (group["source"], group["source_label"], len(group["scores"])) == ("built_in", "Built-in", 5)
    (found,) = [item for item in group["scores"] if item["name"] == name]
    assert (found["score"], found["passed"]) == (score, score >= 0.5)
    assert reason in found["reason"]
    assert breakdown["eval_verdict"] is None
    for result in ("passed", "failed"):
        listed = api.get("traces", {"check": name, "source": "built_in", "result": result}).json()
        assert listed["total"] == len(listed["traces"]) == ((result == "passed") == found["passed"])
