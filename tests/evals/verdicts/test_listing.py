import random
from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F

from decimal_web.accounts.models import Workspace
from decimal_web.storage import on_postgres
from evals.verdicts import conditions, plan, stretches
from evals.verdicts.builtins import BUILT_IN_NAMES
from evals.verdicts.conditions import conditions_of
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.models import CheckRollup, KnownCheck, TraceRollup
from evals.verdicts.terms import Area, State
from evals.verdicts.verify import differences
from evals.verdicts.writer import changing
from tests.conftest import Api
from tests.support.effort import effort
from tests.traces_for_tests import push, send, sent_trace
from traces.models import Trace
from traces.search import postgres

FIGURES = [
    {},
    *({"verdict": verdict} for verdict in ("pass", "fail", "review", "unevaluated", "evaluated")),
    *({"machine_verdict": verdict} for verdict in ("pass", "evaluated")),
    *({"status": status} for status in ("success", "error", "running")),
    *({"marked": mark} for mark in ("failure", "disputed", "incomplete")),
    *({"compat_status": verdict} for verdict in ("keep", "drop")),
    *({"area": area, "area_result": r} for area in (Area.QUALITY, Area.SAFETY) for r in (None, "passed", "failed")),
    *({"check": "a", "source": "custom", "result": r} for r in (None, State.PASSED, State.FAILED, State.ERROR)),
    {"check": "a"},
    {"check": "a", "result": State.FAILED},
    {"kind": "evaluation"},
    *({"check": n, "source": "built_in", "result": r} for n in BUILT_IN_NAMES for r in (State.PASSED, State.FAILED)),
]
SCOPES = [{}, {"days": 1}, {"days": 7, "agent_name": "x"}, {"kind": "production", "environment": "staging"}]
SCOPES += [{"since": datetime.now(UTC) - timedelta(hours=24, minutes=7)}]


def random_fields(rng):
    return {
        "agent_name": rng.choice("xy"),
        "age": timedelta(hours=rng.choice([0, 3, 23, 25, 49, 51, 200, -2])),
        "seconds": rng.choice([1, 7]),
        "status": rng.choice(["success"] * 4 + ["error", "running"]),
        "source_type": rng.choice(["production"] * 4 + ["evaluation"]),
        "metadata": {"environment": rng.choice(["production"] * 4 + ["staging"])},
        "final_output_preview": rng.choice(["", *["An answer"] * 4]),
        "eval_scores": [
            {"name": name, "score": rng.choice([0, 0.45, 1, 1, None]), "source": "custom", "category": category}
            for name, category in rng.sample([("a", "quality"), ("b", "safety"), ("c", "compatibility")], 2)
        ][: rng.randrange(3)],
    }


def scanned(wanted):
    """The list, found without the rollups."""
    traces = Trace.objects.filter(wanted.rollup_keys(), *(condition.query for condition in conditions_of(wanted)))
    traces = traces.filter(start_us__gte=wanted.time_range()[0] or 0).order_by("-start_us", "-id")
    return [trace.id for trace in traces.select_related("agent") if wanted.agent_name in (None, trace.agent.name)]


