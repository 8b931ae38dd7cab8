"""The commands, the client's own import and the page, against a real server."""

import json
import re
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.traces_for_tests import sent_trace

TABLE = "Report\n\nFrage;Answer;Date;Accuracy\nHi;Hello;01/02/2026;0,9\nWhy?;No;03/02/2026;0,1\nBad;row;soon;1\n"


def test_the_commands(server, tmp_path):
    (table := tmp_path / "chats.csv").write_text(TABLE)
    workspace = ("--workspace", server.workspace_slug)
    options = ("--agent", "bot", "--map", "Frage=input", "--date-order", "day-first", *workspace)
    done = server.cli("import", table, tmp_path / "absent.csv", *options, check=False)
    assert done.returncode == 1
    assert "Frage -> input" in done.stdout and "Imported: 2. Already there: 0. Bad rows: 1." in done.stdout
    assert "line 6" in done.stderr and "absent.csv" in done.stderr
    exported = json.loads(server.cli("export", "--verdict", "fail", "--since", "2026-02-02", *workspace).stdout)
    assert (exported["input"], exported["started_at"]) == ("Why?", "2026-02-03T00:00:00Z")


def test_the_clients_import(server, tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps(sent_trace(agent_name=None)) + "\n{oops\n")
    (tmp_path / "b.json").write_text(json.dumps([sent_trace()]))
    client = Path(sys.executable).with_name("decimalai")
    server.run_script(client, "traces", "import", tmp_path / "a.jsonl", "--agent-name", "bot")
    server.run_script(client, "traces", "import", tmp_path / "b.json")
    assert {trace["agent_name"] for trace in server.client.get("traces").json()["traces"]} == {"bot", "support"}


def test_the_page(server, page, tmp_path):
    (table := tmp_path / "chats.csv").write_text(TABLE)
    page.goto(f"{server.url}/import")
    page.get_by_label("File").set_input_files(table)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("can be read two ways")).to_be_visible()
    page.get_by_label("Read Frage as").select_option("input")
    expect(page.get_by_text("No column is the input.")).to_be_hidden()
    page.get_by_label("Date order").select_option("day-first")
    expect(page.get_by_text("can be read two ways")).to_be_hidden()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("row", name=re.compile(r"6 .*soon"))).to_be_visible(timeout=30_000)

    page.get_by_role("link", name="See the traces").click()
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert '"Why?","No"' in Path(download.value.path()).read_text()
