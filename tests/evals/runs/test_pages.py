import asyncio
import html
import re
import runpy
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import make_dataclass

from playwright.sync_api import expect

from tests.evals.runs.helpers import PIPECAT, cases_of, results, sample_lines, upload
from tests.support.programs import wait_for
from tests.support.server import ROOT


def test_every_figure_links_to_as_many_cases(api, signed_in):
    lines = [line for name in ("scripted", "simulations", "repeat") for line in sample_lines(f"{name}.results.jsonl")]
    run = upload(api, lines).json()
    page = signed_in.get(run["url"]).text
    figures = re.findall(r'href="(\?[^"]+)#cases">\s*(?:<b>[^<]*, )?(\d+)(?: cases?)?\s*<', page)
    assert len(figures) > 20
    for query, count in figures:
        total = api.get(f"runs/{run['id']}/cases{html.unescape(query)}").json()["total"]
        assert total == int(count) * (3 if "flaky" in query else 1), query  # A flaky case is listed with each attempt.


def test_the_agents_tab_and_a_traces_page_lead_to_the_run(api, signed_in):
    run = upload(api, results(a="P"), label="nightly").json()
    assert run["title"] in signed_in.get("/agents/shop?tab=runs").text
    case = cases_of(api, run["id"])["a"]
    assert case["url"] in signed_in.get(f"/traces/{case['trace_id']}").text


def test_a_run_is_labelled_and_deleted_from_its_page(api, signed_in):
    url = upload(api, results(a="P")).json()["url"]
    signed_in.post(f"{url}/label", {"label": "main"})
    assert len(api.get("runs?label=main").json()["runs"]) == 1
    signed_in.post(f"{url}/delete")
    assert (api.get("runs").json()["runs"], api.get("traces").json()["traces"]) == ([], [])


def test_results_are_uploaded_and_compared_in_a_browser(server, page):
    for name in ("api.results.jsonl", "v1_12.results.jsonl"):
        page.goto(f"{server.url}/runs/import?agent_name=shop")
        page.locator("input[type=file]").set_input_files(PIPECAT / name)
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text("turn 2: missing text, 1 case")).to_be_visible()
    page.goto(f"{server.url}/runs")
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("there is nothing to compare")).to_be_visible()


def as_dataclass(fields):
    return make_dataclass("Record", list(fields))(**fields)


class Session:
    """As much of Pipecat's EvalSession as the handler uses."""

    def __init__(self, records, result, watched):
        self.records, self.result, self.watched = records, result, watched

    def event_handler(self, name):
        return lambda handler: setattr(self, name, handler)

    async def run(self):
        self.watched.result(timeout=90)
        for record in self.records:
            await self.on_progress(self, as_dataclass(record))
        return as_dataclass(self.result)


def test_the_documented_handler_shows_progress_live(server, page, monkeypatch):
    for name, value in server.client_env().items():
        monkeypatch.setenv(name, value)
    run_live = runpy.run_path(ROOT / "examples/pipecat_live.py")["run_live"]
    turn = {"turn_index": 1, "expectation_index": -1, "event_name": "And on Saturday?", "status": "turn", "detail": ""}
    said = [{"status": "bot", "text": "Yes, until 8.", "turn": 1}, {"status": "ended", "text": "end_call", "turn": 1}]
    lines, opened, seen = sample_lines("api.asdict.jsonl"), Future(), Future()
    sessions = {"hours": Session([turn], lines[0], opened), "collect": Session(said, lines[4], seen)}

    with ThreadPoolExecutor() as pool:
        finished = pool.submit(asyncio.run, run_live("shop", sessions))
        page.goto(server.url + wait_for(lambda: server.client.get("runs").json()["runs"])[0]["url"])
        opened.set_result(None)
        try:
            expect(page.get_by_text("And on Saturday?")).to_be_visible(timeout=30_000)
            expect(page.get_by_text("This run is going")).to_be_visible()
        finally:
            seen.set_result(None)
    expect(page.get_by_text("The simulated caller chose to end the call.")).to_have_count(2, timeout=30_000)
    run = server.client.get(f"runs/{finished.result()}").json()
    assert (run["state"], run["cases"]["passed"]) == ("finished", 2)
