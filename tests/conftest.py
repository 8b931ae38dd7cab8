import pytest
from django.contrib.auth import get_user_model
from django.test import Client
from django.utils.module_loading import autodiscover_modules
from hypothesis import HealthCheck, settings

from decimal_web.accounts.access import Caller
from decimal_web.accounts.keys import create_key
from decimal_web.accounts.models import Member, Role, Workspace
from decimal_web.work import LOOPS

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
