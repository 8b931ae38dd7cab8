import logging

import pytest
from django.conf import settings
from django.db import OperationalError
from django.templatetags.static import static
from django.test import Client
from django.urls import path

from decimal_web.logs import DiscreetFormatter
from decimal_web.urls import handler404, handler500  # noqa: F401
from decimal_web.urls import urlpatterns as our_routes

KEY = "dai_sk_" + "5" * 64
TRACE_TEXT = "My card ends in 4242"


def crash(request, token):
    raise {"away": OperationalError, "full": MemoryError, "": ValueError}[request.META["QUERY_STRING"]](TRACE_TEXT)


urlpatterns = [path("api/crash/<token>", crash), path("crash/<token>", crash), *our_routes]
pytestmark = pytest.mark.urls(__name__)


@pytest.fixture
def stranger():
    return Client(raise_request_exception=False, enforce_csrf_checks=True)


@pytest.mark.parametrize(
    ("method", "address", "status"),
    [
        ("POST", "/api/v1/nothing", 404),
        ("POST", "/v1/nothing", 404),
        ("POST", "/healthz", 405),
        ("GET", "/api/crash/a", 500),
        ("GET", "/api/crash/a?away", 503),
        ("GET", "/api/crash/a?full", 503),
    ],
)
def test_programs_get_json(stranger, method, address, status):
    reply = stranger.generic(method, address)
    assert (reply.status_code, list(reply.json())) == (status, ["detail"])
    assert ("Retry-After" in reply) == (status == 503)
    assert TRACE_TEXT not in reply.text


@pytest.mark.parametrize(
    ("method", "address", "status"),
    [("GET", "/nothing", 404), ("POST", "/logout", 403), ("GET", "/crash/a", 500), ("GET", "/crash/a?away", 503)],
)
def test_people_get_a_page_that_needs_no_database(stranger, method, address, status):
    reply = stranger.generic(method, address)
    assert (reply.status_code, reply.context["status"]) == (status, status)
    assert "</html>" in reply.text
    assert TRACE_TEXT not in reply.text


def test_the_log_holds_the_place_of_an_error_but_no_token_key_or_text(stranger, caplog, settings):
    settings.LOG_ERROR_TEXT = False
    stranger.get("/crash/a-sign-in-token")
    logging.getLogger(__name__).warning("%s at redis://:hunter2@127.0.0.1/0", KEY)
    log = "\n".join(map(DiscreetFormatter().format, caplog.records))
    assert all(text in log for text in ("Status 500 from /crash/<token>", "in crash", "ValueError"))
    assert not any(text in log for text in ("a-sign-in-token", TRACE_TEXT, KEY, "hunter2"))


def test_a_static_file_is_compressed_and_kept_until_it_changes(stranger):
    name = next((settings.ASSET_DIR / "static").rglob("*.css")).relative_to(settings.ASSET_DIR / "static")
    reply = stranger.get(static(str(name)), headers={"Accept-Encoding": "gzip"})
    assert reply["Content-Encoding"] == "gzip"
    assert "immutable" in reply["Cache-Control"]
    assert "immutable" not in stranger.get(f"/static/{name}")["Cache-Control"]


@pytest.mark.django_db
@pytest.mark.parametrize("address", ["/login", "/nowhere", "/crash/a"])
def test_a_page_may_load_only_from_this_server(stranger, address):
    assert stranger.get(address)["Content-Security-Policy"] == "default-src 'self'; img-src 'self' data:"
