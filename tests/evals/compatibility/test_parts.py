import msgspec
import pytest

from evals.compatibility.changes import changes_between
from evals.compatibility.parts import Comparison, Setup
from tests.manifests_for_tests import MODEL, PROMPT, REWRITTEN, manifest, tool
from tests.traces_for_tests import recorded_runs
from traces import record
from traces.agents.components import Component, by_key
from traces.formats.sdk import read_trace

PARTS = {
    "tools": [tool("lookup", "id"), tool("unused")],
    "skills": [{"name": "tone", "hash": "1"}],
    "prompts": {"system": PROMPT},
    "models": MODEL,
    "subagents": [{"name": "billing"}, {"name": "idle"}],
    "output_schema": {"type": "object"},
    "workflow": {"name": "graph", "nodes": 2},
    "guardrails": [{"name": "pii"}],
}
TRACE = record.Trace(
    id="1",
    output="{}",
    tool_calls=[record.ToolCall(name) for name in ("lookup", "lookup", "load_skill")],
    llm_calls=[record.LlmCall(messages=[record.Message("system", PROMPT)])],
    spans=[record.Span("1", "billing", kind="agent")],
    skills=record.Skills(loaded=["tone"]),
)


def setup(name, closed=True, **parts):
    return Setup(name, by_key(msgspec.convert(manifest(**parts)["components"], list[Component])), closed)


def changed(old, new, trace=TRACE):
    return {part.name: part.score for part in Comparison(old, new).scores(trace) if part.score != 1}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        ({"tools": [tool("unused")]}, {"tool:lookup": 0}),
        ({"tools": []}, {"tool:lookup": 0}),
        ({"skills": []}, {"skill:tone": 0}),
        ({"prompts": {"system": REWRITTEN}}, {"prompt:system": 0.1}),
        ({"workflow": {"name": "graph", "nodes": 3}}, {"workflow:graph": 0.1}),
        ({"subagents": [{"name": "idle"}]}, {"subagent:billing": 0.1}),
        ({"tools": [tool("lookup", "order_id")]}, {"tool:lookup": 0.3}),
        ({"output_schema": {"type": "array"}}, {"output_schema:output": 0.3}),
        ({"tools": [tool("lookup", "id", description="Finds it.")]}, {"tool:lookup": 0.7}),
        ({"prompts": {"system": PROMPT + " Thanks."}}, {"prompt:system": 0.7}),
        ({"skills": [{"name": "tone", "hash": "2"}]}, {"skill:tone": 0.7}),
        ({"subagents": [{"name": "billing", "version": "2"}]}, {"subagent:billing": 0.7}),
        ({"models": {"default": {"provider": "anthropic", "model": "claude"}}}, {"model": 0.7}),
        ({"models": {"default": MODEL["default"] | {"temperature": 1}}}, {"model": 0.7}),
        ({"guardrails": []}, {"guardrail:pii": 0.7}),
        ({"tools": [tool("lookup", "id"), tool("new")], "subagents": [{"name": "billing"}]}, {}),
        ({"prompts": {"instructions": PROMPT}}, {}),
    ],
)
def test_the_table(change, expected):
    assert changed(setup("v1", **PARTS), setup("v2", **PARTS | change)) == expected


def test_only_the_parts_that_the_trace_used_are_scored_and_each_once():
    comparison = Comparison(setup("v1", **PARTS), setup("v2", **PARTS))
    always = ["prompt:system", "workflow:graph", "guardrail:pii"]
    used = ["model", "tool:lookup", "skill:tone", "subagent:billing", "output_schema:output"]
    assert sorted(part.name for part in comparison.scores(TRACE)) == sorted(always + used)
    assert [part.name for part in comparison.scores(record.Trace(id="2"))] == always


def test_a_partial_target_proves_no_removal():
    assert changed(setup("v1", **PARTS), setup("v2", closed=False)) == {}


def test_a_declaration_of_tools_alone_removes_nothing_that_only_a_tracer_saw():
    assert changed(setup("v1", closed=False, **PARTS), setup("v2", tools=PARTS["tools"])) == {}


def test_a_tool_known_only_by_name_has_no_schema_to_change():
    assert changed(setup("v1", closed=False, tools=[{"name": "lookup"}]), setup("v2", tools=PARTS["tools"])) == {}


def test_of_several_prompts_only_the_one_that_was_sent_counts():
    old = setup("v1", prompts={"orders": PROMPT, "triage": "Choose a team."})
    assert changed(old, setup("v2", prompts={"orders": PROMPT, "triage": REWRITTEN})) == {}
    assert changed(old, setup("v2", prompts={"orders": REWRITTEN, "triage": REWRITTEN})) == {"prompt:orders": 0.1}


@pytest.mark.parametrize(
    ("before", "word", "other"),
    [
        (" ".join(f"Rule {number} applies." for number in range(1000)), "Rule", "Law"),
        (
            "you answer questions about orders and should always look the order up before you answer. if the customer "
            "is upset then offer to hand the conversation to a human and do not promise a refund until the order has "
            "been found. do not share internal notes or the details of other customers.",
            "should",
            "need to",
        ),
        ("".join(chr(0x4E00 + number % 700) for number in range(3000)), "丁", "了"),
    ],
    ids=["long", "only common letters", "no spaces"],
)
def test_one_edit_to_a_prompt_is_minor_and_a_rewrite_major(before, word, other):
    def severity(after):
        old, new = (setup("v", prompts={"system": text}).components for text in (before, after))
        return changes_between(old, new, is_full_set=True)[0].severity

    assert (severity(before.replace(word, other, 1)), severity(REWRITTEN * 10)) == ("minor", "major")


def test_a_handoff_is_its_sub_agent_and_no_tool():
    trace = read_trace(recorded_runs()["agents: chat, handoff"])
    seen = setup("v1", closed=False, subagents=[{"name": "billing"}])
    assert changed(seen, setup("v2", subagents=[{"name": "billing"}]), trace) == {}
    assert changed(seen, setup("v2", subagents=[{"name": "other"}]), trace) == {"subagent:billing": 0.1}


def test_a_version_that_names_no_model_has_not_changed_it():
    named, unnamed = setup("v1", models=MODEL).components, setup("v2").components
    assert changes_between(named, unnamed, is_full_set=True) == changes_between(unnamed, named, is_full_set=True) == []
