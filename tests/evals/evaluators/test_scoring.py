"""Free checks: on arrival, over existing traces and on demand, while evaluators and traces change."""

from uuid import UUID, uuid4

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from decimal_web.accounts.models import Workspace
from decimal_web.clock import HOUR
from decimal_web.jobs.tasks import run_jobs
from evals.evaluators import clearing, existing, free
from evals.evaluators.definition import is_sampled
from evals.evaluators.models import Evaluator, Lane, Owed
from evals.evaluators.outcomes import Result
from evals.evaluators.queue import due_debts, lease_debts
from evals.evaluators.results import settle
from evals.ingest.store import pack, store_packed, store_traces
from evals.verdicts.models import Score
from evals.verdicts.verify import differences
from tests.conftest import Api
from tests.traces_for_tests import push, send, sent_trace
from traces import record

SHIPPED, REFUND = {"phrases": ["shipped"]}, {"phrases": ["refund"]}


def breakdown(api, trace):
    return api.get(f"traces/{trace}/eval-breakdown").json()


def test_an_arriving_trace_waits_and_is_then_scored(api, add, work, marks):
    earlier = send(api)
    add("contains", settings=REFUND)
    add("tool_loop")
    trace = send(api, scores={"tone": 1})
    assert marks(trace) == {"contains": "waiting", "tool_loop": "waiting", "tone": 1}
    assert breakdown(api, trace)["incomplete"]
    work()
    assert marks(trace) == {"contains": 0, "tool_loop": "not_applicable", "tone": 1}
    assert (breakdown(api, trace)["eval_verdict"], breakdown(api, trace)["incomplete"]) == ("review", False)
    assert marks(earlier) == {"contains": "added_later", "tool_loop": "added_later"}


def test_an_open_trace_waits_for_its_last_copy(api, add, work, marks):
    add("completion")
    trace = send(api, status="running")
    work()
    assert marks(trace) == {"completion": "waiting"}
    assert api.post(f"traces/{trace}/evaluate").status_code == 409
    send(api, id=trace)
    work()
    assert marks(trace) == {"completion": 1}


def test_ingest_makes_no_query_for_each_trace(api, add):
    add("completion")
    add("secret_leak")
    counts = []
    for size in (1, 2, 40):
        with CaptureQueriesContext(connection) as queries:
            api.post("traces/batch", [sent_trace() for _ in range(size)])
        counts.append(len(queries))
    assert counts[1] == counts[2]


@pytest.mark.parametrize(
    ("filters", "meets"),
    [
        ({"status": "error"}, {"status": "error"}),
        ({"environment": "staging"}, {"metadata": {"environment": "staging"}}),
        ({"kind": "evaluation"}, {"source_type": "evaluation"}),
        ({"tool": "search"}, {"spans": [{"id": "1", "span_type": "tool", "name": "search"}]}),
        ({"model": "small"}, {"llm_calls": [{"model_name": "small"}]}),
        ({"metadata": {"tier": "2"}}, {"metadata": {"tier": 2}}),
        ({"metadata": {"tier": "gold"}}, {"session_metadata": {"tier": "gold"}}),
    ],
)
def test_filters(api, add, work, marks, filters, meets):
    add("contains", settings=SHIPPED, filters=filters)
    inside, outside = send(api, **meets), send(api)
    work()
    assert (marks(inside), marks(outside)) == ({"contains": 1}, {"contains": "filtered_out"})


def test_sampling_follows_from_the_id(api, add, work, marks):
    ids = [UUID(int=number) for number in range(1, 2001)]
    low, high = ({each for each in ids if is_sampled(each.hex, rate)} for rate in (0.1, 0.5))
    assert low < high and 160 < len(low) < 240 and 930 < len(high) < 1070
    add("completion", sampling_rate=0.5)
    inside, outside = (send(api, id=str(min(group))) for group in (high, set(ids) - high))
    work()
    assert (marks(inside), marks(outside)) == ({"completion": 1}, {"completion": "sampled_out"})


@pytest.mark.parametrize(
    ("change", "left"),
    [
        (lambda api, path: api.patch(path, {"enabled": False}), {"contains": "paused"}),
        (lambda api, path: [api.patch(path, {"enabled": on}) for on in (False, True)], {"contains": "paused"}),
        (lambda api, path: api.delete(path), {}),
        (lambda api, path: api.patch(path, {"settings": REFUND}), {"contains": 0}),
    ],
    ids=["paused", "paused and resumed", "removed", "edited"],
)
def test_a_result_from_before_a_change_is_never_written(api, workspace, add, work, marks, change, left):
    evaluator = add("contains", settings=SHIPPED)
    trace = send(api)
    taken = due_debts(workspace.id, Lane.FREE, 10)
    change(api, f"evaluators/{evaluator['id']}")
    free.run_batch(workspace.id, taken)
    work()
    free.run_batch(workspace.id, taken)
    assert marks(trace) == left


