import gc
import weakref
from io import BytesIO
from wsgiref.util import setup_testing_defaults

from django.core.signals import request_finished, request_started

from decimal_web.processes.wsgi import Application


def test_a_request_lets_go_of_its_body_without_a_collection(monkeypatch):
    for signal in (request_started, request_finished):  # They would close the connection that other tests share.
        monkeypatch.setattr(signal, "send", lambda **_: [])
    environ = {"REQUEST_METHOD": "POST", "PATH_INFO": "/api/v1/traces", "wsgi.input": BytesIO(b"{}")}
    setup_testing_defaults(environ)
    body = weakref.ref(environ["wsgi.input"])
    gc.disable()
    try:
        (reply,) = Application()(environ, lambda status, headers: None)
        assert body() is None
    finally:
        gc.enable()
    assert b"Send a key" in reply
