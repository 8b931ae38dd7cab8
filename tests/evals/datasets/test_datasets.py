import io
import json
import random
from uuid import uuid4

import pyarrow.parquet as pq
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT

from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import run_jobs
from evals.datasets import api as datasets
from evals.datasets import builds
from evals.datasets.models import AddedRow, Dataset, VersionRow
from evals.datasets.rows import Row
from tests.manifests_for_tests import register, run, tool
from tests.support.effort import effort
from tests.traces_for_tests import push, recorded_runs, sdk_sample, send, sent_trace


def create(api, **fields):
    reply = api.post("datasets", {"name": "good ones", **fields})
    assert reply.status_code == 200, reply.content
    return reply.json()["id"]


def export(api, dataset_id, version, **query):
    return api.get(f"datasets/{dataset_id}/versions/{version['id']}/export", query).getvalue()


def rows(api, dataset_id, version, **query):
    return [json.loads(line) for line in export(api, dataset_id, version, **query).splitlines()]


@pytest.fixture
def traces(api, monkeypatch):
    monkeypatch.setattr(builds, "STEP", 4)

    def one(name, **fields):
        return send(api, user_input_preview=name, **{"scores": {"a": 1}} | fields)

    one("pass"), one("pass"), one("review", scores={"a": 0.45}), one("fail", scores={"a": 0})
    one("ungraded", scores={}), one("evaluation", source_type="evaluation"), one("errored", status="error")
    one("cut", final_output_preview="x" * 200), one("open", status="running"), one(""), one("other", agent_name="other")
    one("unsafe", eval_scores=[{"name": "t", "score": 0.45, "category": "safety"}])
    push(api, one("disputed"), b=0)


@pytest.mark.parametrize(
    ("rule", "inputs"),
    [
        ({}, {"pass", "review", "ungraded"}),
        ({"allowed_verdicts": ["pass"]}, {"pass"}),
        ({"allowed_verdicts": ["fail", "review"]}, {"fail", "review", "unsafe"}),
        ({"allowed_verdicts": ["fail", "review", "drop"]}, {"fail"}),
        ({"allowed_verdicts": ["pass"], "include_evaluation": True}, {"pass", "evaluation"}),
        ({"allowed_verdicts": ["pass"], "include_doubtful": True}, {"pass", "errored", "cut", "disputed"}),
        ({"filters": {"q": "review"}}, {"review"}),
    ],
)
def test_a_build_holds_what_its_rule_admits_and_what_the_preview_said(api, traces, rule, inputs):
    preview = api.post("datasets/preview", {"agent_name": "support", **rule}).json()
    dataset_id = create(api, agent_name="support", **rule)
    version = api.post(f"datasets/{dataset_id}/build").json()
    assert sorted(row["input"] for row in rows(api, dataset_id, version)) == sorted(inputs)
    assert (preview["rows"], preview["tally"]["left_out"]) == (version["row_count"], version["left_out"])


def test_a_build_says_what_it_left_out_and_why(api, traces):
    version = api.post(f"datasets/{create(api, agent_name='support')}/build").json()
    causes = ("verdict", "evaluation", "unfinished", "errored", "disputed", "unsafe", "cut", "no_input", "duplicate")
    assert (version["left_out"], version["never_graded"]) == (dict.fromkeys(causes, 1), 1)


def test_a_build_goes_by_the_present_target_and_changes_no_trace(api):
    first = register(api, tools=[tool("lookup", "id"), tool("refund")])
    plain, repaired, dropped, overridden, pushed = (
        run(api, first, *tools, user_input_preview=str(number))
        for number, tools in enumerate([[], ["lookup"], ["refund"], ["refund"], []])
    )
    api.post("traces/batch-decision", {"manifest_id": first})
    register(api, tools=[tool("lookup", "order_id")])
    api.patch(f"traces/{overridden}/compatibility", {"override_verdict": "keep"})
    score = {"name": "fit", "score": 0.1, "category": "compatibility"}
    api.post(f"traces/{pushed}/eval-scores", {"source": "mine", "scores": [score]})

    dataset_id = create(api, agent_name="support")
    expected = {"keep": {plain, overridden}, "repair": {repaired}, "replay": {pushed}, "drop": {dropped}}
    for verdict, ids in expected.items():
        version = api.post(f"datasets/{dataset_id}/build", {"allowed_verdicts": [verdict]}).json()
        assert {row["id"] for row in rows(api, dataset_id, version)} == ids
    assert api.get(f"traces/{dropped}").json()["compat_status"] == "keep"


