"""Times the review queues, the failure groups, a judge's page and the alerts' rounds, as the database grows.

python -m benchmarks.review [--database postgres] [--sizes 100000 1000000 --agents 50] [--repeats N]

A judge for every agent has scored one trace in `--judged-every`, and as many have feedback, a tenth of it bad. At each
size the random labels are drawn half way, so that the corrected rate has newer traces to leave out.

The default sizes take about a minute. Every agent has traces on nearly every day from the first size on, so the
rollups are full, and a time that rises from one column to the next rises with the traces. The alerts' round does
so only up to the 3,000 traces of each agent that it reads.
"""

import argparse
import re
import time
from collections import defaultdict
from statistics import median

from benchmarks.measuring import milliseconds
from benchmarks.pages import fill
from tests.support.server import Server

LABELS = 32


def judge_and_annotate(workspace_id, every, after):
    """Runs on the server's database, with no model behind the scores. Returns the id of the last trace."""
    from decimal_web.storage import in_chunks
    from evals.review.flags import refresh_flags
    from evals.verdicts.models import Annotation, Score
    from evals.verdicts.writer import changing
    from traces.models import Trace

    trace_ids = list(Trace.objects.filter(id__gt=after).order_by("id").values_list("id", flat=True))
    for chunk in in_chunks(trace_ids[::every]):
        with changing(workspace_id, chunk) as changes:
            notes = []
            for number, card in enumerate(changes):
                result = {"state": "passed", "score": 1} if number % 10 else {"state": "failed", "score": 0}
                card.put(Score(name="helpfulness", source="llm_judge", area="quality", evaluator_version=1, **result))
                label = "thumbs_up" if number % 10 else "thumbs_down"
                notes.append(Annotation(trace_id=card.trace.id, fields={"label": label}))
            Annotation.objects.bulk_create(notes)
            refresh_flags(workspace_id, chunk)
    return max(trace_ids, default=after)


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
    """Each is a label, and the next trace."""
    page, times = server.browser.get(path).text, []
    headers = {"X-CSRFToken": server.browser.cookies["csrftoken"], "HX-Request": "true"}
    while len(times) < repeats and (shown := re.search(r'name="trace_id" value="(.+?)"', page)):
        began = time.perf_counter()
        reply = server.browser.post(path, data={"action": "pass", "trace_id": shown[1]}, headers=headers)
        times.append((time.perf_counter() - began) * 1000)
        page = reply.raise_for_status().text
    return times


def measure(server, judge, repeats):
    """Yields each title with its times, in milliseconds."""
    agent = "agent_name=" + server.client.get("traces?limit=1").json()["traces"][0]["agent_name"]
    assert server.client.get(f"judges/{judge}?days=0").json()["correction"]["corrected"]
    pages = {
        "a judge's corrected rate, all time": f"/judges/{judge}?days=0",
        "failure groups": "/failure-groups",
        "failure groups of one agent": f"/failure-groups?{agent}",
        "alerts": "/alerts",
    }
    for title, path in pages.items():
        yield title, [milliseconds(lambda p=path: server.browser.get(p).raise_for_status()) for _ in range(repeats)]
    queues = {name: f"queue={name}" for name in ("review", "disputed", "flagged")}
    queues["random, one agent"] = f"queue=random&judge_id={judge}&{agent}"
    for name, query in queues.items():
        yield f"label and next: {name}", time_queue(server, f"/review?{query}", repeats)
    busy, idle = server.call("benchmarks.review.alert_rounds")
    yield "a round of alerts, every agent due (CPU)", [busy * 1000]
    yield "a round of alerts, none due (CPU)", [idle * 1000]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--sizes", type=int, nargs="+", default=[5_000, 25_000])
    parser.add_argument("--agents", type=int, default=5)
    parser.add_argument("--judged-every", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    times, last = defaultdict(list), 0
    with Server(options.database) as server:
        judge = server.client.post("evaluators", json={"template_id": "helpfulness", "enabled": False}).json()["id"]

        def grow_to(size):
            fill(server, size, options.agents)
            return server.call("benchmarks.review.judge_and_annotate", server.workspace_id, options.judged_every, last)

        for size in options.sizes:
            last = grow_to(size // 2)
            times["label and next: random"].append(time_queue(server, f"/review?queue=random&judge_id={judge}", LABELS))
            last = grow_to(size)
            for title, found in measure(server, judge, options.repeats):
                times[title].append(found)
    print(f"{options.database}, {options.agents} agents: milliseconds, the median and the slowest")
    print(f"{'traces':42}" + "".join(f"{size:16,}" for size in options.sizes))
    for title, columns in times.items():
        print(f"{title:42}" + "".join(f"{median(c):9.0f} {max(c):6.0f}" if c else f"{'empty':>16}" for c in columns))


if __name__ == "__main__":
    main()
