"""Bodies that are small on the wire and huge once read, and items that must not spoil their batch."""

import gzip
import json
import resource

import pytest

from decimal_web.limits import JSON_DEPTH, MIB, REQUEST_BYTES, VALUES_PER_REQUEST
from decimal_web.text import parse_json

HEADROOM = 768 * MIB
JSON = "application/json"


def nested_trace(levels):
    return '{"spans": [], "metadata": {"\\"[": ' + "[" * (levels - 2) + '"]"' + "]" * (levels - 2) + "}}"


@pytest.mark.parametrize(("path", "envelope"), [("traces/batch", "[%s]"), ("traces/import-bulk", '{"traces": [%s]}')])
def test_an_item_nested_too_deep_spoils_no_other(api, path, envelope):
    for depth in (JSON_DEPTH + 1, 900, 100_000):
        reply = api.post(path, envelope % ",".join(map(nested_trace, [JSON_DEPTH, depth, 3])))
        (error,) = reply.json()["errors"]
        assert (error.get("index") or error["line"] - 1, "200 levels" in error["detail"]) == (1, True)
    assert api.get("traces").json()["total"] >= 2


@pytest.mark.parametrize("body", ["[" * 5000, "[" * 5000 + "]" * 5001, "[" * 5000 + '"' + "]" * 5000])
def test_a_deep_batch_that_is_not_json_is_refused(api, body):
    assert api.post("traces/batch", body).status_code == 422


def test_commas_and_brackets_in_text_are_not_values():
    text = '\\",[{' * (VALUES_PER_REQUEST // 2)
    assert parse_json(json.dumps([text, text])) == [text, text]


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        (r"\ud83d\ude00\uD83D\uDE00", "😀😀"),
        (r"a\ud83d\ud83d\ude00\ude00", "a\ufffd😀\ufffd"),
        (r"\\ud83d\\\ud83d\u00e9\ud7ff", "\\ud83d\\\ufffdé\ud7ff"),
        (r"\\u0000\\\u0000", "\\u0000\\\ufffd"),
    ],
)
def test_only_half_an_emoji_and_nul_are_replaced(sent, read):
    assert parse_json(f'"{sent}"', keep_nul=False) == read


def test_a_body_that_swells_is_refused_under_a_memory_cap(start_server):
    server = start_server(DECIMAL_WEB_PROCESSES=1)
    server.client.post("traces", json={}).raise_for_status()
    for process in server.processes():
        process.rlimit(resource.RLIMIT_DATA, [process.memory_info().data + HEADROOM] * 2)

    def post(path, packed, content_type=JSON):
        headers = {"Content-Type": content_type, "Content-Encoding": "gzip"}
        reply = server.client.post(server.url + path, content=packed, headers=headers)
        assert 400 <= reply.status_code < 500, path
        return reply.text

    ten_gigabytes = gzip.compress(b" " * MIB) * 10_000
    tiny_items = gzip.compress(b"[" + b"{}," * (REQUEST_BYTES // 3 - 2) + b"{}]", 1)
    for path in ("/api/v1/traces/batch", "/v1/traces"):
        assert "64 MiB" in post(path, ten_gigabytes)
        assert "5,000,000 values" in post(path, tiny_items)
    empty_groups = gzip.compress(b"\x0a\x00" * (REQUEST_BYTES // 2), 1)
    assert "5,000,000 values" in post("/v1/traces", empty_groups, "application/x-protobuf")
    resource_of_a_megabyte = {"attributes": [{"key": "k", "value": {"stringValue": "a" * MIB}}]}
    for group, named in (
        ({"resource": resource_of_a_megabyte, "scopeSpans": [{"spans": [{}] * 10_000}]}, "256 MiB"),
        ({"scopeSpans": [{"spans": [{}] * 100_001}]}, "100,000 traces"),
    ):
        assert named in post("/v1/traces", gzip.compress(json.dumps({"resourceSpans": [group]}).encode(), 1))
    backslashes = gzip.compress(b'{"final_output": "\\ud83d' + b"\\\\" * (REQUEST_BYTES // 3) + b'"}', 1)
    assert "16 MiB" in post("/api/v1/traces", backslashes)
    server.client.post("traces", json={}).raise_for_status()