def test_the_clients_verdict_filter_replaces_its_own_axis(api, traces):
    dataset_id = create(api, agent_name="support")
    for verdict, inputs in (("drop", ["fail"]), ("pass", ["pass"])):
        version = api.post(f"datasets/{dataset_id}/build", {"filters": {"eval_verdict": verdict}}).json()
        assert [row["input"] for row in rows(api, dataset_id, version)] == inputs
    for name in ("colour", "agent_name"):
        assert name in api.post(f"datasets/{dataset_id}/build", {"filters": {name: "other"}}).json()["detail"]


def test_a_trace_added_by_hand_counts_once_before_and_in_a_build(api, signed_in):
    added, _, _ = (send(api, user_input_preview=text) for text in ("one", "one", "two"))
    dataset_id = create(api, agent_name="support")
    api.post(f"datasets/{dataset_id}/traces", {"trace_ids": [added]})
    assert signed_in.get(f"/datasets/{dataset_id}/build").context["preview"].rows == 2
    assert api.post(f"datasets/{dataset_id}/build").json()["row_count"] == 2


def test_an_old_version_exports_the_same_bytes_after_its_traces_change_or_go(api):
    changed, deleted = (send(api, user_input_preview=text, scores={"a": 1}) for text in ("é\u2028\0", "two"))
    dataset_id = create(api, agent_name="support")
    first = api.post(f"datasets/{dataset_id}/build").json()
    forms = [{"format": name, "shape": shape} for name in ("jsonl", "parquet") for shape in ("cases", "chat")]
    before = [export(api, dataset_id, first, **form) for form in forms]
    push(api, changed, "custom", a=0)
    api.delete(f"traces/{deleted}")
    second = api.post(f"datasets/{dataset_id}/build").json()
    api.delete("agents?agent_name=support")
    assert [export(api, dataset_id, first, **form) for form in forms] == before
    assert (first["row_count"], second["row_count"], second["version_number"]) == (2, 0, 2)
    assert before[0].isascii()
    assert pq.read_table(io.BytesIO(before[2]))["input"].to_pylist() == ["two", "é\u2028\0"]


