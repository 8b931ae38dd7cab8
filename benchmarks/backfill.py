"""How long an arriving trace waits for its verdict while existing traces are scored, in its workspace and in another.

python -m benchmarks.backfill [--database postgres] [--traces N]
"""

import argparse
import random
import time

from benchmarks.measuring import milliseconds, p95
from benchmarks.traffic import client_trace
from tests.support.programs import wait_for
from tests.support.server import Server
from tests.traces_for_tests import sent_trace

CHECKS = ("pii_patterns", "secret_leak", "grounded_values")
BATCH = 100


def wait_for_verdict(server):
    path = f"traces/{server.client.post('traces', json=sent_trace(agent_name='live')).json()['id']}"
    wait_for(lambda: server.client.get(path).json()["eval_verdict"], every=0.02)


def add(server, agent, template, **more):
    reply = server.client.post("evaluators", json={"agent_name": agent, "template_id": template, **more})
    return reply.raise_for_status().json()


def report(title, delays):
    print(f"{title}: {p95(delays):.0f} ms (p95 of {len(delays)}), and {max(delays):.0f} ms at most")


def measure(server, traces):
    other, chance = server.in_new_workspace(), random.Random(1)
    for _ in range(traces // BATCH):
        server.client.post("traces/batch", json=[client_trace(chance, "old") for _ in range(BATCH)]).raise_for_status()
    for workspace in (server, other):
        add(workspace, "live", "completion")
        wait_for_verdict(workspace)
    report("A verdict with no backfill", [milliseconds(lambda: wait_for_verdict(server)) for _ in range(20)])

    began, same, elsewhere = time.perf_counter(), [], []
    jobs = [add(server, "old", template, score_existing=True)["job"] for template in CHECKS]
    while not same or any(job and server.client.get(f"jobs/{job['id']}").json()["state"] == "running" for job in jobs):
        same.append(milliseconds(lambda: wait_for_verdict(server)))
        elsewhere.append(milliseconds(lambda: wait_for_verdict(other)))
    report("During a backfill of its workspace", same)
    report("During a backfill of another", elsewhere)
    print(f"The backfill made {traces * len(CHECKS) / (time.perf_counter() - began):,.0f} checks a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--traces", type=int, default=20_000)
    options = parser.parse_args()
    with Server(options.database) as server:
        measure(server, options.traces)


if __name__ == "__main__":
    main()
