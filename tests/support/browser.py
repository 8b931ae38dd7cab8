"""Chromium, through Playwright: the one on PATH, else Playwright's own."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import MissingProgram


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser") or playwright.chromium.executable_path
        if not Path(path).exists():
            raise MissingProgram("Chromium is not installed: `playwright install chromium` fetches it.")
        with playwright.chromium.launch(executable_path=path) as browser:
            yield browser


def new_page(browser, server, signed_in=True, **options):
    """A page whose `goto` takes paths, and whose `errors` lists the console's errors. `options` go to its context."""
    context = browser.new_context(**{"base_url": server.url, "viewport": {"width": 1440, "height": 900}} | options)
    if signed_in:
        context.add_cookies([{"name": name, "value": text, "url": server.url} for name, text in server.cookies.items()])
    page = context.new_page()
    page.errors = []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    return page
