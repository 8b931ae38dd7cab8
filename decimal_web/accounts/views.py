"""The Settings page, and what its forms post to."""

from typing import Any, get_args

import msgspec
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers

from decimal_web.accounts import api
from decimal_web.accounts.access import WORKSPACE_SESSION_KEY, Caller, Need, needs
from decimal_web.accounts.entry import HOME
from decimal_web.accounts.models import Member
from decimal_web.api.replies import Slice
from decimal_web.errors import NotFound


class WorkspaceChoice(msgspec.Struct):
    workspace: int


@needs(Need.READ)
def settings_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    return _settings(request, caller)


@needs(Need.ADMIN)
def add_key(request: HttpRequest, caller: Caller, form: api.KeyRequest) -> HttpResponse:
    return _settings(request, caller, new_key=api.add_key(caller, form).key)


@needs(Need.ADMIN)
def revoke_key(request: HttpRequest, caller: Caller, key_id: int) -> HttpResponse:
    api.revoke_key(caller, key_id)
    return _done(request, "The key is revoked.")


@needs(Need.ADMIN)
def invite(request: HttpRequest, caller: Caller, form: api.RoleChoice) -> HttpResponse:
    note = f"Send this link to the new {form.role}. It works once, within 7 days."
    return _settings(request, caller, new_link=api.invite(caller, form).url, link_note=note)


@needs(Need.ADMIN)
def sign_in_link(request: HttpRequest, caller: Caller, member_id: int) -> HttpResponse:
    note = "With this link the member signs in and may choose a new password. It works once, within 15 minutes."
    return _settings(request, caller, new_link=api.member_sign_in_link(caller, member_id).url, link_note=note)


@needs(Need.ADMIN)
def change_role(request: HttpRequest, caller: Caller, member_id: int, form: api.RoleChoice) -> HttpResponse:
    api.change_role(caller, member_id, form)
    return _done(request, f"Their role is now {form.role}.")


@needs(Need.ADMIN)
def remove_member(request: HttpRequest, caller: Caller, member_id: int) -> HttpResponse:
    api.remove_member(caller, member_id)
    return _done(request, "The member is removed.")


@needs(Need.ADMIN)
def rename_workspace(request: HttpRequest, caller: Caller, form: api.WorkspaceName) -> HttpResponse:
    api.rename_workspace(caller, form)
    return _done(request, "The workspace is renamed.")


@needs(Need.ADMIN)
def add_workspace(request: HttpRequest, caller: Caller, form: api.WorkspaceName) -> HttpResponse:
    request.session[WORKSPACE_SESSION_KEY] = api.add_workspace(caller, form).id
    return redirect(HOME)


@needs(Need.READ)
def switch_workspace(request: HttpRequest, caller: Caller, form: WorkspaceChoice) -> HttpResponse:
    if form.workspace not in Member.objects.filter(user_id=caller.user_id or 0).values_list("workspace_id", flat=True):
        raise NotFound("You are not a member of that workspace.")
    request.session[WORKSPACE_SESSION_KEY] = form.workspace
    return redirect(HOME)


@needs(Need.READ)
def change_password(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = PasswordChangeForm(User.objects.get(id=caller.user_id or 0), request.POST)
    if not form.is_valid():
        return _settings(request, caller, password_errors=[e for errors in form.errors.values() for e in errors])
    update_session_auth_hash(request, form.save())
    return _done(request, "Your password is changed, and your other sessions have ended.")


@needs(Need.ADMIN)
def audit_page(request: HttpRequest, caller: Caller, query: Slice) -> HttpResponse:
    events = api.audit_log(caller, query).events
    older = query.offset + query.limit if len(events) == query.limit else None
    return render(request, "accounts/audit.html", {"events": events, "older_offset": older})


def _settings(request: HttpRequest, caller: Caller, **shown: Any) -> HttpResponse:
    if caller.is_admin:
        shown |= {"keys": api.list_keys(caller).keys, "members": api.list_members(caller).members}
        shown["roles"] = get_args(api.MemberRole)
    response = render(request, "accounts/settings.html", shown)
    add_never_cache_headers(response)
    return response


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("settings")
