"""Links that work once: to set the install up, to sign in, and to join a workspace."""

import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from decimal_web.accounts.keys import digest_of
from decimal_web.accounts.models import Link, Member, Role
from decimal_web.addresses import public_url
from decimal_web.errors import NotFound

SIGN_IN_LASTS = timedelta(minutes=15)
INVITE_LASTS = timedelta(days=7)
GONE = "This link has been used, or has expired. Ask for a new one."


def make_link(purpose: Link.Purpose, lasts: timedelta, **fields: Any) -> str:
    token = secrets.token_urlsafe(32)
    with transaction.atomic():
        Link.objects.filter(expires_at__lt=timezone.now()).delete()
        Link.objects.create(purpose=purpose, digest=digest_of(token), expires_at=timezone.now() + lasts, **fields)
    return f"{public_url()}/link/{token}"


def find_link(token: str) -> Link:
    link = Link.objects.filter(digest=digest_of(token), expires_at__gt=timezone.now()).first()
    if link is None or not _maker_may_still(link):
        raise NotFound(GONE)
    return link


def spend(link: Link) -> None:
    """Call it in the transaction that acts on the link."""
    if not Link.objects.filter(id=link.id).delete()[0]:
        raise NotFound(GONE)


def may_sign_in_as(user: User, workspace_id: int, admin_id: int | None) -> bool:
    """A sign-in link opens all of a person's workspaces, so whoever makes one must be an admin of them all."""
    if user.is_superuser and user.id != admin_id:
        return False
    governed = {workspace_id, *_workspaces_of(admin_id, role=Role.ADMIN)}
    theirs = _workspaces_of(user.id, workspace__is_sample=False)
    return workspace_id in theirs and theirs <= governed


def _maker_may_still(link: Link) -> bool:
    if link.workspace_id is None:  # The operator made it, with a command.
        return True
    if link.made_by_id and link.workspace_id not in _workspaces_of(link.made_by_id, role=Role.ADMIN):
        return False
    return link.user is None or may_sign_in_as(link.user, link.workspace_id, link.made_by_id)


def _workspaces_of(user_id: int | None, **conditions: Any) -> set[int]:
    return set(Member.objects.filter(user_id=user_id or 0, **conditions).values_list("workspace_id", flat=True))
