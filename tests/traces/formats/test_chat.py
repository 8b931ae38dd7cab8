import json

import pytest

from traces.formats.chat import read_messages, read_reply
from traces.formats.sdk import read_trace
from traces.record import Message, ToolRequest


def from_the_client(messages):
    return read_trace({"llm_calls": [{"rendered_input": messages}]}).llm_calls[0].messages


def from_a_span(messages):
    return read_messages(json.dumps(messages))


in_each_format = pytest.mark.parametrize("read", [from_the_client, from_a_span])


@in_each_format
@pytest.mark.parametrize(
    "message",
    [
        "Hi",
        ["human", "Hi"],
        {"content": "Hi"},
        {"role": "user", "content": "Hi"},
        {"role": "Human", "content": "Hi", "name": "a"},
        {"role": "user", "parts": [{"inline_data": {"data": "AAAA"}}, {"text": "Hi"}]},
        {"type": "human", "data": {"content": "Hi"}},
    ],
)
def test_spellings_of_one_message(read, message):
    assert read([message]) == [Message("user", "Hi")]


@in_each_format
@pytest.mark.parametrize("data", [{"type": "refund", "amount": 3}, {"text": "Hi", "lang": "en"}, {"image": "a.png"}])
def test_structured_content_is_kept_whole(read, data):
    assert json.loads(read([{"role": "assistant", "content": data}])[0].content) == data


def test_only_a_dump_writes_parts_as_json():
    messages = [{"role": "assistant", "content": '[{"text": "Hi"}]'}]
    assert from_a_span(messages)[0].content == "Hi"
    assert from_the_client(messages)[0].content == '[{"text": "Hi"}]'
    assert from_the_client('{"order": 7}') == [Message("user", '{"order": 7}')]


@in_each_format
@pytest.mark.parametrize(
    ("asking", "telling"),
    [
        (
            [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}}],
            [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "ok"}]}],
        ),
        (
            [{"toolUse": {"toolUseId": "a", "name": "f", "input": {"x": 1}}}],
            [{"toolResult": {"toolUseId": "a", "content": [{"text": "ok"}]}}],
        ),
        (
            [{"text": "Hm.", "thought": True}, {"functionCall": {"id": "a", "name": "f", "args": {"x": 1}}}],
            [{"functionResponse": {"id": "a", "name": "f", "response": "ok"}}],
        ),
        (
            [{"type": "tool-call", "toolCallId": "a", "toolName": "f", "input": '{"x": 1}'}],
            [{"type": "tool-result", "toolCallId": "a", "output": {"type": "text", "value": "ok"}}],
        ),
    ],
    ids=["Anthropic", "Bedrock", "Gemini", "Vercel"],
)
def test_each_providers_parts(read, asking, telling):
    asked, told = read([{"role": "assistant", "content": asking}, {"role": "user", "content": telling}])
    assert asked == Message("assistant", "", [ToolRequest("f", {"x": 1}, "a")])
    assert told == Message("tool", "ok", tool_call_id="a")


@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": {"role": "assistant", "content": "Hi"}}]},
        {"choices": [{"text": "Hi", "finish_reason": "stop"}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Hi"}]}}]},
        {"usage": {}, "output": {"message": {"role": "assistant", "content": [{"text": "Hi"}]}}},
        {
            "role": "assistant",
            "content": [{"type": "image", "source": {"data": "AAAA"}}, {"type": "text", "text": "Hi"}],
        },
    ],
)
def test_each_providers_response(response):
    assert read_reply(response) == Message("assistant", "Hi")
