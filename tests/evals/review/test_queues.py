import random
from collections import Counter

import pytest
from django.core.files.base import ContentFile
from django.test.client import MULTIPART_CONTENT
from scipy.stats import chisquare

from decimal_web.accounts.access import Caller
from decimal_web.accounts.models import Role, Workspace
from decimal_web.clock import DAY, HOUR
from evals.review import sampling
from evals.review.frames import frame_for
from evals.review.models import Handout
from evals.review.queues import Queue, QueueChoice
from evals.verdicts.models import Annotation
from evals.verdicts.verify import differences
from tests.conftest import Api
from tests.evals.review.scored import add_judge, grade, judged, store, trace


def in_review(workspace, count):
    """Newest first."""
    return store(workspace, [trace(grade(1), grade(0, "facts"), ago=HOUR * (n + 1)) for n in range(count)])


def take(api, **choice):
    return api.post("review/next", choice).json()["trace_id"]


def label(api, trace_id, word, **fields):
    return api.put(f"traces/{trace_id}/label", {"label": word, **fields})


def test_a_label_overrides_the_verdict_and_undo_takes_all_of_it_back(api, workspace):
    first, second = in_review(workspace, 2)
    assert take(api) == take(api) == first.public_id
    given = label(api, first.public_id, "fail", note="Wrong order.", corrected_output="It ships on Monday.").json()
    assert (given["reviewer"], given["chosen"], given["judge_id"]) == ("key tests", "review", None)
    first.refresh_from_db()
    assert (first.verdict, first.computed_verdict) == ("fail", "review")
    assert Annotation.objects.get().fields == {"corrected_output": "It ships on Monday."}
    assert take(api) == second.public_id

    assert api.post("review/undo", {}).json()["trace_id"] == first.public_id
    first.refresh_from_db()
    assert first.verdict == "review"
    assert not Annotation.objects.exists()
    assert api.get(f"traces/{first.public_id}/labels").json() == {"labels": []}
    assert api.post("review/undo", {}).status_code == 409
    assert differences(workspace.id) == []


def test_two_reviewers_are_not_handed_the_same_trace_until_one_leaves(workspace):
    (only,) = in_review(workspace, 1)
    one, other = (Queue(Caller(workspace.id, Role.EDITOR, f"{name}@example.com"), QueueChoice()) for name in "ab")
    assert one.next().trace_id == only.id
    assert other.next() is None
    Handout.objects.update(handed_us=0)
    assert other.next().trace_id == only.id
    assert one.next() is None


def test_a_skipped_trace_goes_to_others_and_can_be_brought_back(api, workspace, caller):
    first, second = in_review(workspace, 2)
    assert api.post("review/skip", {"trace_id": take(api)}).json()["trace_id"] == second.public_id
    assert api.post("review/skip", {"trace_id": second.public_id}).json()["trace_id"] is None
    assert Queue(caller, QueueChoice()).next().trace_id == first.id
    assert api.post("review/restore-skipped", {}).json()["trace_id"] == second.public_id


def test_disputed_and_flagged_traces_have_their_queues_and_feedback_is_no_label(api, workspace):
    disputed, liked, disliked = store(workspace, [trace(grade(1), status="error"), trace(grade(1)), trace(grade(1))])
    api.post(f"traces/{liked.public_id}/annotations", {"label": "thumbs_up"})
    for _ in range(2):
        api.post(f"traces/{disliked.public_id}/annotations", {"label": "thumbs_down"})
    assert api.get("review").json() == {"review": 0, "disputed": 1, "flagged": 1}
    disliked.refresh_from_db()
    assert disliked.verdict == "pass"
    for queue, row in (("disputed", disputed), ("flagged", disliked)):
        assert take(api, queue=queue) == row.public_id
        assert label(api, row.public_id, "pass").json()["chosen"] == queue
        assert take(api, queue=queue) is None


def test_what_flags_a_trace(api, workspace):
    flags = [{"label": "thumbs_down"}, {"label": "needs_correction"}, {"flagged_for_review": True}]
    others = [{"flagged_for_review": False}, {"notes": "thumbs_down"}]
    for row, feedback in zip(store(workspace, [trace() for _ in range(5)]), flags + others, strict=True):
        api.post(f"traces/{row.public_id}/annotations", feedback)
    assert api.get("review").json()["flagged"] == len(flags)


