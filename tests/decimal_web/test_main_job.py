"""CI also runs this with `--program`, against the product as installed from a wheel and from git."""

import re

from tests.support.programs import wait_for

AGENT = """
import decimalai

decimalai.init()
with decimalai.start_trace(agent_name="support") as trace:
    trace.set_input("Where is my order?")
    trace.set_output("Write to help@example.com about it.")
decimalai.flush()
"""


def test_from_a_folder_that_has_packages_named_like_ours(new_server):
    server = new_server()
    for name in ("evals", "traces", "decimal_web", "openai"):
        (server.folder / name).mkdir()
        (server.folder / name / "__init__.py").write_text("raise SystemExit('Imported from the current folder.')")
    with server:
        templates = server.client.get("evaluators/templates").json()["templates"]
        assert {"relevance", "pii_patterns"} <= {template["name"] for template in templates}
        server.client.post("evaluators", json={"template_id": "pii_patterns"}).raise_for_status()

        server.run_script(AGENT)

        wait_for(lambda: [t for t in server.client.get("traces").json()["traces"] if t["eval_verdict"] == "fail"])
        page = server.browser.get("/evaluate").raise_for_status()
        assert "Where is my order?" in page.text
        assets = [server.browser.get(path) for path in set(re.findall(r'"(/static/[^"]+)"', page.text))]
        assert {asset.status_code for asset in assets} == {200}
        assert sum(reply.num_bytes_downloaded for reply in [page, *assets]) < 200_000
        assert server.cli("login-link").stdout.startswith(f"{server.url}/link/")
        assert "Traceback" not in server.log()
