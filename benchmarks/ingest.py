"""Times ingest, from the first request until every trace can be queried, beside the peers in the same run.

python -m benchmarks.ingest [--databases sqlite postgres] [--peers mlflow phoenix] [--traces N] [--seed N] [--rounds N]
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.measuring import p95, send_all, size_on_disk
from benchmarks.peers.otlp_load import build_requests
from benchmarks.traffic import client_trace
from tests.support.load import add_evaluators
from tests.support.programs import wait_for
from tests.support.server import ROOT, Server
from tests.traces_for_tests import sent_trace

EVALUATORS = ("completion", "secret_leak", "tool_errors")
OTLP = ("/v1/traces", "application/x-protobuf")
CLIENT, CLIENT_BATCH = ("/api/v1/traces", "application/json"), ("/api/v1/traces/batch", "application/json")
PEER_TRACES = 2000
IDLE_SECONDS = 5


def otlp_bodies(traces, batch, seed, days=30):
    return [body for _, body in build_requests(traces, batch, seed, days, end=time.time())]


def client_bodies(traces, batch, seed):
    chance = random.Random(seed)
    batches = ([client_trace(chance, f"agent-{n % 20}") for _ in range(batch)] for n in range(traces // batch))
    return [json.dumps(traces if batch > 1 else traces[0]).encode() for traces in batches]


def timed_ingest(server, route, bodies, traces, clients=4, scored=False):
    """Traces a second, and the 95th percentile of the replies in ms."""
    before = server.client.get("traces/eval/stats").json()
    began = time.perf_counter()
    replies = send_all(server, *route, bodies, clients)

    def is_done():
        stats = server.client.get("traces/eval/stats").json()
        counted = "total_evaluated" if scored else "total_traces"
        return stats[counted] - before[counted] == traces and not (scored and stats["incomplete"])

    wait_for(is_done, seconds=900)
    return traces / (time.perf_counter() - began), p95(replies)


def verdict_delay(server):
    """The longest of 20 waits, in ms, from sending a trace until it has its verdict."""
    waits = []
    for _ in range(20):
        time.sleep(0.3)
        began = time.perf_counter()
        path = f"traces/{server.client.post('traces', json=sent_trace()).json()['id']}"
        wait_for(lambda path=path: server.client.get(path).json()["eval_verdict"], every=0.01)
        waits.append((time.perf_counter() - began) * 1000)
    return max(waits)


def peer_rate(name, seed):
    script = Path(__file__).with_name("peers") / f"{name}_ingest.py"
    command = [sys.executable, script, f"--traces={PEER_TRACES}", "--batch=100", f"--seed={seed}"]
    path = os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]])  # The Makefile keeps uv there.
    report = json.loads(subprocess.check_output(command, env=os.environ | {"PATH": path}))
    print(f"{name} {report['version']}: {report['traces_per_s']:,.0f} traces/s", flush=True)
    return report["traces_per_s"]


def batch_rate(database, bodies, traces, evaluators):
    with Server(database) as server:
        add_evaluators(server, evaluators)
        return timed_ingest(server, OTLP, bodies, traces, scored=bool(evaluators))[0]


def compare(databases, peers, bodies, traces, seed, rounds):
    """In rounds, each beside the faster peer, because a shared machine's speed changes by the minute."""
    kinds = {"OTLP in batches of 100": (), "the same with three free evaluators, until all are scored": EVALUATORS}
    found = defaultdict(list)
    for _ in range(rounds):
        rates = {name: peer_rate(name, seed) for name in peers}
        peers = sorted(rates, key=rates.get)[-1:]
        for database, (kind, evaluators) in product(databases, kinds.items()):
            rate = batch_rate(database, bodies, traces, evaluators)
            found[f"{database}, {kind}"].append((rate, rate / max(rates.values(), default=math.nan)))
    for title, results in found.items():
        rates, ratios = zip(*results, strict=True)
        beside = f"; {spread(ratios, '.1f')} times the faster peer" if peers else ""
        print(f"{title}: {spread(rates, ',.0f')} traces/s{beside}", flush=True)


def spread(values, form):
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def measure_disk(database, traces, seed):
    """At two sizes, because an empty PostgreSQL database already takes 12 MB."""
    sizes = []
    with Server(database) as server:
        for count in (traces, 4 * traces):
            timed_ingest(server, OTLP, otlp_bodies(count, 100, seed + count), count)
            server.stop()
            sizes.append(size_on_disk(server) / traces / 1000)
            server.start()
    print(f"{database}, disk: {sizes[0]:.2f} KB a trace, and {sizes[1] / 5:.2f} KB at {5 * traces:,} traces")


def measure_the_rest(database, batches, traces, seed):
    singles = traces // 5
    with Server(database) as server:
        timed_ingest(server, OTLP, batches, traces)
        server.stop()
        began = time.perf_counter()
        server.start()
        ready = time.perf_counter() - began
        time.sleep(IDLE_SECONDS)
        print(f"{database}, start to first reply: {ready:.1f} s; idle memory: {server.memory_mb():.0f} MB")
        for title, route, bodies, count, clients in (
            ("OTLP, one to a request, 8 clients", OTLP, otlp_bodies(singles, 1, seed + 1), singles, 8),
            ("client, one to a request, 8 clients", CLIENT, client_bodies(singles, 1, seed), singles, 8),
            ("client in batches of 100", CLIENT_BATCH, client_bodies(traces, 100, seed + 1), traces, 4),
        ):
            rate, reply_ms = timed_ingest(server, route, bodies, count, clients)
            print(f"{database}, {title}: {rate:,.0f} traces/s; replies {reply_ms:.0f} ms (p95)", flush=True)
        busy_mb = server.memory_mb()
        time.sleep(IDLE_SECONDS)
        print(f"{database}, memory after that: {busy_mb:.0f} MB, and {server.memory_mb():.0f} MB when idle again")
        add_evaluators(server, EVALUATORS)
        print(f"{database}, from sending a trace to its verdict: at most {verdict_delay(server):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--databases", nargs="*", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    parser.add_argument("--peers", nargs="*", choices=["mlflow", "phoenix"], default=["mlflow", "phoenix"])
    parser.add_argument("--traces", type=int, default=20_000, help="a multiple of 100")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="for the ratios; each is given as median and range")
    options = parser.parse_args()
    batches = otlp_bodies(options.traces, 100, options.seed)
    compare(options.databases, options.peers, batches, options.traces, options.seed, options.rounds)
    for database in options.databases:
        measure_disk(database, options.traces, options.seed)
        measure_the_rest(database, batches, options.traces, options.seed)


if __name__ == "__main__":
    main()
