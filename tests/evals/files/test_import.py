import io
import json
from datetime import timedelta

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT

from decimal_web.accounts.models import Role, Workspace
from decimal_web.jobs.tasks import run_jobs
from decimal_web.limits import FILE_BYTES, TRACE_BYTES
from evals.evaluators.models import Lane, Owed
from evals.files import importing, tasks, uploads
from evals.files.models import Chunk, Upload
from tests.conftest import Api
from tests.traces_for_tests import SAMPLES, sent_trace

TABLE = "Question,Answer,Accuracy,Status\nHi,Hello,1,ok\nHi,Hello,1,ok\nBad,row,1,odd\nWhy?,No idea,0,ok\n"


def post_file(client, path, data, **fields):
    file = SimpleUploadedFile("chats", data.encode() if isinstance(data, str) else data)
    return client.post(path, {"file": file, **fields}, MULTIPART_CONTENT)


def counts(report):
    return report["imported_count"], report["duplicate_count"], report["error_count"]


def owed_to_judges():
    return Owed.objects.exclude(lane=Lane.FREE).count()


def test_a_table_twice_adds_nothing(api, workspace):
    report = post_file(api, "traces/import", TABLE, agent_name="bot").json()
    assert counts(report) == (3, 0, 1)
    assert report["errors"][0]["line"] == 4 and "odd" in report["errors"][0]["detail"]
    assert sorted(workspace.traces.values_list("agent__name", "verdict")) == [("bot", "fail"), *[("bot", "pass")] * 2]
    assert counts(post_file(api, "traces/import", TABLE, agent_name="bot").json()) == (0, 3, 1)
    assert counts(post_file(api, "traces/import", TABLE.replace("odd", "ok"), agent_name="bot").json()) == (1, 3, 0)
    assert counts(post_file(api, "traces/import", TABLE, agent_name="other").json()) == (3, 0, 1)


def test_the_agent_is_only_for_rows_that_name_none(api, workspace):
    lines = "\n".join(json.dumps(sent_trace(agent_name=name)) for name in ("own", None))
    post_file(api, "traces/import", lines, agent_name="given")
    assert set(workspace.traces.values_list("agent__name", flat=True)) == {"own", "given"}


def test_a_value_that_is_no_score_is_set_aside_and_counted(api):
    report = post_file(api, "traces/import", "input,accuracy\na,0.5\nb,#DIV/0!\nc,\nd,1").json()
    assert (counts(report), report["set_aside_count"]) == ((4, 0, 0), 1)


def test_bulk(api):
    body = {"traces": [sent_trace(id=None), sent_trace(status="odd"), {"input": "Hi", "output": "Hello"}, None]}
    report = api.post("traces/import-bulk", body).json()
    assert counts(report) == (2, 0, 2) and [error["line"] for error in report["errors"]] == [2, 4]
    assert counts(api.post("traces/import-bulk", body).json()) == (0, 2, 2)
    assert api.post("traces/import-bulk", {"traces": 1}).status_code == 422


def test_otlp_spans_of_one_trace_on_several_lines(api):
    lines = [json.dumps(json.loads((SAMPLES / f"otlp/vercel_ai6_tool_error.{n}.json").read_text())) for n in (1, 2)]
    assert counts(post_file(api, "traces/import", "\n".join(lines)).json()) == (1, 0, 0)
    assert counts(post_file(api, "traces/import", "\n".join(lines)).json()) == (0, 1, 0)
    [listed] = api.get("traces").json()["traces"]
    assert api.get(f"traces/{listed['id']}").json()["tool_calls"][0]["failed"]


def test_pipecat_results_become_a_run(api, workspace):
    results = (SAMPLES / "pipecat/scripted.results.jsonl").read_bytes()
    assert "which agent" in post_file(api, "traces/import", results).json()["detail"]
    report = post_file(api, "traces/import", results, agent_name="voice").json()
    assert report["imported_count"] == len(results.splitlines()) and report["run_url"]
    assert workspace.traces.filter(is_evaluation=True).exists()
    again = post_file(api, "traces/import", results, agent_name="voice").json()
    assert counts(again) == (0, report["imported_count"], 0)
    assert post_file(Api(workspace, Role.INGEST), "traces/import", results, agent_name="other").status_code == 403


