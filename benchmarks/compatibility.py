"""Times the prompt and routing calls, then datasets, compatibility and `batch-decision` while ingest goes on.

python -m benchmarks.compatibility [--traces N] [--database postgres]
"""

import argparse
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from itertools import count

from benchmarks.measuring import milliseconds
from tests.manifests_for_tests import MODEL, PROMPT, manifest, tool
from tests.support.programs import wait_for
from tests.support.server import Server
from tests.traces_for_tests import sent_trace

TOOLS = ("lookup", "refund", "search", "escalate", "weather")
EVERY = ["keep", "repair", "replay", "drop"]
BATCH = 500
CALLS = 200
SKILLS = 20


def trace_of(number, manifest_id, age):
    called = TOOLS[number % len(TOOLS)]
    call = {
        "model_name": "gpt-4o",
        "rendered_input": [{"role": "system", "content": PROMPT * 10}, {"role": "user", "content": f"Order {number}?"}],
        "output": {"content": f"Order {number} has shipped. " * 10},
        "tool_calls": [{"id": "1", "tool_name": called, "status": "success", "args": {"id": number}, "result": "ok"}],
    }
    return sent_trace(manifest_id=manifest_id, llm_calls=[call], scores={"helpful": 0.9}, age=age)


def post(server, path, body=None):
    return server.client.post(path, json=body).raise_for_status().json()


def register(server, tools):
    return post(server, "manifests", manifest(tools=tools, prompts={"system": PROMPT}, models=MODEL))["manifest_id"]


def spread(times):
    return f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms of {len(times)}"


@contextmanager
def repeating(action, pause):
    """Runs `action` again and again beside the block, and yields the list of its results."""
    results, stop = [], threading.Event()

    def repeat():
        while not (results and stop.wait(pause)):
            results.append(action())

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield results
        finally:
            stop.set()
    running.result()


@contextmanager
def timed_under_ingest(server, label, manifest_id):
    numbers = count()

    def send_trace():
        trace = trace_of(next(numbers), manifest_id, timedelta(0))
        return milliseconds(lambda: post(server, "traces", trace))

    started, cpu = time.perf_counter(), server.cpu_seconds()
    with repeating(send_trace, 0.02) as waits, repeating(server.memory_mb, 0.1) as memory:
        yield
    print(f"{label}: {time.perf_counter() - started:.1f} s ({server.cpu_seconds() - cpu:.1f} s of the server's CPU)")
    print(f"  Memory of all processes, read every 0.1 s: {max(memory):.0f} MB at the peak")
    print(f"  Meanwhile, sending a trace: {spread(waits)}")


def wait_for_job(server, job_id):
    wait_for(lambda: server.client.get(f"jobs/{job_id}").json()["state"] == "finished", seconds=600, every=0.2)


def time_setup_calls(server):
    post(server, "agents", {"agent_name": "support", "system_prompt": PROMPT * 50})
    for number in range(SKILLS):
        skill = {"name": f"skill-{number}", "description": PROMPT, "body_markdown": PROMPT, "agent_name": "support"}
        post(server, "skills", skill)
    calls = {
        "Prompt": lambda: server.client.get("agents/support/prompt").raise_for_status(),
        f"Routing, with {SKILLS} skills": lambda: post(server, "skills/route", {"agent_name": "support"}),
    }
    for label, call in calls.items():
        print(f"{label}: {spread([milliseconds(call) for _ in range(CALLS)])}")


def time_dataset(server, label, manifest_id):
    with timed_under_ingest(server, f"A dataset's build and its export, {label}", manifest_id):
        dataset = post(server, "datasets", {"name": label, "agent_name": "support", "allowed_verdicts": EVERY})["id"]
        version = post(server, f"datasets/{dataset}/build")
        wait_for_job(server, version["job_id"])
        with server.client.stream("GET", f"datasets/{dataset}/versions/{version['id']}/export") as export:
            rows = sum(part.count(b"\n") for part in export.iter_bytes())
    print(f"  Rows: {rows:,}")


def time_compatibility(server, traces):
    old = register(server, [tool(name, "id") for name in TOOLS])
    for first in range(0, traces, BATCH):
        numbers = range(first, min(first + BATCH, traces))
        post(server, "traces/batch", [trace_of(n, old, timedelta(days=30) * (1 - n / traces)) for n in numbers])
    new = register(server, [tool("lookup", "order_id"), *(tool(name, "id") for name in TOOLS[2:])])

    time_dataset(server, "before any scoring", new)
    assert not server.client.get("traces?compat_status=keep").json()["traces"], "The next timing needs unscored traces."
    with timed_under_ingest(server, f"Compatibility of {traces:,} traces, then batch-decision", new):
        scoring = milliseconds(lambda: wait_for_job(server, post(server, "agents/support/compatibility")["id"]))
        counts = post(server, "traces/batch-decision", {"manifest_id": old})["verdict_counts"]
    print(f"  Compatibility alone: {scoring / 1000:.1f} s. Verdicts: {counts}")
    time_dataset(server, "after scoring", new)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=100_000)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    options = parser.parse_args()
    with Server(options.database) as server:
        time_setup_calls(server)
        time_compatibility(server, options.traces)


if __name__ == "__main__":
    main()
