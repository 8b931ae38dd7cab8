"""The time from `serve` to its first reply, and the memory and CPU of all its processes when idle.

python -m benchmarks.startup [--database postgres] [--starts N] [--idle-seconds N]
"""

import argparse
import time
from contextlib import closing
from statistics import median

from tests.support.load import Load, add_evaluators
from tests.support.server import Server


def seconds_to_start(server):
    began = time.perf_counter()
    server.start()
    return time.perf_counter() - began


def report_idle(server, when, seconds):
    time.sleep(2)
    before = server.cpu_seconds()
    time.sleep(seconds)
    print(f"Idle {when}: {server.memory_mb():.0f} MB, {(server.cpu_seconds() - before) / seconds:.1%} of a core")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--idle-seconds", type=float, default=10)
    options = parser.parse_args()
    with closing(Server(options.database)) as server:
        print(f"First start: {seconds_to_start(server):.2f} s")
        later = []
        for _ in range(options.starts):
            server.stop()
            later.append(seconds_to_start(server))
        print(f"Later starts: {median(later):.2f} s (median of {options.starts})")
        report_idle(server, "after starting", options.idle_seconds)
        add_evaluators(server)
        with Load(server, senders=8, pause=0) as load:
            load.wait_for_more(1000)
        report_idle(server, "after 1,000 traces", options.idle_seconds)