def test_a_scenario_with_its_text_is_a_trace_and_not_pipecats(api):
    row = json.dumps({"scenario": "refund", "Question": "Hi", "Answer": "Yo", "passed": True})
    report = post_file(api, "traces/import", row, agent_name="bot").json()
    assert (counts(report), report["run_url"]) == ((1, 0, 0), None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [("", "empty"), ("a,b\n1,2", "No column"), ("input,date\nHi,01/02/2027", "date order"), (b"input\n\xe9", "UTF-8")],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(api, data, cause):
    reply = post_file(api, "traces/import", data)
    assert reply.status_code == 422 and cause in reply.json()["detail"]


def test_limits(api):
    assert api.post("traces/import", {}).status_code == 422
    assert api.post("traces/import", b"x", "multipart/form-data").status_code == 422
    assert api.post("traces/import", b"x", "text/csv", CONTENT_LENGTH=str(2 * FILE_BYTES)).status_code == 413
    report = post_file(api, "traces/import", f"input\nbefore\n{'x' * (TRACE_BYTES + 1)}\nafter\n").json()
    assert counts(report) == (2, 0, 1) and "16 MiB" in report["errors"][0]["detail"]


def test_odd_text_and_numbers(api, workspace):
    rows = [
        '{"input": "a\\u0000\\ud83d", "agent": "a/#\\u0000", "env": "\\u0000", "score_a\\u0000": 0.5, "x": NaN}',
        '{"input": "b", "tokens_in": 9007199254740993, "cost": 1e18, "latency_ms": 1e9, "model": "gpt-4o"}',
        '{"input": "c", "bad\\u0000": 1, "status": "\\u0000?"}',
        json.dumps({"input": "d", "agent": "x" * 256}),
    ]
    assert counts(post_file(api, "traces/import", "\n".join(rows)).json()) == (2, 0, 2)
    assert [api.get(f"traces/{trace.uid}").status_code for trace in workspace.traces.all()] == [200, 200]


def test_judges_are_not_called_unasked(api, judged_agent):
    report = post_file(api, "traces/import", TABLE, agent_name="bot").json()
    assert (report["judge_calls"], report["judged"], owed_to_judges(), Owed.objects.count()) == (3, False, 0, 3)
    report = post_file(api, "traces/import", TABLE + "New,row,1,ok", agent_name="bot", judge="true").json()
    assert (report["judge_calls"], report["judged"], owed_to_judges()) == (1, True, 1)


def test_an_upload_counts_judge_calls_and_asks(api, workspace, judged_agent):
    def start(**body):
        api.post(f"imports/{upload['id']}/start", body)
        while run_jobs.step():
            pass
        return api.get(f"imports/{upload['id']}").json()

    upload = post_file(api, "imports", TABLE, agent_name="bot").json()
    state = start()
    assert (state["stage"], state["judge_calls"], workspace.traces.count()) == ("asking", 3, 0)
    tasks.tidy_uploads.step()
    state = start(judge=True)
    assert (state["stage"], counts(state["report"]), owed_to_judges()) == ("finished", (3, 0, 1), 3)


def test_workers_take_an_upload_over_from_each_other(api, workspace, monkeypatch):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 1_000)
    monkeypatch.setattr(importing, "BATCH_ENTRIES", 10)
    monkeypatch.setattr(tasks, "STEP_SECONDS", 0)
    book = openpyxl.Workbook()
    for row in [["Frage", "Answer"], *[["Hi", "Hello"]] * 45]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    upload = post_file(api, "imports", file.getvalue()).json()
    assert [column["field"] for column in upload["preview"]["columns"]] == ["metadata", "output"]

    path = f"imports/{upload['id']}"
    assert api.post(f"{path}/start", {"mapping": {"Frage": "input"}}).json()["stage"] == "running"
    assert api.post(f"{path}/start", {}).status_code == 409
    run_jobs.step()
    run_jobs.step()
    assert workspace.traces.count() == 20
    tasks._passes.clear()  # As another worker would find it.
    while run_jobs.step():
        pass
    assert counts(api.get(path).json()["report"]) == (45, 0, 0)
    assert workspace.traces.filter(input_preview="Hi").count() == 45

    tasks.tidy_uploads.step()
    assert not Chunk.objects.exists() and api.get(path).json()["stage"] == "finished"
    assert Api(Workspace.objects.create(slug="other"), Role.ADMIN).get(path).status_code == 404
    Upload.objects.update(created_at=Upload.objects.get().created_at - timedelta(days=2))
    tasks.tidy_uploads.step()
    assert api.get(path).status_code == 404
