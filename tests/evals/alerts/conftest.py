import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.programs import make_certificate


class Receive(BaseHTTPRequestHandler):
    def handle(self):
        self.server.connections += 1
        super().handle()

    def do_POST(self):
        self.server.received.append((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
        self.send_response(self.server.status)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()

    def log_message(self, *args):
        pass


@contextmanager
def receiving(origin, tls=None):
    with HTTPServer(("127.0.0.1", 0), Receive) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{origin}:{server.server_port}/hook/secret-path"
        server.status, server.received, server.connections = 200, [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def receiver(settings):
    """A webhook's other end, on loopback."""
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    with receiving("http://127.0.0.1") as server:
        yield server


@pytest.fixture
def https_receiver(settings, tmp_path):
    """The same, with a `certificate` of its own for the name localhost."""
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    certificate, key = make_certificate(tmp_path, "DNS:localhost")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with receiving("https://localhost", tls) as server:
        server.certificate = certificate
        yield server