@pytest.mark.parametrize("seed", range(4))
def test_after_any_mix_of_changes_every_figure_equals_its_list(api, workspace, seed, monkeypatch):
    rng = random.Random(seed)
    ids = api.post("traces/batch", [sent_trace(**random_fields(rng)) for _ in range(60)]).json()["trace_ids"]
    for trace_id in rng.choices(ids, k=60):
        row_ids = Trace.objects.filter(uid=trace_id.replace("-", "")).values_list("id", flat=True)
        match rng.randrange(5):
            case 0:
                push(api, trace_id, rng.choice(["custom", "pushed"]), a=rng.random())
            case 1:
                send(api, id=trace_id, **random_fields(rng))
            case 2:
                api.post(f"traces/{trace_id}/decision")
            case 3:
                with changing(workspace.id, list(row_ids)) as changes:
                    for card in changes:
                        card.trace.label = rng.choice(["", "pass", "fail"])
            case 4:
                with changing(workspace.id, list(row_ids)) as changes:
                    changes.delete_all()

    assert differences(workspace.id) == []
    monkeypatch.setattr(stretches, "MOST_CELLS", rng.choice([3, 100]))
    monkeypatch.setattr(conditions, "FEW_FAILURES", 1000 if seed % 2 else 1)
    for figure in FIGURES:
        wanted = TraceFilter(**rng.choice(SCOPES) | rng.choice([{}, {}, rng.choice(FIGURES)]) | figure)
        traces, expected = TraceList(workspace.id, wanted), scanned(wanted)
        with monkeypatch.context() as common:  # Every trace holds this word.
            common.setattr(plan, "MOST_COUNTED", 2)
            common.setattr(postgres, "SAMPLE", rng.choice([2, 400]))
            searched = TraceList(workspace.id, wanted.but(q="order"))
            assert sorted(trace.id for batch in searched.batches(9) for trace in batch) == sorted(expected), wanted
            assert searched.count().number == min(len(expected), 2), wanted
        assert [trace.id for batch in traces.batches(7) for trace in batch] == expected, wanted
        assert [trace.id for trace in traces.page(5, offset=9).traces] == expected[9:14], wanted
        assert (traces.count().number, traces.ids()) == (len(expected), sorted(expected)), wanted
        assert TraceList(workspace.id, TraceFilter(**figure)).count().number == len(scanned(TraceFilter(**figure)))
        if len(expected) > 2:
            neighbours = traces.neighbours(Trace.objects.get(id=expected[1]))
            assert [trace.id for trace in neighbours] == [expected[0], expected[2]]


@pytest.mark.parametrize("wanted", [{}, {"q": "shipped"}, {"verdict": "pass"}])
def test_pages_are_newest_first_and_miss_nothing_among_equal_times(api, workspace, wanted):
    times = [f"2027-01-0{1 + index % 2}T12:00:00Z" for index in range(7)]
    ids = [send(api, started_at=time, scores={"a": 1}) for time in times]
    seen, cursor = [], ""
    while cursor is not None:
        page = api.get("traces", {"limit": 3, "cursor": cursor, **wanted}).json()
        seen, cursor = seen + [trace["id"] for trace in page["traces"]], page["next_cursor"]
    assert seen == [ids[index] for index in (5, 3, 1, 6, 4, 2, 0)]
    assert [trace["id"] for trace in api.get("traces", {"offset": 5, **wanted}).json()["traces"]] == seen[5:]
    middle = Trace.objects.get(uid=ids[1].replace("-", ""))
    neighbours = TraceList(workspace.id, TraceFilter(**wanted)).neighbours(middle)
    assert [trace.public_id for trace in neighbours] == [ids[3], ids[6]]


def test_a_count_that_no_rollup_holds_stops_at_its_cap(api, monkeypatch):
    monkeypatch.setattr(plan, "MOST_COUNTED", 2)
    for _ in range(3):
        send(api)
    assert [api.get("traces", {"q": "order"}).json()[key] for key in ("total", "total_is_exact")] == [2, False]
    send(api, status="error")
    assert api.get("traces", {"q": "order", "status": "error"}).json()["total"] == 1
    assert [api.get("traces").json()[key] for key in ("total", "total_is_exact")] == [4, True]


@pytest.mark.parametrize("few", [3, 10_000])
def test_a_search_joins_rare_filters_whether_its_word_is_common_or_not(api, workspace, monkeypatch, few):
    monkeypatch.setattr(plan, "MOST_COUNTED", few)
    ids = [
        send(
            api,
            session_id=f"chat-{hours % 8}",
            age=timedelta(hours=hours),
            status="error" if hours % 7 == 6 else "success",
        )
        for hours in range(16)
    ]
    send(api, status="error", user_input_preview="Another matter", final_output_preview="")
    traces = TraceList(workspace.id, TraceFilter(q="order", status="error"))
    assert traces.count() == TraceList(workspace.id, TraceFilter(q="order", session_id="chat-1")).count() == (2, True)
    assert [trace.public_id for batch in traces.batches(1) for trace in batch] == [ids[6], ids[13]]
    assert TraceList(workspace.id, TraceFilter(q="order", check="none", source="built_in", status="error")).count() == (
        0,
        True,
    )


