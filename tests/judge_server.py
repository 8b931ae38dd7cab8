"""A scripted model provider on loopback, which speaks both OpenAI's and Anthropic's wire format.

with JudgeServer() as server:
    server.script(Status(429, {"Retry-After": "1"}), answer(0, "Off the subject."))  # The next two replies.
    server.default = lambda request: answer(0 if "refund" in request.prompt else 1)  # All later ones.
    env = server.environment("openai")  # For a real `serve`.

In process, use the `judge` fixture of this module, which also answers on-demand calls without a worker.
"""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "scripted-key"
MODELS = {"openai": "gpt-4o-mini", "anthropic": "claude-haiku-4-5"}


@dataclass
class Say:
    text: str
    delay: float = 0
    refusal: bool = False
    truncated: bool = False
    stop_reason: str = "end_turn"  # Anthropic's, when it is neither of those.


@dataclass
class Status:
    code: int
    headers: dict = field(default_factory=dict)
    message: str = "Scripted failure."
    error_code: str | None = None
    delay: float = 0


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def system(self):
        return self.body.get("system") or self.body["messages"][0]["content"]


def answer(score=1, reason="It meets the rubric.", *, applies=True, delay=0):
    return Say(json.dumps({"reason": reason, "applies": applies, "score": score}), delay)


class JudgeServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, default=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.default = default or answer()  # A reply, or a function from a Request to one.
        self.requests = []
        self.most_at_once = 0
        self._script = deque()
        self._at_once = 0
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def script(self, *replies):
        self._script.extend(replies)

    def environment(self, provider="openai"):
        return {
            "DECIMAL_JUDGE_MODEL": f"{provider}:{MODELS[provider]}",
            "DECIMAL_JUDGE_BASE_URL": f"http://127.0.0.1:{self.server_port}{'/v1' if provider == 'openai' else ''}",
            "DECIMAL_JUDGE_API_KEY": KEY,
        }

    def configure(self, settings, provider="openai"):
        for name, value in self.environment(provider).items():
            setattr(settings, name.removeprefix("DECIMAL_"), value)

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self._script.popleft() if self._script else self.default
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        reply = reply(request) if callable(reply) else reply
        time.sleep(reply.delay)
        with self._lock:
            self._at_once -= 1
        return reply


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.reply_to(Request(self.path, headers, body, time.monotonic()))
        if isinstance(reply, Status):
            error = {"type": "api_error", "message": reply.message, "code": reply.error_code}
            self.send(reply.code, {"type": "error", "error": error}, reply.headers)
        else:
            wire = anthropic_message if self.path.endswith("/messages") else openai_completion
            self.send(200, wire(body["model"], reply), {})

    def send(self, code, body, headers):
        data = json.dumps(body).encode()
        self.send_response(code)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # The caller timed out, or was killed.
            super().handle()

    def log_message(self, *args):
        pass


def openai_completion(model, say):
    message = {"role": "assistant", "content": None, "refusal": None, "refusal" if say.refusal else "content": say.text}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if say.truncated else "stop"}],
        "usage": {"prompt_tokens": 400, "completion_tokens": 30, "total_tokens": 430},
    }


def anthropic_message(model, say):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": say.text}],
        "stop_reason": "refusal" if say.refusal else "max_tokens" if say.truncated else say.stop_reason,
        "usage": {"input_tokens": 400, "output_tokens": 30},
    }


@pytest.fixture
def judge(db, settings, monkeypatch):
    """A scripted provider that this process is set up to use. A request that waits for the worker does its work."""
    from evals.evaluators.judges import questions
    from evals.evaluators.tasks import run_judges

    monkeypatch.setattr(questions, "wait_for_worker", run_judges.step)
    with JudgeServer() as server:
        server.configure(settings)
        yield server
