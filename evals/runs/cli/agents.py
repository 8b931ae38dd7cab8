"""The two ways to reach an agent: an HTTP request, or a command. Each turn is one call, and its input is only data."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import httpx

from decimal_web.errors import Invalid
from decimal_web.limits import MIB
from decimal_web.text import as_text, check_depth, parse_json, shorten
from evals.runs.expectations import ReplyFailure
from evals.runs.results import UsedTool

REPLY_BYTES = MIB
LOG_BYTES = 20_000
TOO_LONG = f"The reply is longer than {REPLY_BYTES // MIB} MiB, which is the limit."
# These come from a wrong address, a missing credential or a gateway, and say nothing of the agent's answers.
NOT_REACHED_STATUSES = (*range(300, 400), 401, 403, 404, 405, 407, 429, 502, 503)
NOT_STARTED_EXITS = (126, 127)


class RawReply(NamedTuple):
    text: str = ""
    failure: ReplyFailure = ""
    error: str = ""
    log: str = ""


class AgentCaller(Protocol):
    def send(self, data: bytes, traceparent: str) -> RawReply: ...

    def close(self) -> None: ...


class UrlAgent:
    def __init__(self, url: str, headers: list[str], timeout: float, *, as_json: bool) -> None:
        pairs = [header.partition(":") for header in headers]
        if not all(name.strip() and colon and value.isprintable() for name, colon, value in pairs):
            raise Invalid('--header must look like "Name: value".')
        try:
            self.url = httpx.URL(url)
            given = httpx.Headers([(name.strip(), value.strip()) for name, _, value in pairs])
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Invalid(f"--url or --header is not valid: {error}") from None
        if self.url.scheme not in ("http", "https") or not self.url.host:
            raise Invalid("--url must start with http:// or https:// and name a host.")
        given.setdefault("Content-Type", "application/json" if as_json else "text/plain; charset=utf-8")
        self.timeout = timeout
        self._http = httpx.Client(headers=given, timeout=timeout, limits=httpx.Limits(max_connections=None))

    def send(self, data: bytes, traceparent: str) -> RawReply:
        deadline, body = time.monotonic() + self.timeout, bytearray()
        try:
            with self._http.stream("POST", self.url, content=data, headers={"traceparent": traceparent}) as reply:
                for chunk in reply.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline:  # httpx times each read, and not the whole reply.
                        return _timed_out(self.timeout)
                    if len(body) > REPLY_BYTES:
                        return RawReply("", "agent_error", TOO_LONG)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            return RawReply("", "connect_failed", f"No connection to the agent: {error}")
        except httpx.TimeoutException:
            return _timed_out(self.timeout)
        except httpx.HTTPError as error:
            return RawReply("", "agent_error", f"The agent broke off its reply: {error}")
        text = body.decode(errors="replace")
        if reply.is_success:
            return RawReply(text)
        failure: ReplyFailure = "connect_failed" if reply.status_code in NOT_REACHED_STATUSES else "agent_error"
        return RawReply("", failure, f"HTTP {reply.status_code}: {shorten(text.strip(), 500) or reply.reason_phrase}")

    def close(self) -> None:
        self._http.close()


class CommandAgent:
    """No shell runs it. It has a process group of its own, so that a time-out also ends what it started."""

    def __init__(self, command: str, timeout: float) -> None:
        try:
            self.arguments = shlex.split(command)
        except ValueError as error:
            raise Invalid(f"--command is not valid: {error}.") from None
        if not self.arguments or not shutil.which(self.arguments[0]):
            raise Invalid(f"--command names no program that can be run: {command!r}.")
        self.timeout = timeout
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def send(self, data: bytes, traceparent: str) -> RawReply:
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
            stdin.write(data)
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    self.arguments,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=stderr,
                    env=os.environ | {"TRACEPARENT": traceparent},
                    start_new_session=True,
                )
            except OSError as error:
                return RawReply("", "connect_failed", f"The command did not start: {error}")
            output, in_time = self._wait(process)
            stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - LOG_BYTES))
            log = stderr.read(LOG_BYTES).decode(errors="replace")
        if len(output) > REPLY_BYTES:
            return RawReply("", "agent_error", TOO_LONG, log)
        if not in_time:
            return _timed_out(self.timeout)._replace(log=log)
        if process.returncode:
            failure: ReplyFailure = "connect_failed" if process.returncode in NOT_STARTED_EXITS else "agent_error"
            last_line = shorten(log.strip().rpartition("\n")[2], 500)
            return RawReply("", failure, f"The command exited with {process.returncode}. {last_line}".strip(), log)
        return RawReply(output.decode(errors="replace"), log=log)

    def close(self) -> None:
        self._closed = True
        for process in list(self._running):
            _kill(process)

    def _wait(self, process: subprocess.Popen[bytes]) -> tuple[bytes, bool]:
        """Its output, and whether it ended in time."""
        assert process.stdout
        deadline, timer = time.monotonic() + self.timeout, threading.Timer(self.timeout, _kill, [process])
        timer.daemon = True
        timer.start()
        self._running.add(process)
        with process:
            output = b"" if self._closed else process.stdout.read(REPLY_BYTES + 1)
            if self._closed or len(output) > REPLY_BYTES:
                _kill(process)
        timer.cancel()
        self._running.discard(process)
        return output, time.monotonic() < deadline


def read_reply(text: str, answer_field: str) -> tuple[str, list[UsedTool]]:
    """The answer and the tool calls. Without `answer_field`, a reply that has no `output` is the answer as it is."""
    try:
        value = parse_json(text)
        check_depth(value)
    except Invalid:
        value = None
    fields = value if isinstance(value, dict) else {}
    calls = fields.get("tool_calls")
    tools = [_tool(call) for call in calls] if isinstance(calls, list) else []
    if answer_field:
        return as_text(_at(value, answer_field)), tools
    if "output" in fields:
        return as_text(fields["output"]), tools
    return (value if isinstance(value, str) else text.strip()), tools


def _at(value: Any, path: str) -> Any:
    try:
        for step in path.split("."):
            value = value[int(step)] if isinstance(value, list) else value[step]
    except LookupError, TypeError, ValueError:
        raise Invalid(f"The reply is not JSON with the field {path}.") from None
    return value


def _tool(call: Any) -> UsedTool:
    """From a name, from `name` with `args` or `arguments`, or in OpenAI's shape."""
    if not isinstance(call, dict):
        return UsedTool(as_text(call))
    fields = call["function"] if isinstance(call.get("function"), dict) else call
    args = fields.get("args", fields.get("arguments"))
    return UsedTool(as_text(fields.get("name")), args, call.get("result"), as_text(call.get("id")))


def _timed_out(seconds: float) -> RawReply:
    return RawReply("", "timeout", f"No whole reply came within {seconds:g} s.")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
