"""Keys, members, workspaces and the audit log. The Settings page calls these same functions."""

import secrets
from datetime import datetime
from typing import Literal

import msgspec
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from decimal_web.accounts import keys, links
from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.accounts.models import ApiKey, AuditEvent, Link, Member, Role, Workspace
from decimal_web.api.replies import Done, Slice
from decimal_web.errors import Conflict, Forbidden, NotFound
from decimal_web.storage import workspace_turn
from decimal_web.text import Name

MemberRole = Literal["viewer", "editor", "admin"]


class Verified(msgspec.Struct):
    api_key_valid: bool
    require_manifest_on_ingest: bool
    scope: str
    role: str
    workspace_id: str
    workspace_name: str


class KeyRequest(msgspec.Struct):
    role: Role
    name: Name = "unnamed"


class KeySummary(msgspec.Struct):
    id: int
    name: str
    role: str
    hint: str
    created_at: datetime


class KeyList(msgspec.Struct):
    keys: list[KeySummary]


class NewKey(msgspec.Struct):
    id: int
    key: str


class RoleChoice(msgspec.Struct):
    role: MemberRole


class MemberSummary(msgspec.Struct):
    id: int
    email: str
    role: str


class MemberList(msgspec.Struct):
    members: list[MemberSummary]


class NewLink(msgspec.Struct):
    url: str


class WorkspaceName(msgspec.Struct):
    name: Name


class WorkspaceSummary(msgspec.Struct):
    id: int
    name: str
    slug: str


class AuditEntry(msgspec.Struct):
    created_at: datetime
    actor: str
    action: str
    subject: str


class AuditLog(msgspec.Struct):
    events: list[AuditEntry]


@needs(Need.LOOK_UP)
def verify_key(caller: Caller) -> Verified:
    """Say whose key this is."""
    workspace = Workspace.objects.get(id=caller.workspace_id)
    return Verified(True, False, "workspace", caller.role, str(workspace.id), workspace.name)


@needs(Need.ADMIN)
def list_keys(caller: Caller) -> KeyList:
    """List the keys that have not been revoked."""
    active = ApiKey.objects.filter(workspace_id=caller.workspace_id, revoked_at=None).order_by("id")
    return KeyList([KeySummary(key.id, key.name, key.role, key.hint, key.created_at) for key in active])


@needs(Need.ADMIN)
def add_key(caller: Caller, body: KeyRequest) -> NewKey:
    """Create a key. This reply is the only place where it is shown."""
    with transaction.atomic():
        secret = keys.create_key(caller.workspace_id, body.role, body.name)
        caller.audit("key.created", f"{body.name} ({body.role})")
    return NewKey(ApiKey.objects.get(digest=keys.digest_of(secret)).id, secret)


@needs(Need.ADMIN)
def revoke_key(caller: Caller, key_id: int) -> Done:
    """Revoke a key, at once."""
    with transaction.atomic():
        key = ApiKey.objects.filter(workspace_id=caller.workspace_id, id=key_id, revoked_at=None).first()
        if key is None:
            raise NotFound(f"There is no key {key_id}.")
        key.revoked_at = timezone.now()
        key.save()
        Link.objects.filter(workspace_id=caller.workspace_id, made_by=None).delete()  # Links that keys made.
        caller.audit("key.revoked", f"{key.name} ({key.role})")
    return Done()


@needs(Need.ADMIN)
def list_members(caller: Caller) -> MemberList:
    """List the workspace's members."""
    members = Member.objects.filter(workspace_id=caller.workspace_id).order_by("user__username")
    return MemberList([MemberSummary(*row) for row in members.values_list("id", "user__username", "role")])


@needs(Need.ADMIN)
def invite(caller: Caller, body: RoleChoice) -> NewLink:
    """Make a link with which one person joins the workspace, within 7 days."""
    with transaction.atomic():
        caller.audit("member.invited", body.role)
        return _link(caller, Link.Purpose.INVITE, role=body.role)


