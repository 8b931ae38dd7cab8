"""The fixtures. `pytest --database=postgres` runs any test on a throwaway PostgreSQL and Redis.

In this process, and quick:
  workspace, caller   an empty workspace, and its admin
  api, signed_in      Django clients for the API and for pages
  work()              does all that a worker would do now
  judge               a scripted model provider (tests/judge_server.py)

Against a real `decimal-web serve` (tests/support/server.py):
  server              one process for all tests, and an empty workspace for this one. Do not stop it.
                        .client.get("traces")        httpx with the key, below /api/v1
                        .browser.get("/evaluate")    httpx, signed in
                        .run_script(source)          Python in a subprocess, set up for the `decimalai` client
                        .cli("verify")               a command, with the server's settings
                        .url, .key, .workspace_id, .workspace_slug, .email, .log()
  start_server(**env) a private one with those settings, which also has .stop(), .kill(), .start() and .restart()
  page                Chromium, signed in to `server`'s workspace. A console error fails the test, unless the test
                      takes it out of `page.errors`
  open_page(server, signed_in=True, **context_options)    the same, for any server

`tests.support.programs.wait_for(lambda: ...)` waits for a worker.
"""

import gc
import os
from contextlib import ExitStack
from functools import partial

import pytest
from django.contrib.auth import get_user_model
from django.test import Client
from django.utils.module_loading import autodiscover_modules
from hypothesis import HealthCheck, settings

from decimal_web.accounts.access import Caller
from decimal_web.accounts.keys import create_key
from decimal_web.accounts.models import Member, Role, Workspace
from decimal_web.work import LOOPS
from tests.judge_server import judge  # noqa: F401
from tests.support.browser import chromium, new_page
from tests.support.server import Server

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # As in the server. It saves a tenth of the suite's time.


class Api(Client):
    """Calls the API with a key. A path that does not start with a slash is below /api/v1."""

    def __init__(self, workspace, role=Role.ADMIN):
        super().__init__(headers={"Authorization": f"Bearer {create_key(workspace.id, role, 'tests')}"})

    def generic(self, method, path, *args, **kwargs):
        return super().generic(method, path if path.startswith("/") else f"/api/v1/{path}", *args, **kwargs)

    def post(self, path, data=None, content_type="application/json", **kwargs):
        return super().post(path, data, content_type, **kwargs)

    def put(self, path, data="", content_type="application/json", **kwargs):
        return super().put(path, data, content_type, **kwargs)

    def patch(self, path, data="", content_type="application/json", **kwargs):
        return super().patch(path, data, content_type, **kwargs)


@pytest.fixture
def workspace(db):
    return Workspace.objects.create(name="Team", slug="team")


@pytest.fixture
def caller(workspace):
    return Caller(workspace.id, Role.ADMIN, "tests")


@pytest.fixture
def api(workspace):
    return Api(workspace)


@pytest.fixture
def signed_in(workspace):
    """A client for pages, signed in as an admin."""
    user = get_user_model().objects.create_user("admin@example.com")
    Member.objects.create(workspace=workspace, user=user, role=Role.ADMIN)
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def work(db):
    """Call it to do, in this process, all the work that a Celery worker would do now."""
    autodiscover_modules("tasks")

    def run():
        while any([loop.step() for loop in LOOPS.values()]):  # noqa: C419
            pass

    return run


@pytest.fixture(scope="session")
def new_server(pytestconfig):
    """Makes a Server that has not started, on the database under test."""
    option = pytestconfig.getoption
    return partial(Server, option("database"), os.environ.get("DECIMAL_DATABASE_URL"), option("program"))


@pytest.fixture(scope="session")
def shared_server(new_server):
    with new_server(DECIMAL_TRACE_QUIET_SECONDS=1, DECIMAL_ALLOW_PRIVATE_WEBHOOKS=True) as server:
        yield server


@pytest.fixture
def server(shared_server):
    earlier = len(shared_server.log())
    yield shared_server.in_new_workspace()
    print(shared_server.log()[earlier:])  # pytest shows it when the test fails.


@pytest.fixture
def start_server(new_server):
    with ExitStack() as servers:

        def start(**env):
            server = servers.enter_context(new_server(**env))
            servers.callback(lambda: print(server.log()))
            return server

        yield start


@pytest.fixture
def open_page():
    pages = []
    # For each test: while Playwright runs, so does an event loop, and Django then refuses to reach the database.
    with chromium() as browser:

        def open_one(server, **options):
            pages.append(new_page(browser, server, **options))
            return pages[-1]

        yield open_one
    assert [error for page in pages for error in page.errors] == []


@pytest.fixture
def page(server, open_page):
    return open_page(server)
