"""A process with a server's settings, which calls functions for `Server.call`: one JSON line in, one out."""

import json
import secrets
import sys

import django
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import connections, transaction
from django.test import Client
from django.utils.module_loading import import_string


def admit(new_workspace):
    """An admin, with a key and a session, in a new workspace or the default one."""
    from decimal_web.accounts.install import ensure_default_workspace
    from decimal_web.accounts.keys import create_key
    from decimal_web.accounts.models import Member, Role, Workspace

    slug = f"team-{secrets.token_hex(4)}"
    with transaction.atomic():
        workspace = Workspace.objects.create(name="Team", slug=slug) if new_workspace else ensure_default_workspace()
        user = get_user_model().objects.create_user(f"admin@{slug}.example.com")
        Member.objects.create(workspace=workspace, user=user, role=Role.ADMIN)
        browser = Client()
        browser.force_login(user)
        return {
            "workspace_id": workspace.id,
            "workspace_slug": workspace.slug,
            "email": user.username,
            "key": create_key(workspace.id, Role.ADMIN, "tests"),
            "cookies": {settings.SESSION_COOKIE_NAME: browser.session.session_key},
        }


if __name__ == "__main__":
    django.setup()
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        function, arguments = json.loads(line)
        print(json.dumps(import_string(function)(*arguments)), file=replies, flush=True)
        connections.close_all()
