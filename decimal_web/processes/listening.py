"""What the commands that listen on a port have in common."""

import argparse
import ipaddress
import socket
from collections.abc import Callable
from typing import Any

from django.core.management import CommandParser

from decimal_web.accounts.install import ensure_default_workspace, owner_setup_link
from decimal_web.addresses import public_url, remember_url
from decimal_web.commands import Command
from decimal_web.prepare import prepare


class ListeningCommand(Command):
    needs_database = False  # `handle` prepares it, once the port is known to be free.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in (default: %(default)s)")
        parser.add_argument("--port", type=_port, default=8000, help="(default: %(default)s)")

    def other_programs(self) -> dict[str, Callable[[], None]]:
        return {}

    def handle(self, *args: Any, **options: Any) -> None:
        from decimal_web.processes.supervisor import supervise
        from decimal_web.processes.web import free_address, load_web
        from decimal_web.processes.writers import load_writers

        host, port = free_address(options["host"], options["port"])
        prepare()
        programs = {"web server": load_web(host, port)} | load_writers() | self.other_programs()
        remember_url(_local_url(host, port))
        ensure_default_workspace()
        self.stdout.write(f"Decimal Web is at {public_url()} (Ctrl+C stops it).")
        if ipaddress.ip_address(host).is_unspecified:
            self.stdout.write(f"Other machines reach it on port {port} of {socket.gethostname()}.")
        if link := owner_setup_link():
            self.stdout.write(f"Open this link to choose your e-mail address and password:\n\n  {link}\n")
        self.stdout.flush()
        supervise(programs)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError("must be a number up to 65535")
    return int(text)


def _local_url(host: str, port: int) -> str:
    address = ipaddress.ip_address(host)
    if address.is_unspecified:
        return f"http://127.0.0.1:{port}"
    return f"http://[{host}]:{port}" if address.version == 6 else f"http://{host}:{port}"
