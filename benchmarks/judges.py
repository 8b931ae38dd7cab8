"""Judge scores a second behind a slow provider, and how free checks and pages fare meanwhile.

python -m benchmarks.judges [--database postgres] [--traces N] [--concurrency N] [--call-seconds S]
"""

import argparse
import random
import time

from benchmarks.backfill import wait_for_verdict
from benchmarks.measuring import milliseconds, p95
from benchmarks.traffic import client_trace
from tests.judge_server import JudgeServer, answer
from tests.support.programs import wait_for
from tests.support.server import Server

PAGES = ("/evaluate", "/traces", "/agents/judged?tab=evals", "/settings")


def judged(server):
    return server.client.get("traces/eval/stats", params={"agent_name": "judged"}).json()["total_evaluated"]


def measure(server, traces):
    for agent, template in (("judged", "relevance"), ("live", "completion")):
        server.client.post("evaluators", json={"agent_name": agent, "template_id": template}).raise_for_status()
    server.client.put("judge/allowance", json={"monthly_calls": traces + 1})
    assert server.client.post("judge/test").json()["ok"]  # The worker imports the provider's client on first use.
    chance = random.Random(1)
    batch = [client_trace(chance, "judged") for _ in range(traces)]
    for path in PAGES:
        server.browser.get(path).raise_for_status()
    server.client.post("traces/batch", json=batch).raise_for_status()

    began, verdicts, pages = time.perf_counter(), [], []

    def is_done():
        if len(pages) < (time.perf_counter() - began) * len(PAGES):  # Once a second.
            verdicts.append(milliseconds(lambda: wait_for_verdict(server)))
            pages.extend(milliseconds(lambda path=path: server.browser.get(path).raise_for_status()) for path in PAGES)
        return judged(server) == traces

    wait_for(is_done, seconds=3600, every=0.1)
    print(f"{traces / (time.perf_counter() - began):.1f} judge scores a second")
    print(f"Meanwhile: a free check's verdict within {max(verdicts):.0f} ms, and pages in {p95(pages):.0f} ms (p95)")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--traces", type=int, default=1280)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--call-seconds", type=float, default=1)
    options = parser.parse_args()
    with (
        JudgeServer(answer(delay=options.call_seconds)) as provider,
        Server(options.database, DECIMAL_JUDGE_CONCURRENCY=options.concurrency, **provider.environment()) as server,
    ):
        measure(server, options.traces)
        print(f"The provider had {len(provider.requests):,} calls, and at most {provider.most_at_once} at once")


if __name__ == "__main__":
    main()
