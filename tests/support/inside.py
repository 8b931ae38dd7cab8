"""A process with a server's settings, which calls functions for `Server.call`: one JSON line in, one out."""

import hashlib
import json
import secrets
import sys
from collections import Counter

import django
from django.apps import apps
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


def load_some_samples():
    from decimal_web.prepare import prepare
    from evals.dashboard.samples.loading import load_step, start_loading

    prepare()
    load_step(start_loading(None)[1])
    admit(new_workspace=False)


def run_step(loop):
    return import_string(loop).step()


def trace_ids(workspace_id):
    from traces.models import Trace

    return list(Trace.objects.filter(workspace_id=workspace_id).values_list("uid", flat=True))


def scores_by_evaluator(workspace_id):
    from evals.verdicts.models import Score
    from evals.verdicts.terms import EVALUATOR_SOURCES, SCORED

    scores = Score.objects.filter(trace__workspace_id=workspace_id, source__in=EVALUATOR_SOURCES, state__in=SCORED)
    return Counter(scores.values_list("name", flat=True))


def schema():
    """Each table's columns and indexes."""
    look = connections["default"].introspection
    with connections["default"].cursor() as cursor:
        return {
            table: [
                sorted([c.name, c.type_code, bool(c.null_ok)] for c in look.get_table_description(cursor, table)),
                sorted([sorted(c["columns"]), bool(c["unique"])] for c in look.get_constraints(cursor, table).values()),
            ]
            for table in look.table_names()
            # FTS5's own tables, and Django's unused ones of groups and permissions, whose keys differ in width.
            if not table.startswith(("trace_search_", "auth_group_", "auth_user_"))
        }


def table_digests():
    """For each table that has rows, a digest of them as the ORM reads them."""
    digests = {}
    for model in apps.get_models(include_auto_created=True):
        rows = model._base_manager.values(*[field.attname for field in model._meta.concrete_fields])
        if texts := sorted(json.dumps(row, sort_keys=True, default=str) for row in rows):
            digests[model._meta.db_table] = hashlib.sha256("".join(texts).encode()).hexdigest()
    return digests


if __name__ == "__main__":
    django.setup()
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        function, arguments = json.loads(line)
        print(json.dumps(import_string(function)(*arguments)), file=replies, flush=True)
        connections.close_all()
