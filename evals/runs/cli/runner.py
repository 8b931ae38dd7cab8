"""Puts cases through an agent, several at a time, and sends the replies to the server, which checks them."""

import queue
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from decimal_web.clock import now_us
from decimal_web.errors import Invalid
from decimal_web.limits import MIB
from evals.runs import shapes
from evals.runs.cases import Script
from evals.runs.cli.agents import AgentCaller, read_reply
from evals.runs.cli.server import Server
from evals.runs.expectations import AgentReply, Attempt, Match
from traces.formats.values import RUN_SESSION

BATCH_CASES = 200
BATCH_BYTES = 4 * MIB
BATCH_SECONDS = 0.5
POLL_SECONDS = 0.2


class Planned(NamedTuple):
    name: str
    attempt: int
    script: Script


def plan(scripts: Sequence[Script], repeat: int) -> list[Planned]:
    """A case without an id is named by its input, which pairs it across runs wherever it stands in the file.

    The same case twice is a repeat. Repeats come in rounds, so that a passing hiccup does not hit them all.
    """
    variants: dict[str, dict[bytes, int]] = {}
    names = []
    for script in scripts:
        name = script.id or "\n".join(turn.input for turn in script.turns)
        seen = variants.setdefault(name, {})
        number = seen.setdefault(msgspec.json.encode([script.turns, script.context]), len(seen) + 1)
        names.append(name if number == 1 else f"{name} ({number})")
    attempts: Counter[str] = Counter()
    planned = []
    for name, script in list(zip(names, scripts, strict=True)) * repeat:
        attempts[name] += 1
        planned.append(Planned(name, attempts[name], script))
    return planned


@dataclass
class Runner:
    server: Server
    agent: AgentCaller
    run_id: int
    concurrency: int
    match: Match
    as_json: bool
    answer_field: str
    reached: int = 0  # The attempts that got through to the agent.
    first_end: float = 0
    last_end: float = 0

    def run_cases(self, planned: Sequence[Planned], advance: Callable[..., None]) -> None:
        trace_ids: list[str] = []
        while (missing := len(planned) - len(trace_ids)) > 0:
            wanted = shapes.TraceReservation(min(missing, shapes.MOST_AT_ONCE))
            reserved = self.server.call("POST", f"runs/{self.run_id}/trace-ids", wanted, shapes.ReservedTraces)
            trace_ids += reserved.trace_ids
        done: queue.SimpleQueue[Future[Attempt]] = queue.SimpleQueue()
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            for case, trace_id in zip(planned, trace_ids, strict=True):
                pool.submit(self._attempt, case, trace_id).add_done_callback(done.put)
            for batch in self._batches(done, len(planned)):
                self.server.call("POST", f"runs/{self.run_id}/cases", {"attempts": batch}, shapes.AddedToRun)
                advance(advance=len(batch))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self.agent.close()

    def wait(self, span_seconds: float, score_seconds: float, advance: Callable[..., None]) -> shapes.RunDetail:
        """For the agent's spans, which an exporter holds back for some seconds, and then for the scores."""
        while True:
            run, now = self.server.get(f"runs/{self.run_id}", shapes.RunDetail), time.monotonic()
            advance(completed=run.total - run.scoring)
            # If the first case's spans have not come in time, the agent sends none.
            spans_due = (self.last_end if run.joined else self.first_end) + span_seconds
            spans_awaited = (run.joined or 0) < self.reached and now < spans_due
            if not spans_awaited and not (run.scoring and now < self.last_end + score_seconds):
                return run
            time.sleep(POLL_SECONDS if now < self.last_end + 10 else 1)

    def _batches(self, done: queue.SimpleQueue[Future[Attempt]], count: int) -> Iterator[list[msgspec.Raw]]:
        while count:
            batch: list[msgspec.Raw] = []
            size, deadline = 0, None
            while count and len(batch) < BATCH_CASES and size < BATCH_BYTES:
                try:
                    attempt = done.get(timeout=deadline and max(0.001, deadline - time.monotonic())).result()
                except queue.Empty:
                    break
                self.last_end = time.monotonic()
                self.first_end = self.first_end or self.last_end
                self.reached += attempt.reached_agent
                batch.append(msgspec.Raw(msgspec.json.encode(attempt)))
                count, size, deadline = count - 1, size + len(batch[-1]), deadline or self.last_end + BATCH_SECONDS
            yield batch

    def _attempt(self, case: Planned, trace_id: str) -> Attempt:
        messages = case.script.history
        replies: list[AgentReply] = []
        for turn in case.script.turns:
            messages.append({"role": "user", "content": turn.input})
            request = {
                "input": turn.input,
                "messages": messages,
                "session_id": RUN_SESSION + trace_id,
                "context": case.script.context,
            }
            replies.append(self._reply(msgspec.json.encode(request) if self.as_json else turn.input.encode(), trace_id))
            if replies[-1].failure:
                break
            messages.append({"role": "assistant", "content": replies[-1].output})
        return Attempt(case.name, trace_id, case.script.turns, replies, case.attempt, self.match)

    def _reply(self, data: bytes, trace_id: str) -> AgentReply:
        span_id, start_us = secrets.token_hex(8), now_us()
        raw = self.agent.send(data, f"00-{trace_id}-{span_id}-01")
        reply = AgentReply(span_id, start_us, now_us(), failure=raw.failure, error=raw.error, log=raw.log)
        if not raw.failure:
            try:
                reply.output, reply.tool_calls = read_reply(raw.text, self.answer_field)
            except Invalid as error:
                reply.failure, reply.error, reply.output = "agent_error", str(error), raw.text
        return reply
