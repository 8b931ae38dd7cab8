"""Times `decimal-web run` against an instant agent, and the pages and the comparison of two large runs.

python -m benchmarks.runs [--database postgres] [--cases N] [--compared N]
"""

import argparse
import json
import random
import statistics
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.server import Server

ROUNDS = 9


class InstantAgent(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({"output": f"You asked: {asked['input']}"}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def time_the_runner(server, count):
    cases = server.folder / "cases.jsonl"
    cases.write_text("\n".join(json.dumps({"input": f"Where is A{n}?", "contains": f"A{n}"}) for n in range(count)))
    with ThreadingHTTPServer(("127.0.0.1", 0), InstantAgent) as agent:
        threading.Thread(target=agent.serve_forever, daemon=True).start()
        target = ("--agent", "instant", "--url", f"http://127.0.0.1:{agent.server_port}")
        for title, options in [("with the defaults", ()), ("with --span-wait 0", ("--span-wait", 0))]:
            start = time.perf_counter()
            run_id = server.cli("run", cases, *target, *options, **server.client_env()).stdout.strip()
            seconds = time.perf_counter() - start
            run = server.client.get(f"runs/{run_id}").json()
            assert (run["cases"]["passed"], run["scoring"]) == (count, 0), run
            print(f"{count:,} cases run and scored, {title}: {seconds:.1f} s")
        agent.shutdown()


def scripted_line(number, chance):
    failed_turn = chance.randrange(3) if chance.random() < 0.15 else 3
    kind = chance.choice(["text_mismatch", "judge_no", "missing_function_call", "timeout"])
    turns = [
        {
            "turn_index": index,
            "status": "passed" if index < failed_turn else "failed" if index == failed_turn else "not_run",
            "duration_ms": chance.randrange(5000),
            "expectations": [{"event_name": "llm_response", "passed": index < failed_turn, "matched": "We open at 9."}],
        }
        for index in range(3)
    ]
    failures = [{"turn_index": failed_turn, "kind": kind, "reason": "It does not say when."}] * (failed_turn < 3)
    return json.dumps({"scenario": f"shop/case_{number}", "passed": not failures, "failures": failures, "turns": turns})


def time_the_pages(server, count):
    chance, run_ids = random.Random(1), []
    for _ in range(2):
        file = "\n".join(scripted_line(number, chance) for number in range(count)).encode()
        start = time.perf_counter()
        reply = server.client.post("runs/import", data={"agent_name": "shop"}, files={"file": file})
        print(f"Importing {count:,} results: {time.perf_counter() - start:.1f} s")
        run_ids.append(reply.raise_for_status().json()["id"])
    comparison = f"/runs/{run_ids[1]}/compare?baseline={run_ids[0]}"
    for path in (f"/api/v1{comparison}", comparison, f"/runs/{run_ids[1]}", "/runs"):
        replies = [server.browser.get(path).raise_for_status() for _ in range(ROUNDS)]
        print(
            f"GET {path}: median {statistics.median(reply.elapsed.total_seconds() for reply in replies) * 1000:.0f} ms"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--cases", type=int, default=1000, help="for the runner")
    parser.add_argument("--compared", type=int, default=10_000, help="the cases in each of the two compared runs")
    options = parser.parse_args()
    with Server(options.database) as server:
        time_the_runner(server, options.cases)
        time_the_pages(server, options.compared)


if __name__ == "__main__":
    main()
