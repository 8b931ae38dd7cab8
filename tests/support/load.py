"""Steady ingest that remembers what was acknowledged, and the check that all of it is there, scored once."""

import random
import threading
import time
from collections import Counter
from uuid import UUID

import httpx

from tests.support.programs import wait_for
from tests.traces_for_tests import sent_trace

FREE_EVALUATORS = ("completion", "secret_leak")
WORDS = "order parcel refund invoice courier address delay label receipt warehouse".split()  # noqa: SIM905


def add_evaluators(server, templates=FREE_EVALUATORS):
    for template in templates:
        server.client.post("evaluators", json={"template_id": template, "name": template}).raise_for_status()


class Load:
    """While it is entered, `senders` threads send traces alone and in batches, and send again as the client does."""

    def __init__(self, server, urls=None, seed=0, senders=3, pause=0.05):
        self.server = server
        self.urls = urls or [server.url]
        self.acknowledged = []
        self.replies = Counter()  # By status; 0 is a broken connection.
        self._seeds = random.Random(seed)
        self._senders, self._pause = senders, pause
        self._stopping = threading.Event()

    def __enter__(self):
        self._stopping.clear()
        client = self.server.client
        self._threads = [
            threading.Thread(target=self._send, args=(client, random.Random(self._seeds.random())), daemon=True)
            for _ in range(self._senders)
        ]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self, traces=20):
        goal = len(self.acknowledged) + traces
        wait_for(lambda: len(self.acknowledged) >= goal)

    def check(self, evaluators=FREE_EVALUATORS, seconds=120):
        """Every acknowledged trace is there once, has each evaluator's score, and the figures equal a recount."""
        assert set(self.replies) <= {0, 200, 503}, self.replies
        stored = Counter(self.server.call("tests.support.inside.trace_ids", self.server.workspace_id))
        assert [uid for uid in self.acknowledged if stored[uid] != 1] == []
        expected = dict.fromkeys(evaluators, stored.total())
        count = ("tests.support.inside.scores_by_evaluator", self.server.workspace_id)
        try:
            wait_for(lambda: self.server.call(*count) == expected, seconds, every=0.25)
        except TimeoutError:
            raise AssertionError(f"Expected the scores {expected}, and found {self.server.call(*count)}.") from None
        self.server.cli("verify")

    def _send(self, client, chance):
        traces = []
        while not self._stopping.is_set():
            traces = traces or [_trace(chance) for _ in range(chance.choice([1, 1, 10]))]
            path, body = ("traces", traces[0]) if len(traces) == 1 else ("traces/batch", traces)
            try:
                status = client.post(f"{chance.choice(self.urls)}/api/v1/{path}", json=body).status_code
            except httpx.TransportError:
                status = 0
            self.replies[status] += 1
            if status == 200:
                self.acknowledged += [trace["id"] for trace in traces]
                traces = []
            time.sleep(self._pause)


def _trace(chance):
    return sent_trace(
        id=UUID(int=chance.getrandbits(128)).hex,
        agent_name=f"agent-{chance.randrange(4)}",
        status=chance.choice(["success"] * 9 + ["error"]),
        final_output=" ".join(chance.choices(WORDS, k=300)),
        final_output_preview=None,
    )
