"""What every install has: a default workspace, an owner, and perhaps the sample workspace."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction

from decimal_web.accounts.links import make_link
from decimal_web.accounts.models import Link, Member, Role, Workspace
from decimal_web.errors import Conflict, NotFound

SET_UP_LASTS = timedelta(days=1)


def ensure_default_workspace() -> Workspace:
    with transaction.atomic():
        return Workspace.objects.get_or_create(slug="default", defaults={"name": "Default"})[0]


def find_workspace(name: str | None) -> Workspace:
    """For commands: by its slug or its name, or the default one."""
    if not name:
        return ensure_default_workspace()
    found = list(Workspace.objects.filter(slug=name) or Workspace.objects.filter(name=name))
    if len(found) != 1:
        slugs = ", ".join(Workspace.objects.order_by("id").values_list("slug", flat=True))
        raise NotFound(f"{name!r} does not name one workspace. Choose from: {slugs}.")
    return found[0]


def sample_workspace(user_id: int | None = None) -> Workspace:
    """It is open to the owner, present or future, and to the member who asked for it."""
    with transaction.atomic():
        workspace, _ = Workspace.objects.get_or_create(slug="sample", defaults={"name": "Sample", "is_sample": True})
        if owner := find_owner():
            Member.objects.get_or_create(workspace=workspace, user=owner, defaults={"role": Role.ADMIN})
        if user_id:
            Member.objects.get_or_create(workspace=workspace, user_id=user_id, defaults={"role": Role.EDITOR})
    return workspace


def find_owner() -> User | None:
    return User.objects.filter(is_superuser=True).first()


def owner_setup_link(lasts: timedelta = SET_UP_LASTS) -> str | None:
    """A link at which the owner chooses an e-mail address and a password, until there is an owner."""
    return None if find_owner() else make_link(Link.Purpose.SET_UP, lasts)


def make_owner(user: User) -> None:
    """Of the workspaces so far, which commands and `serve` made."""
    if find_owner():
        raise Conflict("This install has an owner already. Sign in instead.")
    user.is_superuser = True
    user.save()
    ensure_default_workspace()
    Member.objects.bulk_create(Member(workspace=w, user=user, role=Role.ADMIN) for w in Workspace.objects.all())
    Link.objects.filter(purpose=Link.Purpose.SET_UP).delete()
