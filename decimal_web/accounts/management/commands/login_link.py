from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandParser

from decimal_web import commands
from decimal_web.accounts.install import find_owner, owner_setup_link
from decimal_web.accounts.links import SIGN_IN_LASTS, make_link
from decimal_web.accounts.models import Link
from decimal_web.errors import NotFound


class Command(commands.Command):
    help = "Print a sign-in link. It works once, within 15 minutes, and lets its user choose a new password."
    example = "decimal-web login-link --email member@example.com"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--email", help="the member's address (default: the owner)")

    def handle(self, *, email: str | None, **options: Any) -> str:
        if email:
            user = User.objects.filter(username=email.strip().lower(), memberships__isnull=False).first()
            if user is None:
                raise NotFound(f"No member has the address {email}.")
        elif setup_link := owner_setup_link(SIGN_IN_LASTS):
            return setup_link
        else:
            user = find_owner()
        return make_link(Link.Purpose.SIGN_IN, SIGN_IN_LASTS, user=user)
