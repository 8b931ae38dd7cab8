import shlex
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from decimal_web.errors import Invalid
from evals.runs.cases import read_case
from evals.runs.cli.agents import CommandAgent, UrlAgent, read_reply
from evals.runs.cli.runner import plan
from evals.runs.results import UsedTool
from tests.support.programs import free_port, wait_for
from tests.support.server import is_running


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.send_response(int(asked) if asked.isdigit() else 200)
        self.end_headers()
        for _ in range(20 if asked == "drip" else 0):
            time.sleep(0.05)
            self.wfile.write(b".")
        self.wfile.write(f"{self.headers['traceparent']} {self.headers['X-Team']}".encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_gets_its_headers_and_its_failures_are_told_apart(url):
    agent = UrlAgent(url, ["X-Team: bikes"], 30, as_json=False)
    assert agent.send(b"hello", "00-a-b-01").text == "00-a-b-01 bikes"
    assert [agent.send(status, "x").failure for status in (b"500", b"404")] == ["agent_error", "connect_failed"]
    assert UrlAgent(url, [], 0.2, as_json=False).send(b"drip", "x").failure == "timeout"
    assert UrlAgent(f"http://127.0.0.1:{free_port()}", [], 5, as_json=True).send(b"", "x").failure == "connect_failed"


def test_a_command_gets_its_input_as_data(tmp_path):
    text = f"$(touch {tmp_path}/made); `id` 'é\"\n".encode() * 5000
    assert CommandAgent("cat", 30).send(text, "x").text == text.decode()
    assert not list(tmp_path.iterdir())
    assert CommandAgent("printenv TRACEPARENT", 30).send(b"", "00-a-b-01").text == "00-a-b-01\n"


def test_a_command_that_fails_floods_or_hangs_is_the_agents_failure():
    crash = CommandAgent(shlex.join([sys.executable, "-S", "-c", "raise ValueError('no stock')"]), 30).send(b"", "x")
    assert (crash.failure, crash.error) == ("agent_error", "The command exited with 1. ValueError: no stock")
    assert "limit" in CommandAgent("yes", 30).send(b"", "x").error
    hung = CommandAgent("sh -c 'sleep 60 & echo $! >&2; wait'", 0.5).send(b"", "x")
    assert hung.failure == "timeout"
    wait_for(lambda: not psutil.pid_exists(int(hung.log)) or not is_running(psutil.Process(int(hung.log))))


def test_a_target_that_cannot_work_is_refused_at_once():
    with pytest.raises(Invalid, match="no program"):
        CommandAgent("./absent.py", 1)
    with pytest.raises(Invalid, match="http://"):
        UrlAgent("localhost:9000", [], 1, as_json=True)


@pytest.mark.parametrize(
    ("text", "field", "answer", "tools"),
    [
        ("Hello\n", "", "Hello", []),
        ('"Hello"', "", "Hello", []),
        ('{"city": "Oslo"}', "", '{"city": "Oslo"}', []),
        ('{"output": null, "tool_calls": ["find"]}', "", "", [UsedTool("find")]),
        (
            '{"output": 4, "tool_calls": [{"function": {"name": "f", "arguments": "{}"}}]}',
            "",
            "4",
            [UsedTool("f", "{}")],
        ),
        ('{"choices": [{"text": "Hi"}]}', "choices.0.text", "Hi", []),
    ],
)
def test_replies(text, field, answer, tools):
    assert read_reply(text, field) == (answer, tools)


def test_cases_without_ids_are_named_by_their_input():
    cases = [read_case(row) for row in ({"input": "a"}, {"input": "a", "contains": "b"}, {"input": "a"})]
    assert [case[:2] for case in plan(cases, 2)] == [("a", 1), ("a (2)", 1), ("a", 2), ("a", 3), ("a (2)", 2), ("a", 4)]