def test_a_shared_evaluators_late_result_does_not_replace_the_agents_own(api, workspace, add, marks):
    add("contains", settings=SHIPPED, agent_name=None)
    trace = send(api)
    taken = due_debts(workspace.id, Lane.FREE, 10)
    add("contains", settings=REFUND)
    assert marks(trace) == {"contains": "added_later"}
    api.post(f"traces/{trace}/evaluate")
    free.run_batch(workspace.id, taken)
    assert marks(trace) == {"contains": 0}


def test_a_replaced_trace_is_read_again(workspace, add, work, marks):
    add("contains", settings=SHIPPED)
    uid = uuid4().hex
    store_traces(workspace.id, [record.Trace(uid, "support", output="Wait.")])
    taken = due_debts(workspace.id, Lane.FREE, 10)
    store_packed(workspace.id, [pack(record.Trace(uid, "support", output="It has shipped."))], replace=True)
    assert [debt.id for debt in taken] != list(Owed.objects.values_list("id", flat=True))
    work()
    assert marks(uid) == {"contains": 1}


def test_a_broken_check_is_an_error_and_the_batch_goes_on(api, add, work, marks):
    add("completion")
    add("tool_loop")
    broken = Evaluator.objects.get(name="tool_loop")
    broken.definition_json = broken.definition_json.replace("max_repeats", "a_setting_that_is_gone")
    broken.save()
    trace = send(api)
    work()
    assert marks(trace) == {"completion": 1, "tool_loop": "error"}
    assert breakdown(api, trace)["incomplete"]
    api.delete(f"evaluators/{broken.public_id}")
    assert not breakdown(api, trace)["incomplete"]


def test_workspaces_take_turns(api, add, marks, monkeypatch):
    monkeypatch.setattr(free, "BATCH", 2)
    add("completion")
    api.post("traces/batch", [sent_trace() for _ in range(10)])
    other = Api(Workspace.objects.create(name="Other", slug="other"))
    other.post("evaluators", {"template_id": "completion"})
    trace = send(other)
    free.take_turns()
    assert (breakdown(other, trace)["eval_verdict"], Owed.objects.count()) == ("pass", 8)


@pytest.mark.parametrize("seconds", [60, 0], ids=["quick checks", "checks too slow for one step"])
def test_arriving_traces_go_before_a_backfill(api, add, work, monkeypatch, seconds):
    monkeypatch.setattr(existing, "PAGE", 4)
    monkeypatch.setattr(free, "SECONDS_FOR_A_BATCH", seconds)
    api.post("traces/batch", [sent_trace() for _ in range(12)])
    job = add("completion", score_existing=True)["job"]
    other = Api(Workspace.objects.create(name="Other", slug="other"))
    other.post("evaluators", {"template_id": "completion"})
    run_jobs.step()
    Owed.objects.update(due_us=F("due_us") - HOUR)  # However long the job waits for its next turn.
    backfilled = Score.objects.count()
    mine, theirs = send(api), send(other)
    free.take_turns()
    assert breakdown(api, mine)["eval_verdict"] == breakdown(other, theirs)["eval_verdict"] == "pass"
    assert Score.objects.count() == backfilled + 2 < 12
    work()
    assert (api.get(f"jobs/{job['id']}").json()["state"], Score.objects.count()) == ("finished", 14)


def test_a_cancelled_backfill_leaves_no_trace_waiting(api, add, work, monkeypatch):
    monkeypatch.setattr(free, "SECONDS_FOR_A_BATCH", 0)
    api.post("traces/batch", [sent_trace() for _ in range(3)])
    job = add("completion", score_existing=True)["job"]
    run_jobs.step()
    api.post(f"jobs/{job['id']}/cancel")
    work()
    assert (Score.objects.count(), Owed.objects.count()) == (1, 0)


def test_workers_take_different_traces_and_a_late_one_writes_nothing(api, workspace, add, marks):
    add("completion")
    traces = api.post("traces/batch", [sent_trace() for _ in range(4)]).json()["trace_ids"]
    stalled, second = (lease_debts(workspace.id, Lane.FREE, 2, free.LEASE) for _ in range(2))
    assert len({debt.id for debt in stalled + second}) == 4 and not free.take_turns()
    free.run_batch(workspace.id, second)
    Owed.objects.update(due_us=0)  # The first worker's lease ends, and another takes its traces.
    free.take_turns()
    settle(workspace.id, [(debt, Result.graded(0, False, "Late.")) for debt in stalled])
    assert [marks(trace) for trace in traces] == [{"completion": 1}] * 4
    assert differences(workspace.id) == []


