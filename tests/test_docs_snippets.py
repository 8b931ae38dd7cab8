"""The manual's snippets, run as they are written against a real server."""

import json
import shutil
from contextlib import closing
from functools import partial

import psycopg
import pytest
import yaml

from tests.judge_server import JudgeServer
from tests.support.programs import Postgres
from tests.support.server import ROOT
from tests.support.snippets import run_in_shell, snippet
from tests.traces_for_tests import sent_trace

SHOP = ROOT / "examples" / "shop"
CHATS = "question,answer\nWhere is order A1?,It has shipped.\n"


@pytest.fixture
def shell(server, tmp_path):
    return partial(run_in_shell, server, folder=tmp_path)


def test_sending_scoring_and_keeping_traces(server, shell):
    assert server.run_script(snippet("sending-traces.md", "import decimalai")).stderr == ""
    (trace,) = server.client.get("traces").json()["traces"]
    sent = json.loads(shell(snippet("sending-traces.md", "curl")))
    assert server.client.get(f"traces/{sent['id']}").json()["output"] == "Order A1 has shipped."
    shell(snippet("scores.md", "curl"), TRACE_ID=trace["id"])
    assert server.client.get("traces/eval/stats").json()["verdict_breakdown"]["pass"] == 2
    assert json.loads(shell(snippet("datasets.md", "curl")))["name"] == "good answers"
    assert json.loads(shell(snippet("evaluators.md", "curl")))["name"] == "not_contains"


@pytest.mark.parametrize("has_sent_a_trace", [False, True])
def test_prompts(server, shell, has_sent_a_trace):
    if has_sent_a_trace:
        server.client.post("traces", json=sent_trace(agent_name="support"))
    shell(snippet("prompts.md", "api()"), refusals=int(has_sent_a_trace))
    assert server.client.get("agents/support/prompt?version=2").is_success
    assert server.client.get("agents/support/prompt").json()["system_prompt"].endswith("Look the order up first.")
    assert "refunds" in server.client.get("agents/support/skills").text


def test_judges(start_server, tmp_path):
    with JudgeServer() as judge:
        server = start_server(**judge.environment())
        trace_id = server.client.post("traces", json=sent_trace()).json()["id"]
        assert json.loads(run_in_shell(server, snippet("judges.md", "no_promises"), tmp_path))["name"] == "no_promises"
        run_in_shell(server, snippet("judges.md", "llm_judge"), tmp_path, TRACE_ID=trace_id)
    assert server.client.get(f"traces/{trace_id}").json()["eval_verdict"] == "pass"


def test_files_and_the_move_to_postgresql(start_server, tmp_path, pytestconfig):
    if pytestconfig.getoption("database") != "sqlite":
        pytest.skip("The move starts from SQLite.")
    server = start_server()
    shell = partial(run_in_shell, server, folder=tmp_path)
    (tmp_path / "chats.csv").write_text(CHATS)
    shell(snippet("files.md", "decimal-web import"))
    assert "It has shipped." in (tmp_path / "support.jsonl").read_text()
    assert '"duplicate_count":1' in shell(snippet("files.md", "curl"))

    shell(snippet("backup.md", "decimal-web backup"))
    assert "It has shipped." in shell("decimal-web export", DECIMAL_DATA_DIR="restored")
    with closing(Postgres(durable=False)) as postgres:
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute("CREATE USER decimal")
            connection.execute("CREATE DATABASE decimal OWNER decimal")
        shell(snippet("backup.md", "postgresql://"), PGPORT=str(postgres.port))
        moved = f"postgresql://decimal@127.0.0.1:{postgres.port}/decimal"
        assert "It has shipped." in shell("decimal-web export", DECIMAL_DATABASE_URL=moved)


def test_the_workflow_passes_a_sound_pull_request_and_fails_a_worse_one(shell, tmp_path):
    shutil.copytree(SHOP, tmp_path, dirs_exist_ok=True)
    steps = yaml.safe_load(snippet("gate.md", "runs-on"))["jobs"]["evals"]["steps"]
    run, gate = (step["run"] for step in steps if "name" in step)
    shell(run, GITHUB_REF_NAME="main")
    shell(run, GITHUB_REF_NAME="7/merge")
    shell(gate, GITHUB_STEP_SUMMARY="sound.md")

    agent = tmp_path / "agent.py"
    agent.write_text(agent.read_text().replace('"--candidate" in sys.argv', "True"))
    shell(run, GITHUB_REF_NAME="8/merge")
    shell(gate, status=1, GITHUB_STEP_SUMMARY="worse.md")
    assert "/runs/" in (tmp_path / "worse.md").read_text()
    assert "<failure" in (tmp_path / "gate.xml").read_text()
