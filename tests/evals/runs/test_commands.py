"""`run` and `gate` against a real server."""

import io
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import pytest
from django.core.management import call_command
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from tests.support.programs import free_port, wait_for
from tests.support.server import ROOT, plain_environment


@pytest.fixture
def command(server, monkeypatch):
    """Runs a command in this process. Returns its output and its messages."""
    for name, value in server.client_env().items():
        monkeypatch.setenv(name, value)

    def call(*arguments):
        out, err = io.StringIO(), io.StringIO()
        call_command(*map(str, arguments), stdout=out, stderr=err)
        return out.getvalue().strip(), err.getvalue()

    return call


def test_the_example_goes_from_run_to_gate(server, tmp_path):
    launcher = tmp_path / "decimal-web"
    launcher.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{ROOT}/manage.py" "$@"\n')
    launcher.chmod(0o755)
    local = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "DECIMAL_DATA_DIR": str(tmp_path / "data")}
    env = plain_environment() | server.client_env() | local

    done = subprocess.run([ROOT / "examples/shop/run.sh"], env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    passed, failed = done.stdout.split("## Gate: ")[1:]
    assert passed.startswith("pass") and "9 passed, 0 failed" in passed
    assert failed.startswith("fail") and "**worse**" in failed and "Newly failing (7)" in failed
    assert "turn 2: missing tool call, 1 case" in done.stderr
    assert "None of the agent's own spans joined" in done.stderr
    assert not (tmp_path / "data").exists()


def test_an_agents_late_spans_join_its_cases(server, command, tmp_path):
    provider = TracerProvider()
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", headers={"Authorization": f"Bearer {server.key}"})
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1500))
    tool = {"openinference.span.kind": "TOOL", "tool.name": "find", "input.value": '{"order": "A1"}'}

    class Agent(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            provider.get_tracer("shop").start_span("find", extract(dict(self.headers)), attributes=tool).end()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"It has shipped.")

        def log_message(self, *args):
            pass

    cases = tmp_path / "cases.csv"
    cases.write_text('input,tool,tool_args,topic\nWhere is A1?,find,"{""order"": ""A1""}",orders\n')
    with ThreadingHTTPServer(("127.0.0.1", 0), Agent) as agent:
        threading.Thread(target=agent.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{agent.server_port}"
        run_id, said = command("run", cases, "--agent=shop", f"--url={url}", "--repeat=2", "--span-wait=30")
        agent.shutdown()
    provider.shutdown()

    assert "joined 2 of 2 cases" in said
    assert "not checked: topic" in said
    assert [trace["source_type"] for trace in server.client.get("traces").json()["traces"]] == ["evaluation"] * 2
    assert command("gate", run_id, "--junit", tmp_path / "gate.xml")[0].startswith("## Gate: pass")
    assert ElementTree.parse(tmp_path / "gate.xml").getroot().get("tests") == "3"


def test_a_saved_dataset_is_run_by_its_name(server, command):
    dataset_id = server.client.post("datasets", json={"name": "greetings", "dataset_type": "cases"}).json()["id"]
    rows = b'{"input": "Hello", "expected": "hello"}\n{"input": "Bye", "contains": "later"}\n'
    server.client.post(f"datasets/{dataset_id}/cases", files={"file": ("cases.jsonl", rows)}).raise_for_status()
    wait_for(lambda: server.client.get(f"datasets/{dataset_id}").json()["current_version_id"])
    assert "1 passed, 1 failed" in command("run", "greetings", "--agent=echo", "--command=cat", "--text")[1]


def test_without_a_server_the_gate_cannot_tell(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("DECIMAL_BASE_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("DECIMAL_API_KEY", "dai_sk_any")
    with pytest.raises(SystemExit, match="2"):
        call_command("gate", "1", "--junit", tmp_path / "gate.xml")
    assert "did not answer" in capsys.readouterr().out
    assert ElementTree.parse(tmp_path / "gate.xml").getroot().get("errors") == "1"
