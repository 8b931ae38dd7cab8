"""Who is calling, and what their role allows."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from django.http import HttpRequest

from decimal_web.accounts.keys import digest_of
from decimal_web.accounts.models import ApiKey, AuditEvent, Member, Role, Workspace
from decimal_web.errors import Forbidden
from decimal_web.storage import fetch

Handler = Callable[..., Any]
WORKSPACE_SESSION_KEY = "workspace_id"


class Need(Enum):
    """What a route asks of its caller, as the roles that meet it."""

    LOOK_UP = (Role.INGEST, Role.VIEWER, Role.EDITOR, Role.ADMIN)  # Agents' names, manifests, prompts and skills.
    SEND = (Role.INGEST, Role.EDITOR, Role.ADMIN)
    READ = (Role.VIEWER, Role.EDITOR, Role.ADMIN)
    WRITE = (Role.EDITOR, Role.ADMIN)
    ADMIN = (Role.ADMIN,)


@dataclass(frozen=True)
class Caller:
    """A member or a key, in one workspace. Every query starts from `workspace_id`."""

    workspace_id: int
    role: Role
    name: str
    user_id: int | None = None

    def can(self, need: Need) -> bool:
        return self.role in need.value

    @property
    def can_write(self) -> bool:
        return self.can(Need.WRITE)

    @property
    def is_admin(self) -> bool:
        return self.can(Need.ADMIN)

    def require(self, need: Need) -> None:
        if not self.can(need):
            raise Forbidden(f"This needs the role {' or '.join(need.value)}; yours is {self.role}.")

    def audit(self, action: str, subject: str) -> None:
        """Log that the caller did `action` (such as "evaluator.added") to `subject`, which holds no trace text."""
        AuditEvent.objects.create(workspace_id=self.workspace_id, actor=self.name, action=action, subject=subject)


def needs[H: Handler](need: Need) -> Callable[[H], H]:
    """Mark a page or an endpoint. Routing refuses a function without this mark."""

    def mark(handler: H) -> H:
        handler.need = need  # type: ignore[attr-defined]
        return handler

    return mark


def need_of(handler: Handler) -> Need:
    need: Need = handler.need  # type: ignore[attr-defined]
    return need


def key_caller(authorization: str) -> Caller | None:
    """The caller behind an Authorization header: `Bearer KEY`, or Basic with the key as the password."""
    scheme, _, secret = authorization.strip().partition(" ")
    if scheme.lower() == "basic":
        try:
            secret = base64.b64decode(secret).decode().partition(":")[2]
        except ValueError:
            return None
    elif scheme.lower() != "bearer":
        return None
    keys = fetch(
        f"SELECT workspace_id, role, name FROM {ApiKey._meta.db_table} WHERE digest = %s AND revoked_at IS NULL",
        [digest_of(secret.strip())],
    )
    return next((Caller(workspace_id, Role(role), f"key {name}") for workspace_id, role, name in keys), None)


def session_caller(request: HttpRequest) -> Caller | None:
    """The signed-in member, in the workspace that they chose, else in their first real one."""
    if not request.user.is_authenticated:
        return None
    chosen = request.session.get(WORKSPACE_SESSION_KEY)
    members = fetch(
        f"SELECT workspace_id, role FROM {Member._meta.db_table} JOIN {Workspace._meta.db_table} AS workspace "
        "ON workspace.id = workspace_id WHERE user_id = %s ORDER BY is_sample, workspace_id",
        [request.user.pk],
    )
    if not members:
        return None
    workspace_id, role = next((member for member in members if member[0] == chosen), members[0])
    return Caller(workspace_id, Role(role), request.user.get_username(), request.user.pk)
