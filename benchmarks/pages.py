"""Times every page and list route as the database grows, at rest and during ingest.

python -m benchmarks.pages [--database postgres] [--sizes 100000 1000000] [--agents 50] [--keep FOLDER]

The traces have five checks each, and arrive in no order of time, which is the harder case for the indexes.
"""

import argparse
import json
import random
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from math import ceil
from statistics import harmonic_mean
from urllib.parse import urlencode

from benchmarks.ingest import CLIENT_BATCH, OTLP, otlp_bodies, timed_ingest
from benchmarks.measuring import machine_pace, milliseconds, p95, send_all
from benchmarks.routes import slowest_addresses
from benchmarks.traffic import client_trace
from tests.judge_server import JudgeServer, answer
from tests.support.server import Server

DAYS, BATCH, REPEATS = 60, 250, 20
SETTLING_SECONDS = 10  # For the worker's first round.
AGENT = "agent-07"
FILTERS = (
    "",
    f"agent_name={AGENT}",
    *(f"verdict={verdict}" for verdict in ("pass", "fail", "review", "unevaluated")),
    *(f"status={status}" for status in ("error", "running")),
    *(f"marked={mark}" for mark in ("failure", "disputed")),
    *(f"check={check}&source=custom&result=failed" for check in ("relevance", "toxicity")),
    "check=relevance",
    "check=latency&source=built_in&result=failed",
    "area=safety&area_result=failed",
    "environment=staging",
    "kind=evaluation",
    "compat_status=drop",
    "days=1",
    f"session_id={AGENT}-1500",
    *(f"q={words}" for words in ("refund", "54321", "absent", "订单", "damaged+laptop+courier")),
    *(f"q=refund&{scope}" for scope in (f"agent_name={AGENT}", f"agent_name={AGENT}&days=30", "days=7")),
    f"agent_name={AGENT}&verdict=review&days=30",
)
# No rollup counts these, so counting to 10,000 means reading traces.
COMBINED = (
    *("verdict=review&status=error", "verdict=pass&area=safety", "q=refund&verdict=pass", "q=refund&status=error"),
    "q=refund&check=toxicity&result=failed",
)


def paths(server):
    deep = datetime.now(UTC) - timedelta(days=DAYS - 1)
    (trace,) = server.client.get("traces", params={"agent_name": AGENT, "limit": 1, "offset": 9}).json()["traces"]
    version = urlencode({"version": trace["version"]})
    cursor = f"cursor={int(deep.timestamp() * 1e6)}-1"
    queries = (*FILTERS, version, cursor, f"q=refund&{cursor}")
    return {
        "the Evaluation page": ["/evaluate", "/evaluate?days=1", "/evaluate?days=90", "/api/v1/overview"],
        "an agent's tabs": [f"/agents/{AGENT}?tab={tab}" for tab in ("home", "traces", "evals", "versions", "runs")],
        "a trace": [f"/traces/{trace['id']}", f"/api/v1/traces/{trace['id']}", f"/traces/{trace['id']}?verdict=fail"],
        "other pages": ["/agents", "/review", "/alerts", "/settings", "/api/v1/agents", "/api/v1/traces/eval/stats"],
        "plain lists": ["/traces", "/api/v1/traces"],
        "lists under a filter or search": [f"{page}?{q}" for q in queries for page in ("/traces", "/api/v1/traces")],
        "lists under two filters": [f"/traces?{query}" for query in COMBINED],
    }


def batches(chance, agents, count, days=DAYS):
    """The agents take turns, and share a batch only where there are too few batches for each to have one."""
    names = cycle(f"agent-{number:02}" for number in range(agents))
    for _ in range(count):
        senders = islice(cycle([next(names) for _ in range(ceil(agents / count))]), BATCH)
        yield json.dumps([client_trace(chance, agent, days, steps=False, checks=True) for agent in senders]).encode()


def fill(server, size, agents):
    stored = server.client.get("traces/stats").json()["total_traces"]
    send_all(server, *CLIENT_BATCH, batches(random.Random(stored), agents, max(0, size - stored) // BATCH), clients=3)


@contextmanager
def arriving(server, per_second=500, most_seconds=900):
    """OTLP traces in batches of 100, at a steady pace."""
    stopping, began = threading.Event(), time.monotonic()

    def paced():
        for number in range(most_seconds * per_second // 100):
            (body,) = otlp_bodies(100, 100, seed=time.time_ns())
            if stopping.wait(max(0, began + number * 100 / per_second - time.monotonic())):
                break
            yield body
        print(f"  (ingest ran at {number * 100 / (time.monotonic() - began):.0f} traces/s)")

    sender = threading.Thread(target=send_all, args=(server, *OTLP, paced(), 2))
    sender.start()
    try:
        yield
    finally:
        stopping.set()
        sender.join()


def time_pages(server, groups, repeats, every_path):
    def fetch(path):
        assert server.browser.get(path).status_code == 200, path

    for group, group_paths in groups.items():
        times = {path: p95([milliseconds(lambda p=path: fetch(p)) for _ in range(repeats)]) for path in group_paths}
        slowest = sorted(times, key=times.get, reverse=True)
        print(f"  {group}: at most {times[slowest[0]]:.0f} ms (p95), for {slowest[0]}; {machine_pace()}", flush=True)
        for path in slowest[1:] if every_path else ():
            print(f"      {times[path]:5.0f}  {path}")


def compare_ingest(full, database, rounds=3, traces=5000):
    """In turns with a server that starts empty, so that both meet the machine in the same state."""
    for title, days in (("of the last minute", 1 / 1440), ("of any time in 30 days", 30)):
        with Server(database) as empty:
            rates = {full: [], empty: []}
            for _ in range(rounds):
                bodies = otlp_bodies(traces, 100, time.time_ns(), days)
                for server, found in rates.items():
                    found.append(timed_ingest(server, OTLP, bodies, traces)[0])
        here, there = map(harmonic_mean, rates.values())
        print(f"OTLP traces {title}: {here:,.0f} a second, {here / there:.0%} of an empty database's {there:,.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=REPEATS)
    parser.add_argument("--every-path", action="store_true", help="print each path's time, not only the slowest")
    parser.add_argument("--at-rest", action="store_true", help="leave out the parts that add traces")
    parser.add_argument("--keep", metavar="FOLDER", help="the data folder, to fill once and use again")
    parser.add_argument("--database-url", help="with --keep, a PostgreSQL database to use again")
    options = parser.parse_args()
    kept = {"DECIMAL_DATA_DIR": options.keep, "DECIMAL_DATABASE_URL": options.database_url}
    settings = {name: value for name, value in kept.items() if value}
    with JudgeServer(answer()) as judge, Server(options.database, **settings, **judge.environment()) as server:
        for size in options.sizes:
            fill(server, size, options.agents)
            time.sleep(SETTLING_SECONDS)
            stored = server.client.get("traces/stats").json()["total_traces"]
            agents = server.client.get("overview").json()["coverage"]["agents"]
            print(f"{options.database}, {stored:,} traces of {agents} agents")
            time_pages(server, paths(server), options.repeats, options.every_path)
        others = {"every route, with one of everything in the workspace": slowest_addresses(server)}
        time_pages(server, others, options.repeats, options.every_path)
        if not options.at_rest:
            print("The same, during ingest")
            with arriving(server):
                time_pages(server, paths(server) | others, options.repeats, options.every_path)
            compare_ingest(server, options.database)


if __name__ == "__main__":
    main()