@pytest.mark.parametrize("scope", [{}, {"agent_name": "support"}, {"q": "order"}, {"source": "custom", "days": 7}])
def test_a_rare_failure_is_listed_in_its_own_workspace_alone(api, scope, monkeypatch):
    monkeypatch.setattr(plan, "MOST_COUNTED", 2)
    send(Api(Workspace.objects.create(name="Other", slug="other")), scores={"toxicity": 0})
    own, *_ = (send(api, scores={"toxicity": score}) for score in (0, 1, 1, 1))
    found = api.get("traces", {"check": "toxicity", "result": "failed", **scope}).json()
    assert ([trace["id"] for trace in found["traces"]], found["total"]) == ([own], 1)


def test_a_rare_failure_is_found_without_reading_the_other_failures(api, workspace):
    rare = send(api, scores={"toxicity": 0}, age=timedelta(minutes=9))
    wanted, efforts = TraceFilter(check="toxicity", result=State.FAILED), []
    for _ in range(2):
        api.post("traces/batch", [sent_trace(scores={"tone": 0, "toxicity": 1}) for _ in range(300)])
        efforts.append(effort(lambda: TraceList(workspace.id, wanted).page(50)))
    assert [trace.public_id for trace in TraceList(workspace.id, wanted).page(50).traces] == [rare]
    assert efforts[1] < 1.2 * efforts[0]


@pytest.mark.parametrize("query", [{"cursor": "x"}, {"limit": 0}, {"days": "week"}, {"verdict": "good"}])
def test_a_bad_parameter_is_named(api, query):
    reply = api.get("traces", query)
    assert (reply.status_code, next(iter(query)) in reply.json()["detail"]) == (422, True)


@pytest.mark.parametrize(
    ("wanted", "index"),
    [
        ({}, "trace_by_time"),
        ({"marked": "failure"}, "trace_failures"),
        ({"marked": "disputed", "days": 30}, "trace_disputed"),
        ({"verdict": "review"}, "trace_review"),
        ({"session_id": "a"}, "trace_by_session"),
        ({"manifest_id": "a" * 32}, "trace_by_manifest"),
    ],
)
def test_a_new_sqlite_database_plans_as_a_large_one(workspace, wanted, index):
    if on_postgres():
        pytest.skip("PostgreSQL gathers its own statistics.")
    chosen = plan.Plan(workspace.id, TraceFilter(**wanted))
    (traces,) = chosen.parts(50, None, older=True)
    assert index in chosen.in_order(traces, None, older=True)[:50].explain()


def test_unusual_traces_of_scattered_days_and_agents_are_read_from_their_own_index(api, workspace):
    if on_postgres():
        pytest.skip("PostgreSQL gathers its own statistics.")
    for days in (1, 5, 9):
        send(api, agent_name=f"agent {days}", age=timedelta(days=days), status="error")
    (traces,) = plan.Plan(workspace.id, TraceFilter(status="error")).parts(50, None, older=True)
    assert traces.values("id").explain().count("INDEX trace_unusual") == 3


def test_stats(api):
    assert api.get("traces/eval/stats").json()["pass_rate"] is None
    for scores in ({"a": 1}, {"a": 1}, {"a": 0.45}, {"a": 0}, {}):
        send(api, scores=scores)
    stats = api.get("traces/eval/stats", {"agent_name": "support"}).json()
    assert (stats["total_evaluated"], stats["pass_rate"], stats["avg_quality"]) == (4, 0.5, 0.6125)
    assert stats["verdict_breakdown"] == {"pass": 2, "fail": 1, "review": 1}


def test_verify_reports_and_mends(api, workspace):
    send(api, scores={"a": 1})
    TraceRollup.objects.update(errored=F("errored") + 3)
    CheckRollup.objects.all().delete()
    KnownCheck.objects.all().delete()
    Trace.objects.update(verdict="fail")
    with pytest.raises(CommandError, match="--repair"):
        call_command("verify", stdout=(printed := StringIO()))
    assert "errored by +3" in printed.getvalue()
    call_command("verify", "--repair", stdout=StringIO())
    assert differences(workspace.id) == []
    assert api.get("traces/eval/stats").json()["pass_rate"] == 1
    assert api.get("overview").json()["coverage"]["covered"] == 1
