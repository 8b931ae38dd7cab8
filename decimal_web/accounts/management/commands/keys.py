from typing import Any

from django.core.management import CommandParser

from decimal_web import commands
from decimal_web.accounts.access import Caller
from decimal_web.accounts.api import KeyRequest, add_key
from decimal_web.accounts.install import find_workspace
from decimal_web.accounts.models import Role
from decimal_web.text import convert


class Command(commands.Command):
    help = "Create an API key and print it. It is stored hashed, so it cannot be shown again."
    example = "export DECIMAL_API_KEY=$(decimal-web keys create --role ingest)"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["create"])
        parser.add_argument("--role", required=True, choices=Role.values, help="ingest is the one for production")
        parser.add_argument("--workspace", help="its name or slug (default: the default workspace)")
        parser.add_argument("--name", default="from the command line", help="shown in Settings and the audit log")

    def handle(self, *, role: str, workspace: str | None, name: str, **options: Any) -> str:
        operator = Caller(find_workspace(workspace).id, Role.ADMIN, "the command line")
        return add_key(operator, convert({"role": role, "name": name}, KeyRequest)).key
