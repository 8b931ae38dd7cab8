import random
from datetime import UTC, datetime, timedelta

import pytest

from decimal_web.accounts.models import Workspace
from decimal_web.clock import DAY, SECOND, now_us
from decimal_web.storage import on_postgres
from evals.ingest.store import store_traces
from evals.verdicts import plan
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList, cursor_of
from tests.conftest import Api
from tests.support.effort import effort
from tests.traces_for_tests import send
from traces import record
from traces.models import Trace
from traces.search import gin, postgres

TEXTS = {
    "order": "Order A-1042 (ref #77310) shipped to Zürich. Write to help@example.com.",
    "other": "A parcel numbered 1042 is AND remains lost",
    "chinese": "我的订单已经发货了吗",
    "japanese": "返金をお願いします。ガイドを読みました",
    "russian": "Где мой ЗАКАЗ?",
    "hindi": "मेरा ऑर्डर कहाँ है",
}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("A-1042", {"order"}),
        ("a1042", {"order"}),
        ("1042", {"order", "other"}),
        ("#77310", {"order"}),
        ("zurich", {"order"}),
        ("ZÜRICH shipped", {"order"}),
        ("help@example.com", {"order"}),
        ("zurich lost", set()),
        ("订单", {"chinese"}),
        ("单订", set()),
        ("货", {"chinese"}),
        ("返金", {"japanese"}),
        ("ｶﾞｲﾄﾞ", {"japanese"}),
        ("заказ", {"russian"}),
        ("ऑर्डर", {"hindi"}),
        ("AND", {"other"}),
        ("lost OR shipped", set()),
        ('"lost* -( ^', {"other"}),
        ("'); %s {null} \\", set()),
        ("***", set()),
    ],
)
def test_search(api, query, found):
    send(Api(Workspace.objects.create(slug="other")), user_input_preview=" ".join(TEXTS.values()))
    for name, text in TEXTS.items():
        send(api, agent_name=name, user_input_preview=text, final_output_preview="")
    reply = api.get("traces", {"q": query}).json()
    assert ({trace["agent_name"] for trace in reply["traces"]}, reply["total"]) == (found, len(found))


def test_search_reads_the_whole_output_and_errors_and_joins_other_filters(api):
    send(api, final_output="padding " * 9000 + "needle", final_output_preview=None, scores={"a": 1})
    send(api, status="error", error_message="TimeoutError: needle", agent_name="billing")
    counts = [
        api.get("traces", {"q": "needle", **more}).json()["total"]
        for more in ({}, {"verdict": "pass"}, {"agent_name": "billing"}, {"until": "2020-01-01T00:00:00Z"})
    ]
    assert counts == [2, 1, 1, 0]


@pytest.mark.parametrize("seed", range(3))
def test_a_search_finds_the_same_however_its_words_are_spread_over_time(workspace, monkeypatch, seed):
    rng, today = random.Random(seed), now_us() // DAY * DAY
    monkeypatch.setattr(postgres, "SAMPLE", 6)
    monkeypatch.setattr(postgres, "LONGEST_WALK", 30)
    monkeypatch.setattr(gin, "BLOCK", 16)
    monkeypatch.setattr(gin, "MOST_FETCHED", [2, 9, 30][seed])
    monkeypatch.setattr(plan, "MOST_COUNTED", rng.choice([10, 1000]))
    traces = []
    for number in range(120):
        age = rng.randrange(-1, 9)
        shares = {"always": 1, "often": 0.5, "seldom": 0.05, "once": age == 6, "lately": age < 2, "now": age % 3 == 0}
        text = " ".join(word for word, share in shares.items() if rng.random() < share)
        start_us, status = today - age * DAY + rng.randrange(3) * SECOND, rng.choice(["success", "success", "error"])
        traces.append(
            record.Trace(f"{number + 1:032x}", rng.choice("xy"), status=status, start_us=start_us, input=text)
        )
    store_traces(Workspace.objects.create(slug="other").id, traces[:20])
    stored = store_traces(workspace.id, traces)
    traces.sort(key=lambda trace: (trace.start_us, stored[trace.id].row_id), reverse=True)

    until = datetime.now(UTC) - timedelta(days=3)
    filters = [{}, {"agent_name": "x"}, {"days": 7}, {"until": until}, {"status": "success"}, {"status": "error"}]
    for words in (*shares, "often now", "once lately"):
        for more in rng.sample(filters, 3):
            wanted = TraceFilter(q=words, **more)
            since_us, until_us = wanted.time_range()
            expected = [
                trace.id
                for trace in traces
                if set(words.split()) <= set(trace.input.split())
                and (since_us or 0) <= trace.start_us < (until_us or 2**63)
                and wanted.agent_name in (None, trace.agent)
                and wanted.status in (None, trace.status)
            ]
            found = TraceList(workspace.id, wanted)
            assert [row.uid for batch in found.batches(rng.choice([9, 40])) for row in batch] == expected, wanted
            assert found.count().number == min(len(expected), plan.MOST_COUNTED), wanted
            if len(expected) > 2:
                place = rng.randrange(1, len(expected) - 1)
                middle = Trace.objects.get(id=stored[expected[place]].row_id)
                assert [row.uid for row in found.neighbours(middle)] == expected[place - 1 : place + 2 : 2], wanted


@pytest.mark.parametrize("most_fetched", [10, 1000])
def test_postgres_neither_walks_to_a_word_of_long_ago_nor_fetches_all_of_a_common_one(
    workspace, monkeypatch, most_fetched
):
    if not on_postgres():
        pytest.skip("SQLite's index is in order of time.")
    monkeypatch.setattr(postgres, "SAMPLE", 20)
    monkeypatch.setattr(gin, "MOST_FETCHED", most_fetched)
    texts = ["outage"] * 30 + ["calm"] * 2000 + ["outage"] * 3
    starts = [*range(30), *range(DAY, DAY + 2003)]
    sent = [record.Trace(f"{n + 1:032x}", start_us=starts[n], input=text) for n, text in enumerate(texts)]
    store_traces(workspace.id, sent)
    outages, calm = (TraceList(workspace.id, TraceFilter(q=word)) for word in ("outage", "calm"))
    assert effort(lambda: outages.page(10), in_search=True) < 1000
    assert [row.start_us for row in outages.page(5).traces] == [*starts[:-4:-1], 29, 28]
    newest = Trace.objects.latest("start_us")
    assert effort(lambda: calm.neighbours(newest), in_search=True) < 1000


def test_a_page_deep_in_a_search_costs_no_more_than_the_first(workspace, monkeypatch):
    monkeypatch.setattr(postgres, "SAMPLE", 20)
    store_traces(workspace.id, [record.Trace(f"{n + 1:032x}", start_us=n * SECOND, input="calm") for n in range(1000)])
    found, deep = TraceList(workspace.id, TraceFilter(q="calm")), Trace.objects.get(start_us=50 * SECOND)
    first_page = effort(lambda: found.page(10), in_search=True)
    assert effort(lambda: found.page(10, cursor_of(deep)), in_search=True) < 2 * first_page