def test_chat_rows_pair_tool_calls_as_openai_wants(api):
    api.post("traces", sdk_sample("trace-langchain"))
    dataset_id = create(api, agent_name="langchain-70d4ae15", dataset_type="chat")
    (row,) = rows(api, dataset_id, api.post(f"datasets/{dataset_id}/build").json())
    call = {"id": "call_1", "type": "function", "function": {"name": "lookup_order", "arguments": '{"order_id":"A1"}'}}
    assert row["messages"] == [
        {"role": "system", "content": "Answer order questions."},
        {"role": "user", "content": "Order A1?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "A1: shipped"},
        {"role": "assistant", "content": '{"status": "shipped", "from": "[source: orders]"}'},
    ]


@pytest.mark.parametrize(
    ("run", "said"),
    [
        ("langchain: sub-agent", ["SYS", "Q?", None, "SUB", "A."]),
        ("langchain: no parser", ["SYS", "Answer: Q?", "A."]),
    ],
)
def test_a_chat_row_holds_what_the_agents_own_model_was_given(api, run, said):
    api.post("traces", recorded_runs()[run])
    dataset_id = create(api, agent_name=recorded_runs()[run]["agent_name"])
    version = api.post(f"datasets/{dataset_id}/build").json()
    assert [message["content"] for message in rows(api, dataset_id, version, shape="chat")[0]["messages"]] == said
    assert rows(api, dataset_id, version)[0]["input"] == "Q?"


def test_a_failure_is_a_case_at_once_and_teaches_only_when_corrected(api):
    trace_id, dataset_id = send(api, scores={"a": 0}), create(api)
    version = api.post(f"datasets/{dataset_id}/traces", {"trace_ids": [trace_id]}).json()["version"]
    assert "expected" not in rows(api, dataset_id, version)[0]
    assert rows(api, dataset_id, version, shape="chat") == []

    api.post(f"traces/{trace_id}/annotations", {"corrected_output": "It ships today."})
    version = api.post(f"datasets/{dataset_id}/traces", {"trace_ids": [trace_id]}).json()["version"]
    assert [row["expected"] for row in rows(api, dataset_id, version)] == ["It ships today."]
    assert rows(api, dataset_id, version, shape="chat")[0]["messages"][-1]["content"] == "It ships today."

    api.delete(f"datasets/{dataset_id}/cases?case_id={trace_id}")
    assert api.get(f"datasets/{dataset_id}").json()["row_count"] == 0


def test_a_file_of_cases_is_uploaded(api):
    dataset_id = create(api)
    file = SimpleUploadedFile("cases.csv", b"Input;Expected;more\r\nHi;Hello;x\r\nBye;;\r\nHi;Hello;x\r\n")
    version = api.post(f"datasets/{dataset_id}/cases", {"file": file}, MULTIPART_CONTENT).json()["version"]
    cases = rows(api, dataset_id, version)
    assert [(case["input"], case.get("expected")) for case in cases] == [("Hi", "Hello"), ("Bye", None)]
    assert len({case["id"] for case in cases}) == 2
    table = pq.read_table(io.BytesIO(export(api, dataset_id, version, format="parquet")))
    assert table["more"].to_pylist() == ['{"more":"x"}', None]
    assert api.post("datasets", {"name": "good ones"}).status_code == 409


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_build_that_stops_keeps_no_rows(api, traces, work, ending):
    dataset_id = create(api, agent_name="support", allowed_verdicts=[])
    whole = api.post(f"datasets/{dataset_id}/build").json()
    job_id = datasets.build(Dataset.objects.get(), datasets.BuildRequest(), 0).job_id
    run_jobs.step()
    assert VersionRow.objects.count() > whole["row_count"]
    if ending == "cancelled":
        api.post(f"jobs/{job_id}/cancel")
    else:
        Dataset.objects.get().versions.filter(number=2).update(cursor="unreadable")
    work()

    assert api.get(f"jobs/{job_id}").json()["state"] == ending
    found = api.get(f"datasets/{dataset_id}").json()
    assert [(v["status"], v["row_count"]) for v in found["versions"]] == [("stopped", 0), ("ready", whole["row_count"])]
    assert VersionRow.objects.count() == len(rows(api, dataset_id, whole)) == found["row_count"]
    assert api.get("datasets").json()["datasets"] == [found | {"versions": found["versions"][:1]}]


def test_a_step_that_was_under_way_when_its_build_was_cancelled_adds_nothing(api, traces):
    create(api, agent_name="support")
    job = Job.objects.get(id=datasets.build(Dataset.objects.get(), datasets.BuildRequest(), 0).job_id)
    api.post(f"jobs/{job.id}/cancel")
    for _ in range(5):
        builds.build_step(job)
    assert not VersionRow.objects.exists()


def case(case_id, text):
    return Row.of({"id": case_id, "input": text}, [{"role": "user", "content": text}] if text < "c" else [])


def test_each_version_keeps_what_was_there_through_any_adding_and_removing(api):
    dataset_id, chance = create(api), random.Random(1)
    present, built = {}, []
    for _ in range(80):
        case_id = str(chance.randrange(6))
        if chance.random() < 0.25:
            removed = api.delete(f"datasets/{dataset_id}/cases?case_id={case_id}")
            assert removed.status_code == (200 if present.pop(case_id, None) else 404)
        else:
            present[case_id] = chance.choice("abcde")
            datasets.additions.add_rows(Dataset.objects.get(), [case(case_id, present[case_id])])
        if chance.random() < 0.5:
            version = api.post(f"datasets/{dataset_id}/build").json()
            built.append((version, sorted(present.values()), export(api, dataset_id, version)))
    for version, texts, exported in built:
        assert export(api, dataset_id, version) == exported
        assert sorted(row["input"] for row in rows(api, dataset_id, version)) == sorted(set(texts))
        assert version["row_count"] == len(set(texts)) == len(texts) - version["left_out"].get("duplicate", 0)
        assert version["chat_row_count"] == len(rows(api, dataset_id, version, shape="chat"))


def test_the_page_reaches_every_case_that_was_added(api, signed_in):
    address = f"/datasets/{create(api)}"
    datasets.additions.add_rows(Dataset.objects.get(), [case(str(n), f"question {n}?") for n in range(21)])
    first, last = (signed_in.get(address, query).text for query in ({}, {"offset": 20}))
    assert "question 20?" in first and "question 0?" not in first and "offset=20#added" in first
    assert "question 0?" in last and "question 1?" not in last and 'rel="next"' not in last


def test_an_addition_costs_the_same_however_much_the_dataset_holds(api, signed_in):
    dataset_id = create(api)
    dataset, efforts = Dataset.objects.get(), []
    for size in (60, 300):
        while dataset.version_count < size:
            datasets.add(
                dataset, [case(f"{dataset.version_count}-{n}", f"{dataset.version_count}-{n}") for n in range(5)]
            )
        adding = effort(lambda size=size: datasets.add(dataset, [case(str(size), str(size))]))
        pages = [effort(lambda p=path: signed_in.get(p)) for path in ("/datasets", f"/datasets/{dataset_id}")]
        efforts.append([adding, *pages])
    assert all(large < 1.5 * small + 100 for small, large in zip(*efforts, strict=True)), efforts
    assert (AddedRow.objects.count(), VersionRow.objects.count()) == (dataset.added_cases, 0)


CLIENT = """
import sys
import decimalai
from decimalai.cli.main import cli

short_id = sys.argv[1][:12]
for command in (["build", short_id, "--verdict", "keep"], ["list"], ["show", short_id], ["export", short_id]):
    cli(["datasets", *command], standalone_mode=False)
for name in ("rows.jsonl", "rows.parquet"):
    cli(["datasets", "pull", short_id, "-o", f"{sys.argv[2]}/{name}"], standalone_mode=False)
print("loaded", [row["input"] for row in decimalai.Dataset.from_jsonl(f"{sys.argv[2]}/rows.jsonl")])
"""


def test_the_real_clients_commands_and_loader(server, tmp_path):
    server.client.post("traces", json=sent_trace(scores={"a": 1}))
    dataset_id = server.client.post("datasets", json={"name": "good ones", "agent_name": "support"}).json()["id"]
    printed = server.run_script(CLIENT, dataset_id, str(tmp_path)).stdout
    assert "1 rows" in printed
    assert "loaded ['Where is order A1?']" in printed
    assert pq.read_table(tmp_path / "rows.parquet").num_rows == 1


def test_a_preview_is_exact_up_to_its_limit_and_then_an_estimate_from_the_newest(api, monkeypatch):
    monkeypatch.setattr(builds, "PREVIEWED_WHOLE", 6)
    monkeypatch.setattr(builds, "PREVIEW_SAMPLE", 4)

    def preview_after(*scores):
        for score in scores:
            send(api, user_input_preview=str(uuid4()), scores={"a": score})
        preview = api.post("datasets/preview", {"agent_name": "support", "allowed_verdicts": ["pass"]}).json()
        return [preview[key] for key in ("traces", "looked_at", "rows", "rows_is_exact")]

    assert preview_after(1, 1, 1, 1, 1, 0) == [6, 6, 5, True]
    assert preview_after(0, 1) == [8, 4, 4, False]
