"""Times the next trace in each review queue, the failure groups, a judge's page, and the alerts' rounds.

python -m benchmarks.review [--database postgres] [--traces 1000000] [--agents 50] [--repeats N]

A judge for every agent has scored one trace in `--judged-every`.
"""

import argparse
import re
import time

from benchmarks.measuring import milliseconds, p95
from benchmarks.pages import AGENT, fill
from tests.support.server import Server


def judge_traces(workspace_id, every):
    """Runs on the server's database. Scores go through the writer, with no model behind them."""
    from decimal_web.storage import in_chunks
    from evals.verdicts.models import Score
    from evals.verdicts.writer import changing
    from traces.models import Trace

    for chunk in in_chunks(list(Trace.objects.order_by("id").values_list("id", flat=True))[::every]):
        with changing(workspace_id, chunk) as changes:
            for number, card in enumerate(changes):
                result = {"state": "passed", "score": 1} if number % 10 else {"state": "failed", "score": 0}
                card.put(Score(name="helpfulness", source="llm_judge", area="quality", evaluator_version=1, **result))


def alert_rounds():
    """Runs on the server's database: the CPU seconds of a round with every agent due, and of finding that none is."""
    from evals.alerts.models import Watch
    from evals.alerts.tasks import check_alerts

    def one_round():
        began = time.process_time()
        check_alerts.step()
        return time.process_time() - began

    Watch.objects.all().delete()
    busy, watched = one_round(), 0
    while watched < (watched := Watch.objects.count()):
        one_round()
    return busy, one_round()


def time_queue(server, path, repeats):
    page, times = server.browser.get(path).text, []
    headers = {"X-CSRFToken": server.browser.cookies["csrftoken"], "HX-Request": "true"}
    while len(times) < repeats and (shown := re.search(r'name="trace_id" value="(.+?)"', page)):
        began = time.perf_counter()
        reply = server.browser.post(path, data={"action": "pass", "trace_id": shown[1]}, headers=headers)
        times.append((time.perf_counter() - began) * 1000)
        page = reply.raise_for_status().text
    print(f"  label, and the next trace: {p95(times):4.0f} ms (p95 of {len(times)})  {path}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--traces", type=int, default=1_000_000)
    parser.add_argument("--agents", type=int, default=50)
    parser.add_argument("--judged-every", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=40)
    options = parser.parse_args()
    with Server(options.database) as server:
        fill(server, options.traces, options.agents)
        judge = server.client.post("evaluators", json={"template_id": "helpfulness", "enabled": False}).json()["id"]
        server.call("benchmarks.review.judge_traces", server.workspace_id, options.judged_every)
        print(f"{options.database}, {options.traces:,} traces, {options.agents} agents")
        sample = f"/review?queue=random&judge_id={judge}"
        for path in ("/review", "/review?queue=disputed", sample, f"{sample}&agent_name={AGENT}"):
            time_queue(server, path, options.repeats)
        for path in ("/failure-groups", f"/failure-groups?agent_name={AGENT}", f"/judges/{judge}", "/alerts"):
            times = [milliseconds(lambda p=path: server.browser.get(p).raise_for_status()) for _ in range(20)]
            print(f"  {p95(times):4.0f} ms (p95)  {path}")
        busy, idle = server.call("benchmarks.review.alert_rounds")
        print(f"  a round of alerts: {busy:.2f} CPU seconds with every agent due, and {idle:.2f} with none")


if __name__ == "__main__":
    main()
