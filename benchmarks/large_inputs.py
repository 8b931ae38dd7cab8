"""Times inputs that the other scripts leave out: long prompts, text that is not English, and very many spans.

python -m benchmarks.large_inputs [--database postgres] [--spans 1250 5000] [--seed N]
"""

import argparse
import json
import random
import time
from uuid import uuid4

from benchmarks.ingest import CLIENT_BATCH, EVALUATORS, timed_ingest
from benchmarks.measuring import milliseconds, p95
from benchmarks.peers.otlp_load import prose
from benchmarks.traffic import client_trace
from tests.otlp_for_tests import agent_span, request_of, tool_span
from tests.support.load import add_evaluators
from tests.support.programs import wait_for
from tests.support.server import Server

REPEATS = 20
HAN, CYRILLIC = [chr(0x4E00 + n) for n in range(3000)], [chr(0x430 + n) for n in range(32)]


def chinese(chance, characters):
    return "。".join("".join(chance.choices(HAN, k=20)) for _ in range(characters // 20))


def russian(chance, words):
    return " ".join("".join(chance.choices(CYRILLIC, k=chance.randint(2, 10))) for _ in range(words))


# How many traces, how many to a request, and what makes a question and an answer.
TEXTS = {
    "100 KB prompts": (500, 10, lambda chance: (prose(chance, 1200), prose(chance, 8))),
    "Chinese": (5000, 100, lambda chance: (chinese(chance, 100), chinese(chance, 300))),
    "Russian": (5000, 100, lambda chance: (russian(chance, 40), russian(chance, 110))),
}


def trace_with(chance, question, answer):
    trace = client_trace(chance, "support", steps=False)
    trace |= {"user_input_preview": question[:200], "final_output": answer}
    trace["llm_calls"][0]["rendered_input"][-1]["content"] = question
    return trace


def read_times(server, uid):
    def time_of(path):
        return p95([milliseconds(lambda: server.browser.get(path).raise_for_status()) for _ in range(REPEATS)])

    return f"its page {time_of(f'/traces/{uid}'):.0f} ms, by the API {time_of(f'/api/v1/traces/{uid}'):.0f} ms (p95)"


def measure_texts(server, chance):
    for title, (count, batch, write) in TEXTS.items():
        batches = [[trace_with(chance, *write(chance)) for _ in range(batch)] for _ in range(count // batch)]
        bodies = [json.dumps(traces).encode() for traces in batches]
        rate, _ = timed_ingest(server, CLIENT_BATCH, bodies, count, scored=True)
        print(f"{title}: {rate:,.0f} traces/s until scored; {read_times(server, batches[0][0]['id'])}", flush=True)


def spans_of(count, root_first):
    uid = uuid4().hex
    spans = [tool_span(number, args={"order": number}, trace_id=uid) for number in range(2, count + 1)]
    spans.insert(0 if root_first else count, agent_span(trace_id=uid))
    return uid, spans


def send_spans(server, *spans):
    server.client.post(f"{server.url}/v1/traces", json=request_of(*spans)).raise_for_status()


def measure_spans(server, count):
    uid, spans = spans_of(count, root_first=False)
    took = milliseconds(lambda: send_spans(server, *spans))
    print(f"{count:,} spans at once: {took:.0f} ms; {read_times(server, uid)}")
    for root_first in (False, True):
        uid, spans = spans_of(count, root_first)
        cpu, began = server.cpu_seconds(), time.monotonic()
        for span in spans:
            send_spans(server, span)
        cpu, seconds = server.cpu_seconds() - cpu, time.monotonic() - began
        wait_for(lambda uid=uid: len(server.client.get(f"traces/{uid}").json()["spans"]) == count, every=1)
        order = "first" if root_first else "last"
        print(f"  one at a time, root {order}: {seconds:.1f} s, {cpu / count * 1000:.2f} CPU ms a span", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spans", type=int, nargs="+", default=[1250, 5000])
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with Server(options.database) as server:
        add_evaluators(server, EVALUATORS)
        measure_texts(server, random.Random(options.seed))
        for count in options.spans:
            measure_spans(server, count)


if __name__ == "__main__":
    main()
