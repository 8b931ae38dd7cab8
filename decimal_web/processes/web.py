"""The web server: granian, over Django's WSGI application."""

import errno
import socket
from collections.abc import Callable
from functools import partial
from importlib import import_module

from django.conf import settings
from django.template.loader import get_template
from django.urls import reverse
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer, WorkerProcess

from decimal_web.capacity import THREADS
from decimal_web.errors import Refusal
from decimal_web.processes.supervisor import GRACE_SECONDS, exit_with_parent
from decimal_web.processes.wsgi import Application

# Granian holds these requests, unread, until a thread is free. `capacity` sheds load long before there are so many.
QUEUE_LENGTH = 2048


def free_address(host: str, port: int) -> tuple[str, int]:
    """The address to listen on. Granian would share a port with another server like it, and say nothing."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 sorts first.
        with socket.socket(family) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind(address)  # It never listens, or a client could take it for the server.
            return trial.getsockname()[:2]  # type: ignore[no-any-return]
    except UnicodeError:
        raise Refusal(f"Cannot listen on {host}: it is no host name or address.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(f"Port {port} is already in use. Stop what uses it, or choose another with --port.") from None
        raise Refusal(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def load_web(host: str, port: int) -> Callable[[], None]:
    """Import all that requests need, and return the program that serves them."""
    reverse("healthz")  # Imports every view, and compiles the routes.
    import_module("genai_prices.data")  # Or else the first trace would wait for it, in each process.
    templates = settings.ASSET_DIR / "templates"
    for path in templates.rglob("*.html"):  # And each page's first reader would wait for these.
        get_template(str(path.relative_to(templates)))
    return partial(_serve, Application(), host, port)


def _serve(application: Application, host: str, port: int) -> None:
    def in_new_process() -> Application:
        exit_with_parent()
        return application

    WorkerProcess._spawn_method = "fork"
    server = MPServer(
        "decimal-web",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        websockets=False,
        workers=settings.WEB_PROCESSES,
        blocking_threads=THREADS,
        backpressure=QUEUE_LENGTH,
        respawn_failed_workers=True,
        respawn_interval=0,
        workers_kill_timeout=GRACE_SECONDS - 1,
        log_level=LogLevels.error,
        log_dictconfig=settings.LOGGING,
    )
    server.serve(target_loader=in_new_process, wrap_loader=False)