@needs(Need.ADMIN)
def change_role(caller: Caller, member_id: int, body: RoleChoice) -> Done:
    """Change a member's role."""
    with workspace_turn(caller.workspace_id):
        member = _member(caller, member_id)
        if body.role != "admin":
            _keep_an_admin(member)
        member.role = body.role
        member.save()
        caller.audit("member.role_changed", f"{member.user.username} ({body.role})")
    return Done()


@needs(Need.ADMIN)
def remove_member(caller: Caller, member_id: int) -> Done:
    """Remove a member. Their access ends at once, and their account goes with their last workspace."""
    with workspace_turn(caller.workspace_id):
        member = _member(caller, member_id)
        _keep_an_admin(member)
        member.delete()
        if not member.user.memberships.filter(workspace__is_sample=False).exists():
            member.user.memberships.all().delete()
            # Or else a later invitation would ask for a password that nobody could reset.
            User.objects.filter(id=member.user_id, is_superuser=False).delete()
        caller.audit("member.removed", member.user.username)
    return Done()


@needs(Need.ADMIN)
def member_sign_in_link(caller: Caller, member_id: int) -> NewLink:
    """Make a link with which a member signs in and may choose a new password, within 15 minutes."""
    user = _member(caller, member_id).user
    if not links.may_sign_in_as(user, caller.workspace_id, caller.user_id):
        raise Forbidden(
            f"{user.username} is the owner, or is in a workspace of which you are not an admin. "
            "The server's operator can run `decimal-web login-link --email ADDRESS`."
        )
    with transaction.atomic():
        caller.audit("member.sign_in_link_made", user.username)
        return _link(caller, Link.Purpose.SIGN_IN, user=user)


@needs(Need.ADMIN)
def add_workspace(caller: Caller, body: WorkspaceName) -> WorkspaceSummary:
    """Create a workspace, with the signed-in member as its admin. A key cannot: it belongs to one workspace."""
    if caller.user_id is None:
        raise Forbidden("Sign in to create a workspace. A key belongs to one workspace only.")
    slug = slugify(body.name)[:40] or "workspace"
    with transaction.atomic():
        if slug in ("default", "sample") or Workspace.objects.filter(slug=slug).exists():
            slug += f"-{secrets.token_hex(3)}"
        workspace = Workspace.objects.create(name=body.name, slug=slug)
        Member.objects.create(workspace=workspace, user_id=caller.user_id, role=Role.ADMIN)
    return WorkspaceSummary(workspace.id, workspace.name, workspace.slug)


@needs(Need.ADMIN)
def rename_workspace(caller: Caller, body: WorkspaceName) -> Done:
    """Rename the workspace."""
    with transaction.atomic():
        Workspace.objects.filter(id=caller.workspace_id).update(name=body.name)
        caller.audit("workspace.renamed", body.name)
    return Done()


@needs(Need.ADMIN)
def audit_log(caller: Caller, query: Slice) -> AuditLog:
    """Who changed, exported or deleted what, newest first."""
    events = AuditEvent.objects.filter(workspace_id=caller.workspace_id).order_by("-id")
    rows = events.values_list("created_at", "actor", "action", "subject")[query.offset : query.offset + query.limit]
    return AuditLog([AuditEntry(*row) for row in rows])


def _link(caller: Caller, purpose: Link.Purpose, **fields: object) -> NewLink:
    lasts = links.INVITE_LASTS if purpose == Link.Purpose.INVITE else links.SIGN_IN_LASTS
    return NewLink(
        links.make_link(purpose, lasts, workspace_id=caller.workspace_id, made_by_id=caller.user_id, **fields)
    )


def _member(caller: Caller, member_id: int) -> Member:
    member = Member.objects.filter(workspace_id=caller.workspace_id, id=member_id).select_related("user").first()
    if member is None:
        raise NotFound(f"There is no member {member_id}.")
    return member


def _keep_an_admin(member: Member) -> None:
    admins = Member.objects.filter(workspace_id=member.workspace_id, role=Role.ADMIN)
    if member.role == Role.ADMIN and not admins.exclude(id=member.id).exists():
        raise Conflict("A workspace needs an admin. Make another member one first.")