def test_existing_traces_are_scored_with_progress_and_can_be_cancelled(api, add, work, monkeypatch):
    monkeypatch.setattr(existing, "PAGE", 4)
    api.post("traces/batch", [sent_trace() for _ in range(10)] + [sent_trace(agent_name="research")])
    evaluator = add("completion", score_existing=True)
    job = f"jobs/{evaluator['job']['id']}"
    run_jobs.step()
    assert [api.get(job).json()[key] for key in ("done", "total", "state")] == [4, 10, "running"]
    api.post(f"{job}/cancel")
    work()
    assert Score.objects.count() == 4
    again = api.post(f"evaluators/{evaluator['id']}/score-existing").json()
    work()
    assert (api.get(f"jobs/{again['id']}").json()["state"], Score.objects.count()) == ("finished", 10)


def test_scores_record_their_version_and_can_be_made_again(api, add, work):
    path = f"evaluators/{add('contains', settings=SHIPPED)['id']}"
    send(api)
    work()
    api.patch(path, {"settings": REFUND})
    work()
    assert list(Score.objects.values_list("score", "evaluator_version")) == [(1, 1)]
    api.post(f"{path}/score-existing")
    work()
    assert list(Score.objects.values_list("score", "evaluator_version")) == [(0, 2)]
    api.delete(path)
    add("contains", settings=SHIPPED, score_existing=True)
    work()
    assert list(Score.objects.values_list("score", "evaluator_version")) == [(1, 3)]


def test_removing_keeps_scores_unless_asked(api, add, work, marks, monkeypatch):
    monkeypatch.setattr(clearing, "BATCH", 2)
    kept, deleted = add("completion"), add("contains", settings=REFUND)
    traces = [send(api) for _ in range(5)]
    work()
    api.delete(f"evaluators/{kept['id']}")
    assert api.delete(f"evaluators/{deleted['id']}?delete_scores=true").json()["job"]
    work()
    assert [(marks(trace), breakdown(api, trace)["eval_verdict"]) for trace in traces] == [
        ({"completion": 1}, "pass")
    ] * 5


def test_on_demand_runs_the_free_evaluators_or_else_completion(api, add, marks):
    trace = send(api)
    reply = api.post(f"traces/{trace}/evaluate", "").json()
    assert ([check["check"] for check in reply["checks"]], reply["eval_verdict"]) == (["completion"], "pass")
    add("contains", settings=REFUND, sampling_rate=0)
    add("tool_loop")
    reply = api.post(f"traces/{trace}/evaluate", {}).json()
    assert (reply["verdict"], reply["eval_verdict"], reply["unscored"][0]["name"]) == ("fail", "review", "tool_loop")
    assert "refund" in reply["checks"][0]["reasoning"]
    assert marks(trace) == {"completion": 1, "contains": 0, "tool_loop": "not_applicable"}
    assert api.post(f"traces/{trace}/evaluate", {"evaluator": "regex_match"}).status_code == 422
    assert api.post(f"traces/{uuid4()}/evaluate").status_code == 404


def test_a_trial_stores_nothing(api):
    send(api, final_output_preview="A refund is on its way.")
    send(api, status="error")
    draft = {"agent_name": "support", "template_id": "contains", "settings": REFUND, "filters": {"status": "success"}}
    assert [tried["state"] for tried in api.post("evaluators/try", draft).json()["results"]] == ["passed"]
    assert not Score.objects.exists() and not Evaluator.objects.exists()


ACTIONS = ("send", "send", "push", "add", "share", "edit", "switch", "remove", "delete", "existing", "now", "step")


@settings(max_examples=15)
@given(steps=st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 5)), min_size=10, max_size=25))
def test_after_any_mix_of_changes_nothing_waits_and_every_figure_equals_a_recount(api, workspace, work, steps):
    with transaction.atomic():
        traces = [send(api)]
        for action, number in steps:
            listed = list(Evaluator.objects.order_by("id").values_list("uid", flat=True)) or [uuid4()]
            path, trace = f"evaluators/{listed[number % len(listed)]}", traces[number % len(traces)]
            agent, phrases = ("support", "research")[number % 2], (SHIPPED, REFUND)[number // 3]
            match action:
                case "send":
                    traces.append(send(api, agent_name=agent))
                case "push":
                    push(api, trace, tone=number / 5)
                case "add" | "share":
                    new = {"template_id": "contains", "settings": phrases, "score_existing": number > 3}
                    api.post("evaluators", new | {"agent_name": agent if action == "add" else None})
                case "edit":
                    api.patch(path, {"settings": phrases, "category": ("safety", "rag")[number % 2]})
                case "switch":
                    api.patch(path, {"enabled": number > 2})
                case "remove" | "delete":
                    api.delete(f"{path}?delete_scores={str(action == 'delete').lower()}")
                case "existing":
                    api.post(f"{path}/score-existing")
                case "now":
                    api.post(f"traces/{trace}/evaluate")
                case "step":
                    (free.take_turns, run_jobs.step)[number % 2]()
        work()
        assert differences(workspace.id) == []
        assert not Owed.objects.exists() and not Score.objects.filter(state="waiting").exists()
        transaction.set_rollback(True)
