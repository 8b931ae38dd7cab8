"""Recordings of real frameworks, each running the same agent against a scripted model server.

The model asks for the weather in two cities at once, and then answers. Paths in stack traces were rewritten.
"""

import gzip
from pathlib import Path

import pytest

from traces.formats.otlp import wire
from traces.formats.otlp.assemble import Missing, assemble
from traces.formats.otlp.pieces import joined, pieces_of

FOLDER = Path(__file__).parents[3] / "samples" / "frameworks"
QUESTION, ANSWER = "How is the weather in Oslo and Rome?", "Oslo is rainy and Rome is sunny."
OSLO = ("weather", {"city": "Oslo"}, "rain, 9 C", False)
BOTH = [OSLO, ("weather", {"city": "Rome"}, "sun", False)]
ROME_FAILS = [OSLO, ("weather", {"city": "Rome"}, None, True)]
AGENT, SERVICE = "forecaster", "svc"


def read(name):
    batch = wire.read_protobuf_spans(gzip.decompress((FOLDER / f"{name}.pb.gz").read_bytes()))
    ((trace, missing),) = filter(None, [assemble(uid, joined([pieces])) for uid, pieces in batch.traces.items()])
    assert missing is Missing.NOTHING
    assert assemble(trace.id, joined([pieces_of(trace.spans)])).trace == trace
    assert (trace.input, trace.status) == (QUESTION, "success")
    return trace


def tools_of(trace):
    return [(call.name, call.args, call.result, call.failed) for call in trace.tool_calls]


@pytest.mark.parametrize(
    ("name", "agent", "tools"),
    [
        ("genai_agent_framework", AGENT, ROME_FAILS),
        ("genai_google_adk", AGENT, BOTH),
        ("genai_mastra", AGENT, ROME_FAILS),
        ("genai_strands_details", AGENT, ROME_FAILS),
        ("genai_strands_events", AGENT, ROME_FAILS),
        ("langfuse_langgraph", AGENT, BOTH),
        ("langfuse_responses_api", SERVICE, BOTH),
        ("openinference_agno", AGENT, ROME_FAILS),
        ("openinference_anthropic", SERVICE, ROME_FAILS),
        ("openinference_autogen", AGENT, ROME_FAILS),
        ("openinference_crewai", AGENT, ROME_FAILS),
        ("openinference_google_adk", AGENT, BOTH),
        ("openinference_llamaindex", "FunctionAgent", ROME_FAILS),
        ("openinference_smolagents", AGENT, [*ROME_FAILS, ("final_answer", {"answer": ANSWER}, ANSWER, False)]),
        ("openllmetry_anthropic", SERVICE, BOTH),
        ("openllmetry_langgraph", AGENT, BOTH),
        ("openllmetry_responses_api", SERVICE, BOTH),
    ],
)
def test_an_agent_with_tools(name, agent, tools):
    trace = read(name)
    assert (trace.agent, trace.output, tools_of(trace)) == (agent, ANSWER, tools)
    assert [(call.input_tokens, call.output_tokens) for call in trace.llm_calls] == [(100, 10), (200, 20)]


@pytest.mark.parametrize("convention", ["openinference", "openllmetry"])
def test_a_handoff_is_one_tool_call_and_a_guardrail_is_not_the_question(convention):
    trace = read(f"{convention}_openai_agents_handoff")
    assert (trace.agent, trace.output, len(trace.llm_calls)) == ("triage", ANSWER, 4)
    assert (trace.tool_calls[0].name, tools_of(trace)[1:]) == ("transfer_to_forecaster", ROME_FAILS)


def test_structured_output_is_the_answer_and_no_tool_call():
    trace = read("genai_pydantic_ai_structured")
    assert (trace.output, tools_of(trace)) == (f'{{"answer":"{ANSWER}"}}', ROME_FAILS)


def test_a_graph_with_a_state_of_its_own():
    trace = read("openinference_langgraph_own_state")
    assert (trace.agent, trace.output, trace.session_id) == (AGENT, ANSWER, "s1")


@pytest.mark.parametrize("convention", ["langfuse", "openllmetry"])
def test_a_chain_that_retrieves(convention):
    trace = read(f"{convention}_langchain_rag")
    assert (trace.agent, trace.output, trace.documents) == (SERVICE, ANSWER, ["doc one", "doc two"])


@pytest.mark.parametrize("convention", ["langfuse", "openinference", "openllmetry"])
def test_an_interrupt_is_no_error_and_no_blank_answer(convention):
    trace = read(f"{convention}_langgraph_interrupt")
    assert not any(part.failed for part in trace.spans + trace.tool_calls)
    assert (trace.output, "interrupted" in trace.capture_hint) == ("", True)
