"""No page of review, alerts, runs or datasets makes the database work harder for holding more traces."""

import random

from decimal_web.clock import DAY
from evals.ingest.api.feedback import Feedback, annotate
from evals.review.models import Label
from evals.review.queues import Queue, QueueChoice
from evals.verdicts.models import Annotation
from tests.evals.review.scored import add_judge, grade, judged, store, trace
from tests.evals.review.test_judges import label_sample
from tests.evals.runs.helpers import results, upload
from tests.support.effort import effort

GROUP = grade(0, reason="It is curt.")


def test_five_times_the_traces_cost_no_more(workspace, caller, api, signed_in):
    random.seed(1)
    judge = add_judge(caller, None)
    run_id, dataset_id = upload(api, results(a="PF")).json()["id"], api.post("datasets", {"name": "cases"}).json()["id"]
    rare = store(workspace, [trace(GROUP, environment="staging", ago=days * DAY) for days in (2, 4, 6)])
    rare += judged(workspace, judge, [True] * 3, agent="small")
    for row in rare:
        annotate(caller, row.public_id, Feedback(label="thumbs_down"))
    pages = [
        *(f"/review?queue={queue}{agent}" for queue in ("review", "flagged") for agent in ("", "&agent_name=small")),
        *(f"/judges/{judge.public_id}{query}" for query in ("", "?days=0", "?agent_name=support")),
        *(f"/failure-groups{query}" for query in ("", "?environment=staging")),
        *("/judges", "/alerts", "/runs", f"/runs/{run_id}", "/datasets", f"/datasets/{dataset_id}"),
    ]

    def add_traffic(count):
        for days in (1, 3, 5, 7):
            rows = judged(workspace, judge, [True, False] * (count // 16), ago=days * DAY)
            rows += store(workspace, [trace(GROUP, grade(1, "facts"), ago=days * DAY) for _ in range(count // 8)])
            Annotation.objects.bulk_create(Annotation(trace=row, fields={"label": "thumbs_up"}) for row in rows)

    def efforts():
        """The labels are drawn from half of the traffic, so that neither side of them is short."""
        assert api.get(f"judges/{judge.public_id}").json()["correction"]["corrected"]
        for path in pages:
            assert signed_in.get(path).status_code == 200
        found = {path: effort(lambda path=path: signed_in.get(path)) for path in pages}
        for name in ("support", "small"):
            queue = Queue(caller, QueueChoice(queue="random", judge_id=judge.public_id, agent_name=name))
            queue.skip(queue.next().trace)
            found[name] = effort(queue.next)
            queue.undo()
        return found

    measured = []
    for count in (400, 1600):
        add_traffic(count)
        Label.objects.all().delete()
        label_sample(caller, judge, 35)
        add_traffic(count)
        measured.append(efforts())
    small, large = measured
    assert {path: (small[path], large[path]) for path in small if large[path] > 1.5 * small[path] + 100} == {}
