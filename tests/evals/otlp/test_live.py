"""The real exporter and a real instrumentation, set up by the lines in the docs, against a real server."""

import re
from pathlib import Path

import httpx

from tests.otlp_for_tests import TRACE_ID, chat_span, request_of
from tests.support.programs import wait_for

DOCS = (Path(__file__).parents[3] / "docs" / "opentelemetry.md").read_text()
AGENT = """
import httpx, openai

def model(request):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "It has shipped."}}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    return httpx.Response(200, json={"id": "a", "model": "gpt-4o", "choices": [choice], "usage": usage})

client = openai.OpenAI(api_key="none", http_client=httpx.Client(transport=httpx.MockTransport(model)))
with trace.get_tracer("shop").start_as_current_span("POST /chat"):
    client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Where is A1?"}])
"""


def test_the_set_up_in_the_docs_gets_a_trace_scored(server):
    server.client.post("evaluators", json={"template_id": "completion"}).raise_for_status()
    exports = re.search(r"```sh\n(.*?)```", DOCS, re.DOTALL)[1]
    exports = exports.replace("http://127.0.0.1:8000", server.url).replace("$DECIMAL_API_KEY", server.key)
    environment = dict(re.findall(r'export (\w+)="?([^"\n]+)', exports))
    provider, instrumentation, *_ = re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL)
    server.run_script(provider + instrumentation + AGENT, **environment, OTEL_EXPORTER_OTLP_COMPRESSION="gzip")

    (listed,) = server.client.get("traces").json()["traces"]
    wait_for(lambda: server.client.get(f"traces/{listed['id']}").json()["eval_verdict"] == "pass")
    trace = server.client.get(f"traces/{listed['id']}").json()
    assert (trace["agent_name"], trace["input"], trace["output"]) == ("support", "Where is A1?", "It has shipped.")
    assert (trace["total_tokens"], trace["version"]) == (12, "1.4")


def test_the_worker_settles_a_trace_that_came_in_chunks_without_its_root(server):
    body = httpx.Request("POST", server.url, json=request_of(chat_span(2))).content
    chunks = iter([body[:100], body[100:]])  # As Node's exporters send.
    reply = server.client.post(f"{server.url}/v1/traces", content=chunks, headers={"Content-Type": "application/json"})
    assert reply.json() == {}
    wait_for(lambda: server.client.get(f"traces/{TRACE_ID}").json()["status"] == "success")
