"""What the client's tracers sent for runs of LangChain, OpenAI Agents and OpenAI's library on scripted models."""

import pytest

from tests.traces_for_tests import recorded_runs
from traces.formats.sdk import read_trace

RECORDED = recorded_runs()
LONG = " ".join(f"w{number}" for number in range(700)) + " END"
FAILED = None


def look(word, result=None):
    return ("look", {"q": word}, result or LONG + word)


BOOM = ("boom", {"q": "x2"}, FAILED)
EXPECTED = {
    "langchain: parallel tools": ("Q?", LONG, [look("x1"), look("x0")]),
    "langchain: message as a pair": ("Q?", "A.", []),
    "langchain: streamed": ("Q?", "A.", [look("x0")]),
    "langchain: tool raises": ("Q?", "", [("boom", {"q": "1"}, FAILED)]),
    "langchain: model raises": ("Q?", "", [look("x0")]),
    "langchain: unknown tool": ("Q?", "A.", [("nosuch", {"q": "x0"}, FAILED)]),
    "langchain: bad arguments": ("Q?", "A.", [("look", {"z": 1}, FAILED)]),
    "langchain: sub-agent": ("Q?", "A.", [("helper", {"q": "x0"}, "SUB"), look("x0")]),
    "langchain: blank answer": ("Q?", "", []),
    "langchain: structured answer": ("Q?", '{"city":"Oslo"}', []),
    "langchain: string parser": ("Q?", 'He said "hi"\nand left', []),
    "langchain: no parser": ("Q?", "A.", []),
    "langchain: no parser, long": ("Q?", LONG, []),
    "langchain: structured model": ("Q?", '{"city": "Oslo"}', []),
    "langchain: bare model": ("Q?", "A.", []),
    "langchain: bare model, long": (LONG, "A.", []),
    "langchain: tool error handled": ("Q?", "A.", [look("x0"), ("boom", {"q": "x1"}, FAILED)]),
    "langchain: named tool node": ("Q?", "A.", [look("x0")]),
    "langchain: no tool asked for": ("Q?", "A.", []),
    "langchain: own state": ("Q?", "A.", []),
    "langchain: own state, long": ("Q?", LONG, []),
    "langchain: retriever first": ("Q?", "A.", []),
    "langchain: long documents": (LONG + "\nQuestion: Q?", "A.", []),
    "langchain: answer assigned": ("Q?", "A.", []),
    "langchain: answer changed": ("Q?", "A.", []),
    "langchain: string input": ("Q?", "A.", []),
    "agents: chat, tools": (LONG, LONG, [look("x0"), look("x1"), BOOM]),
    "agents: chat, handoff": ("Q?", "A.", [("transfer_to_billing", {}, "Handed off to billing")]),
    "agents: chat, sub-agent": ("Q?", "A.", [("sub", {"input": "SUBQ"}, "SUB")]),
    "agents: chat, guardrail": ("Q?", "A.", []),
    "agents: chat, streamed": ("Q?", "A.", [look("x0")]),
    "agents: responses, tools": (LONG, LONG, [look("x0"), look("x1"), BOOM]),
    "agents: responses, stops at a tool": ("Q?", LONG[:2000], [look("1", LONG[:2000])]),
    "agents: responses, model raises": ("Q?", "", [look("1", LONG[:2000])]),
    "agents: responses, guardrail": ("Q?", "A.", []),
    "otel: one call": ("Q?", "A.", []),
    "otel: one call, long": (LONG, LONG, []),
    "otel: one call asks for a tool": ("Q?", "", [("look", {"q": "x0"}, "")]),
    "otel: chat loop": ("Q?", "A.", [look("x0", "res c10"), look("x1", "res c11")]),
    "otel: responses loop": ("Q?", LONG, [look("x0", "res")]),
    "otel: no text captured": ("", "", []),
    "otel: GenAI spans": ("Q?", "A.", [("look", {"q": 1}, "res")]),
    "otel: tool span without an id": ("Q?", "A.", [("look", {"q": 1}, "res")]),
}


@pytest.mark.parametrize("run", RECORDED)
def test_the_question_the_answer_and_the_tool_calls(run):
    trace = read_trace(RECORDED[run])
    calls = [(call.name, call.args, FAILED if call.failed else call.result_text) for call in trace.tool_calls]
    assert (trace.input, trace.output, calls) == EXPECTED[run]
    assert (trace.input_cut, trace.output_cut) == (False, trace.output == LONG[:2000])
    assert bool(trace.capture_hint) == (run in ("otel: one call asks for a tool", "otel: no text captured"))


def test_the_cause_of_an_error_is_taken_from_the_step_that_failed():
    crashed = read_trace(RECORDED["langchain: tool raises"])
    assert (crashed.error, crashed.tool_calls[0].error) == ("db down", "db down")
    assert read_trace(RECORDED["langchain: model raises"]).error == "model down"
    assert "db down" in read_trace(RECORDED["langchain: tool error handled"]).tool_calls[1].error
