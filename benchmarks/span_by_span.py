"""Sends one trace a span at a time, and shows that the server's CPU time for each span does not grow with the trace.

python -m benchmarks.span_by_span --spans 1250 5000
"""

import argparse
import time
from uuid import uuid4

from tests.otlp_for_tests import agent_span, request_of, tool_span
from tests.support.programs import wait_for
from tests.support.server import Server


def cpu_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in server.processes())


def measure(server, count, root_first):
    uid = uuid4().hex
    spans = [tool_span(number, args={"order": number}, trace_id=uid) for number in range(2, count + 1)]
    spans.insert(0 if root_first else count, agent_span(trace_id=uid))
    cpu, began = cpu_seconds(server), time.monotonic()
    for span in spans:
        server.client.post(f"{server.url}/v1/traces", json=request_of(span)).raise_for_status()
    cpu, seconds = cpu_seconds(server) - cpu, time.monotonic() - began
    wait_for(lambda: len(server.client.get(f"traces/{uid}").json()["spans"]) == count, every=1)
    order = "root first" if root_first else "root last"
    print(f"{count:>6} spans, {order:<10}  sent in {seconds:6.1f} s  {cpu / count * 1000:.2f} CPU ms a span")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, nargs="+", default=[1250, 5000])
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    options = parser.parse_args()
    with Server(options.database) as server:
        server.client.post(f"{server.url}/v1/traces", json=request_of(agent_span()))  # Loads the code.
        for count in options.spans:
            for root_first in (False, True):
                measure(server, count, root_first)


if __name__ == "__main__":
    main()
