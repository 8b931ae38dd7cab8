from decimal_web.clock import DAY
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.verify import differences
from evals.verdicts.writer import changing
from tests.evals.review.scored import grade, store, trace
from traces.record import ToolCall


def groups(api, workspace, **query):
    """Each is also held against its list."""
    found = api.get("failure-groups", query).json()["groups"]
    for group in found:
        listed = TraceList(workspace.id, TraceFilter(**group["filter"]))
        assert group["count"] == sum(group["trend"]) == listed.count().number == len(listed.page(100).traces)
    return found


def late(number, **fields):
    return trace(grade(0, reason=f"Order A-{number} is {number} days late."), **fields)


def test_failures_are_gathered_by_check_and_cause(api, workspace):
    broken = [ToolCall(name="lookup", failed=True, error="Timeout after 30s")]
    store(workspace, [late(1, ago=10 * DAY, service_version="v1"), trace(grade(1))])
    store(workspace, [late(n, service_version="v2") for n in range(4)])
    store(workspace, [trace(status="error", tool_calls=broken) for _ in range(2)])
    store(workspace, [trace(status="error", error="HTTP 502 from https://example.com/a", source_type="evaluation")])
    found = groups(api, workspace, days=7)
    assert [(group["check"], group["cause"], group["count"]) for group in found] == [
        ("tone", "Order # is # days late", 4),
        ("tool_compliance", "lookup failed: Timeout after #", 2),
        ("completion", "HTTP # from #", 1),
    ]
    assert (found[0]["previous_count"], found[0]["first_version"], len(found[0]["examples"])) == (1, "v1", 3)
    assert found[1]["examples"][0]["reason"] == "Timeout after 30s"
    assert [group["count"] for group in groups(api, workspace, days=0, kind="production")] == [5, 2]
    assert [group["count"] for group in groups(api, workspace, days=1)] == [4, 2, 1]


def test_groups_follow_rescoring_labels_and_deletion(api, workspace):
    rescored, labelled, deleted, _ = store(workspace, [late(n) for n in range(4)])
    body = {"source": "custom", "scores": [{"name": "tone", "score": 0, "reason": "Rude."}]}
    api.post(f"traces/{rescored.public_id}/eval-scores", body)
    api.put(f"traces/{labelled.public_id}/label", {"label": "pass"})
    with changing(workspace.id, [deleted.id]) as changes:
        changes.delete_all()
    assert {g["cause"]: g["count"] for g in groups(api, workspace)} == {"Rude": 1, "Order # is # days late": 1}
    assert differences(workspace.id) == []


def test_more_groups_take_no_more_queries(api, workspace, django_assert_max_num_queries):
    store(workspace, [late(1, agent=f"agent {n}") for n in range(12)])
    with django_assert_max_num_queries(10):
        assert len(api.get("failure-groups").json()["groups"]) == 12
