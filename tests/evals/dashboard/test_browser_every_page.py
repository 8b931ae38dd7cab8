"""Opens every page in Chromium, so that a new one cannot be forgotten."""

from itertools import cycle
from urllib.parse import urlencode

from axe_playwright_python.sync_playwright import Axe
from django.db import transaction
from msgspec import inspect as types

from decimal_web.accounts.models import Workspace
from decimal_web.params import hints_of
from evals.alerts.models import Channel
from evals.dashboard.views.agents import TABS
from tests.conftest import Api
from tests.furnishing import furnish
from tests.test_every_route import address, guarded, is_api, least

LONG_NAME = f"وكيل خدمة العملاء {'long_' * 20} שלום"
PHONE_WIDTH = 390
TOO_WIDE = """[...document.querySelectorAll("html, .table-scroll")]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.ariaLabel ?? "The page")"""


@transaction.atomic
def furnished_urls(workspace_id, own_url):
    """Called on the server's database."""
    workspace = Workspace.objects.get(id=workspace_id)
    values = furnish(Api(workspace), workspace, lambda: None, LONG_NAME)
    Channel.objects.filter(workspace=workspace).update(url=own_url)
    urls = ["/review", *(f"{address('agents/<name:name>', values)}?tab={tab}" for tab in TABS)]
    for route, method, handler in guarded():
        if method == "get" and not is_api(route):
            kind = hints_of(handler).get("query")
            query = least(types.type_info(kind), values) if kind else {}
            urls.append(f"{address(route, values)}?{urlencode(query, doseq=True)}")
    return urls


def is_whole_page(reply):
    return reply.status_code == 200 and reply.content.lstrip().startswith(b"<!DOCTYPE html>")


def test_every_page_passes_axe_and_fits_a_phone(start_server, open_page):
    server = start_server()  # Not the shared one, which would deliver to the furnished channel's private address.
    urls = server.call(f"{__name__}.furnished_urls", server.workspace_id, server.url)
    urls = [url for url in urls if is_whole_page(server.browser.get(url))]
    assert len(urls) > 30

    page, faults = open_page(server), []
    for url, scheme in zip([*urls, "/login"], cycle(("light", "dark"))):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": PHONE_WIDTH, "height": 900})
        page.goto(url)
        faults += [f"{url}: {name} is wider than a phone" for name in page.evaluate(TOO_WIDE)]
        page.set_viewport_size({"width": 1440, "height": 900})
        if (results := Axe().run(page)).violations_count:
            faults.append(f"{url} ({scheme}): {results.generate_report()}")
    assert not faults, "\n".join(faults)


def test_the_api_reference_has_no_serious_violation(server, page):
    """Its markup is Swagger UI's, whose lesser faults are not ours to mend."""
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.goto("/api/docs")
        page.get_by_placeholder("Filter by tag").fill("overview")
        page.locator("#operations-tag-overview").click()
        page.get_by_text("/api/v1/overview/checks").wait_for()
        violations = Axe().run(page).response["violations"]
        assert [each for each in violations if each["impact"] in ("serious", "critical")] == []
