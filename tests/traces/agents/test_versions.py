from collections import Counter
from uuid import uuid4

import pytest

from decimal_web.clock import DAY, SECOND, now_us
from evals.compatibility.versions import version_marks
from evals.ingest.store import store_traces
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from tests.manifests_for_tests import register, tool
from tests.support.effort import statements
from traces import record
from traces.agents import system_prompts
from traces.agents.models import Agent
from traces.agents.versions import MOST_VERSIONS_A_DAY, set_versions
from traces.models import Trace

NOON = now_us() // DAY * DAY - DAY // 2


def traced(prompt="", second=0, **fields):
    calls = [record.LlmCall(messages=[record.Message("system", prompt)])] if prompt else []
    fields = {"agent": "support", "start_us": NOON + second * SECOND} | fields
    return record.Trace(id=uuid4().hex, llm_calls=calls, **fields)


def store(workspace, prompts, batch=1, first_second=0):
    traces = [traced(prompt, second) for second, prompt in enumerate(prompts, first_second)]
    for first in range(0, len(traces), batch):
        store_traces(workspace.id, traces[first : first + batch])


def versions():
    return list(Trace.objects.order_by("id").values_list("version", flat=True))


def test_the_order_of_the_rule(api, workspace):
    uid = register(api, tools=[tool("a")]).replace("-", "")
    traces = [
        traced("Help.", prompt_version=3, manifest_id=uid, service_version="1.2"),
        traced("Help.", manifest_id=uid, service_version="1.2"),
        traced("Help.", manifest_id=uid, service_version="1.2\0", agent="other"),
        traced("Help.", manifest_id=uuid4().hex),
        traced(),
    ]
    store_traces(workspace.id, traces)
    assert versions() == ["prompt v3", "v1", "1.2\ufffd", system_prompts.name_of("Help."), ""]


@pytest.mark.parametrize("batch", [1, 4, 100])
def test_a_prompt_that_differs_on_most_traces_names_no_version(workspace, work, batch):
    store(workspace, ["Help."] * 2 + [f"It is {minute} past." for minute in range(12)], batch)
    work()
    assert set(versions()) == {""}
    assert TraceList(workspace.id, TraceFilter(version="")).count().number == 14
    assert version_marks(Agent.objects.get()) == []


@pytest.mark.parametrize("batch", [1, 100])
def test_a_prompt_that_is_edited_now_and_then_names_versions(workspace, work, batch):
    store(workspace, [f"Edit {number}." for number in range(7) for _ in range(3)], batch)
    work()
    assert list(Counter(versions()).values()) == [3] * 7


def test_a_long_steady_past_keeps_its_version(workspace, work):
    store(workspace, ["Help."] * 50, batch=50)
    store(workspace, [f"It is {minute} past." for minute in range(10)], first_second=100)
    work()
    assert Counter(versions()) == {system_prompts.name_of("Help."): 50, "": 10}


def test_a_prompt_that_stops_varying_names_a_version_again(workspace, work):
    store(workspace, [f"Draft {number}." for number in range(10)], batch=10)
    store(workspace, ["Final."] * 30, batch=10, first_second=100)
    work()
    assert versions()[-1] == system_prompts.name_of("Final.")


def test_a_prompt_for_each_session_makes_only_so_many_versions(workspace):
    store(workspace, [f"Session {number}." for number in range(25) for _ in range(3)], batch=3)
    assert len(set(versions()) - {""}) == system_prompts.MOST_HASHES_A_DAY


def test_a_day_has_only_so_many_versions(workspace):
    store_traces(workspace.id, [traced(service_version=str(number)) for number in range(MOST_VERSIONS_A_DAY + 5)])
    assert versions().count("") == 5


def test_known_versions_take_two_queries_and_no_write(api, workspace):
    uid = register(api, tools=[tool("a")]).replace("-", "")
    traces = [traced("Help."), traced(service_version="1"), traced(manifest_id=uid, start_us=now_us())]
    store_traces(workspace.id, traces)
    arrivals = list(zip(Trace.objects.order_by("id"), traces, strict=True)) * 50
    with statements() as queries:
        set_versions(workspace.id, arrivals)
    assert [query.split()[0] for query in queries] == ["SELECT", "SELECT"]


def test_a_version_begins_with_its_earliest_production_trace(workspace):
    store_traces(workspace.id, [traced(second=1, service_version="b", source_type="evaluation")])
    for second, name in [(9, "b"), (5, "b"), (7, "b"), (2, "a")]:
        store_traces(workspace.id, [traced(second=second, service_version=name)])
    assert version_marks(Agent.objects.get()) == [("a", NOON + 2 * SECOND), ("b", NOON + 5 * SECOND)]
