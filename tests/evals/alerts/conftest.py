import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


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


@pytest.fixture
def receiver(settings):
    """A webhook's other end, on loopback."""
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    with HTTPServer(("127.0.0.1", 0), Receive) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/hook/secret-path"
        server.status, server.received, server.connections = 200, [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