def test_a_flag_waits_for_its_trace_to_end_and_returns_when_the_label_goes(api, workspace, work):
    running = trace(status="running", agent="not known yet")
    (row,) = store(workspace, [running])
    api.post(f"traces/{row.public_id}/annotations", {"label": "thumbs_down"})
    work()
    assert take(api, queue="flagged") is None
    running.status, running.agent = "success", "support"
    store(workspace, [running])
    work()
    assert take(api, queue="flagged", agent_name="support") == row.public_id
    label(api, row.public_id, "fail")
    api.post(f"traces/{row.public_id}/annotations", {"label": "thumbs_down"})
    assert api.get("review").json()["flagged"] == 0
    api.delete(f"traces/{row.public_id}/label")
    assert api.get("review").json()["flagged"] == 1
    api.delete(f"traces/{row.public_id}")
    assert api.get("review").json()["flagged"] == 0


def test_flags_come_along_in_an_export(api, workspace):
    flagged, labelled = store(workspace, [trace(), trace()])
    for row in (flagged, labelled):
        api.post(f"traces/{row.public_id}/annotations", {"flagged_for_review": True})
    label(api, labelled.public_id, "pass")
    other = Api(Workspace.objects.create(name="Other", slug="other"))
    other.post(
        "traces/import", {"file": ContentFile(api.get("traces/export").getvalue(), "all.jsonl")}, MULTIPART_CONTENT
    )
    assert (other.get("review").json()["flagged"], take(other, queue="flagged")) == (1, flagged.public_id)


def test_the_sample_reaches_the_newest_trace_once_the_others_are_labelled(api, workspace, caller):
    judge = add_judge(caller)
    rows = judged(workspace, judge, [True] * 60)
    choice = {"queue": "random", "judge_id": judge.public_id}
    take(api, **choice)
    (newest,) = judged(workspace, judge, [True])
    for row in rows:
        label(api, row.public_id, "pass", judge_id=judge.public_id)
    assert take(api, **choice) == newest.public_id


def test_a_label_on_a_judges_question_moves_no_verdict(api, workspace, caller):
    judge = add_judge(caller)
    (row,) = judged(workspace, judge, [True])
    item = api.post("review/next", {"queue": "random", "judge_id": judge.public_id}).json()
    assert item["question"] == "Does the answer address what the user asked?"
    given = label(api, item["trace_id"], "fail", judge_id=judge.public_id).json()
    assert (given["chosen"], given["judge_version"], given["judge_passed"]) == ("random", 1, True)
    row.refresh_from_db()
    assert (row.verdict, row.label) == ("pass", "")
    assert take(api, queue="random", judge_id=judge.public_id) is None


@pytest.mark.parametrize("rounds", [sampling.ROUNDS, 0], ids=["by guessing", "by days"])
@pytest.mark.parametrize("agent_name", ["support", None])
def test_the_sample_is_uniform_over_the_versions_traffic_despite_gaps(
    workspace, caller, api, monkeypatch, agent_name, rounds
):
    monkeypatch.setattr(sampling, "ROUNDS", rounds)
    judge = add_judge(caller, agent_name)
    judged(workspace, judge, [True] * 3)
    api.patch(f"evaluators/{judge.public_id}", {"threshold": 0.7})
    judge.refresh_from_db()
    rows = judged(workspace, judge, [True, False], ago=3 * DAY) + judged(workspace, judge, [True, False])
    store(workspace, [trace(agent="other") for _ in range(520)])
    rows += judged(workspace, judge, [True, False])
    random.seed(1)
    frame = frame_for(judge, agent_name)
    drawn = Counter(sampling.draw(judge, frame, judge.agent, {rows[0].id}) for _ in range(100))
    assert set(drawn) == {row.id for row in rows[1:]}
    assert chisquare(list(drawn.values())).pvalue > 0.01


def test_refusals(api, workspace, caller):
    judge = add_judge(caller)
    unscored, running = store(workspace, [trace(), trace(status="running")])
    assert label(api, unscored.public_id, "pass", judge_id=judge.public_id).status_code == 409
    assert label(api, running.public_id, "pass").status_code == 409
    assert label(api, unscored.public_id, "maybe").status_code == 422
    assert api.post("review/next", {"queue": "random"}).status_code == 422
    assert label(Api(workspace, Role.VIEWER), unscored.public_id, "pass").status_code == 403
    stranger = Api(Workspace.objects.create(name="Other", slug="other"))
    assert label(stranger, unscored.public_id, "pass").status_code == 404
    assert stranger.get(f"judges/{judge.public_id}").status_code == 404
