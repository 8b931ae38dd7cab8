from django.contrib.auth.views import LogoutView
from django.urls import path

from decimal_web.accounts import api, entry, views
from decimal_web.api.routing import api_path
from decimal_web.pages import page_path

api_patterns = [
    api_path("auth/verify", get=api.verify_key),
    api_path("keys", get=api.list_keys, post=api.add_key),
    api_path("keys/<key:key_id>", delete=api.revoke_key),
    api_path("members", get=api.list_members),
    api_path("members/<key:member_id>", patch=api.change_role, delete=api.remove_member),
    api_path("members/<key:member_id>/sign-in-link", post=api.member_sign_in_link),
    api_path("invitations", post=api.invite),
    api_path("workspaces", post=api.add_workspace),
    api_path("workspace", patch=api.rename_workspace),
    api_path("audit-log", get=api.audit_log),
]
page_patterns = [
    path("login", entry.sign_in, name="login"),
    path("logout", LogoutView.as_view(next_page="login"), name="logout"),
    path("link/<str:token>", entry.follow_link, name="link"),
    page_path("settings", "settings", get=views.settings_page),
    page_path("settings/audit", "audit", get=views.audit_page),
    page_path("settings/keys", "add-key", post=views.add_key),
    page_path("settings/keys/<key:key_id>/revoke", "revoke-key", post=views.revoke_key),
    page_path("settings/invitations", "invite", post=views.invite),
    page_path("settings/members/<key:member_id>/role", "change-role", post=views.change_role),
    page_path("settings/members/<key:member_id>/remove", "remove-member", post=views.remove_member),
    page_path("settings/members/<key:member_id>/link", "sign-in-link", post=views.sign_in_link),
    page_path("settings/password", "change-password", post=views.change_password),
    page_path("settings/workspace", "rename-workspace", post=views.rename_workspace),
    page_path("workspaces", "add-workspace", post=views.add_workspace),
    page_path("workspaces/switch", "switch-workspace", post=views.switch_workspace),
]
