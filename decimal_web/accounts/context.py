"""What every page's header needs to know of the member."""

from typing import Any

from django.http import HttpRequest

from decimal_web.accounts.models import Workspace


def workspaces(request: HttpRequest) -> dict[str, Any]:
    caller = getattr(request, "caller", None)
    if caller is None:
        return {}
    theirs = list(Workspace.objects.filter(members__user_id=caller.user_id).order_by("is_sample", "id"))
    return {"workspaces": theirs, "workspace": next(w for w in theirs if w.id == caller.workspace_id)}
