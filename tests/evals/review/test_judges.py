import pytest

from decimal_web.clock import DAY
from evals.review.labels import NewLabel, give_label
from evals.review.models import Label
from evals.review.queues import Queue, QueueChoice
from evals.verdicts.models import Score
from tests.evals.review.scored import add_judge, judged, score, store, trace
from tests.judge_server import answer, judge  # noqa: F401


@pytest.fixture
def relevance(caller):
    return add_judge(caller)


def label_sample(caller, evaluator, count, bad=()):
    queue = Queue(caller, QueueChoice(queue="random", judge_id=evaluator.public_id))
    for _ in range(count):
        row = queue.next().trace
        give_label(caller, row, NewLabel(label="fail" if row in bad else "pass", judge_id=evaluator.public_id))


def report(api, evaluator, **query):
    return api.get(f"judges/{evaluator.public_id}", query).json()


def test_a_judge_is_measured_and_its_rate_corrected_until_it_is_edited(api, workspace, caller, relevance):
    rows = judged(workspace, relevance, [True] * 30 + [False] * 10, ago=3 * DAY)
    assert report(api, relevance)["correction"]["sentence"] == "Judge says 75%. Correcting it needs 30 more labels."
    label_sample(caller, relevance, 40, bad=rows[-6:])
    found = report(api, relevance)
    assert found["statistics"]["confusion"] == {"true_pass": 30, "false_pass": 0, "false_fail": 4, "true_fail": 6}
    assert (found["trust"], len(found["disagreements"])) == ("validated", 4)
    assert found["correction"]["sentence"].startswith("Judge says 75%. Corrected with 40 labels: 85% (")

    for newer in (25, 50):  # Fewer than those that were drawn from, and then more.
        judged(workspace, relevance, [False] * 25)
        later = report(api, relevance)["correction"]
        assert (later["sentence"], later["newer_traces"]) == (found["correction"]["sentence"], newer)
    assert report(api, relevance, days=1)["correction"]["corrected"] is None

    api.patch(f"evaluators/{relevance.public_id}", {"prompt_template": "Is {output} on the subject?"})
    edited = report(api, relevance)
    assert (edited["trust"], edited["labels"], edited["correction"]["corrected"]) == ("stale", 0, None)


def test_labels_from_several_sittings_add_up_while_traffic_grows(api, workspace, caller, relevance):
    first = judged(workspace, relevance, [True] * 45 + [False] * 15)
    label_sample(caller, relevance, 20)
    judged(workspace, relevance, [False] * 5)
    label_sample(caller, relevance, 20)
    found = report(api, relevance)["correction"]
    assert (found["judge_rate"]["passed"], found["judge_rate"]["total"], found["newer_traces"]) == (45, 60, 5)
    assert found["labels"] == Label.objects.filter(trace__in=first).count() >= 35


def test_labels_drawn_before_a_backfill_are_not_mixed_with_those_after(api, workspace, caller, relevance):
    older = store(workspace, [trace() for _ in range(60)])
    judged(workspace, relevance, [True] * 30)
    label_sample(caller, relevance, 20)
    score(workspace, relevance, older, [False] * 60)
    label_sample(caller, relevance, 25)
    assert report(api, relevance)["correction"]["labels_needed"] == 5
    label_sample(caller, relevance, 5)
    found = report(api, relevance)["correction"]
    assert (found["labels"], found["judge_rate"]["passed"], found["judge_rate"]["total"]) == (30, 30, 90)


def test_deleted_traces_leave_the_corrected_rate(api, workspace, caller, relevance):
    expired = judged(workspace, relevance, [False] * 10, ago=9 * DAY)
    judged(workspace, relevance, [True] * 30)
    label_sample(caller, relevance, 40)
    for row in expired:
        api.delete(f"traces/{row.public_id}")
    judged(workspace, relevance, [False] * 4)
    found = report(api, relevance)["correction"]
    assert (found["judge_rate"]["rate"], found["labels"], found["newer_traces"]) == (1, 30, 4)


def test_labels_picked_by_hand_measure_a_judge_but_correct_nothing(api, workspace, caller, relevance):
    for row in judged(workspace, relevance, [False] * 30):
        give_label(caller, row, NewLabel(label="pass", judge_id=relevance.public_id))
    found = report(api, relevance)
    assert (found["trust"], found["correction"]["labels"]) == ("unreliable", 0)


def test_labels_drawn_for_one_agent_do_not_speak_for_all(api, workspace, caller):
    shared = add_judge(caller, None)
    judged(workspace, shared, [False] * 5, agent="other")
    judged(workspace, shared, [True] * 30)
    queue = Queue(caller, QueueChoice(queue="random", judge_id=shared.public_id, agent_name="support"))
    while handout := queue.next():
        give_label(caller, handout.trace, NewLabel(label="pass", judge_id=shared.public_id))
    assert report(api, shared, agent_name="support")["correction"]["corrected"]["rate"] == 1
    assert report(api, shared)["correction"]["labels"] == 0


def test_a_replay_shows_old_against_new_and_changes_nothing(api, workspace, caller, relevance, judge, work):  # noqa: F811
    replays = f"judges/{relevance.public_id}/replays"
    assert api.post(replays, {}).status_code == 409
    judged(workspace, relevance, [True] * 26)
    rude = judged(workspace, relevance, [True] * 2, output="Go away.")
    label_sample(caller, relevance, 28, bad=rude)
    judge.default = lambda request: answer(0 if "Go away." in request.prompt else 1)

    job = api.post(replays, {"prompt_template": "Is {output} polite?"}).json()["job"]
    work()
    found = api.get(f"{replays}/{job['id']}").json()
    assert (found["job"]["state"], found["job"]["done"], len(judge.requests)) == ("finished", 28, 28)
    assert (found["old"]["agreement"]["passed"], found["new"]["agreement"]["passed"]) == (26, 28)
    assert {(each["trace_id"], each["now_agrees"]) for each in found["changed"]} == {(r.public_id, True) for r in rude}
    assert report(api, relevance)["version"] == 1
    assert not Score.objects.filter(state="failed").exists()
