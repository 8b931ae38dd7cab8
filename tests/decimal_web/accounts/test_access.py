from datetime import timedelta
from io import StringIO
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from decimal_web.accounts.install import sample_workspace
from decimal_web.accounts.models import ApiKey, Link, Member, Workspace
from tests.conftest import Api
from tests.traces_for_tests import push, send

PASSWORD = "a long enough phrase"


def printed(*arguments):
    call_command(*arguments, stdout=(out := StringIO()))
    (line,) = out.getvalue().splitlines()
    return line


def follow(url, client=None, **fields):
    client = client or Client()
    return client, client.post(urlsplit(url).path, fields)


def is_in(client):
    return client.get("/settings").status_code == 200


def sign_in(email, password):
    client = Client()
    return client, client.post("/login", {"username": email, "password": password})


def invited(api, email, role="viewer"):
    client, _ = follow(api.post("invitations", {"role": role}).json()["url"], email=email, password=PASSWORD)
    return client, Member.objects.filter(user__username=email).latest("id")


@pytest.fixture
def owner(db):
    return follow(printed("login_link"), email="Owner@Example.com", password=PASSWORD)[0]


def test_the_first_link_makes_the_owner_and_no_other_can(db):
    first, second = printed("login_link"), printed("login_link")
    sample_workspace()
    assert b"at least 8" in follow(first, email="owner@example.com", password="short")[1].content
    assert is_in(follow(first, email="owner@example.com", password=PASSWORD)[0])
    assert follow(second, email="second@example.com", password=PASSWORD)[1].status_code == 404
    assert set(Member.objects.values_list("workspace__slug", "role")) == {("default", "admin"), ("sample", "admin")}


def test_the_sample_workspace_is_never_the_default(db):
    sample_workspace()
    client, _ = follow(printed("login_link"), email="owner@example.com", password=PASSWORD)
    assert client.get("/api/v1/auth/verify").json()["workspace_name"] == "Default"


def test_a_link_is_spent_by_a_post_and_lasts_15_minutes(owner):
    url, client = printed("login_link"), Client()
    assert timedelta(minutes=14) < Link.objects.get().expires_at - timezone.now() <= timedelta(minutes=15)
    assert [client.get(urlsplit(url).path).status_code for _ in range(2)] == [200, 200]
    assert not is_in(client)
    assert is_in(follow(url)[0])
    assert not is_in(follow(url)[0])
    late = printed("login_link", "--email", "OWNER@example.com")
    Link.objects.update(expires_at=timezone.now())
    assert not is_in(follow(late)[0])


def test_commands_name_what_is_missing(owner):
    with pytest.raises(CommandError, match="No member"):
        printed("login_link", "--email", "nobody@example.com")
    with pytest.raises(CommandError, match="Choose from: default"):
        printed("keys", "create", "--role", "admin", "--workspace", "nowhere")


def test_sign_in_is_throttled_and_a_link_still_works(owner):
    assert is_in(sign_in("OWNER@example.com", PASSWORD)[0])
    attempts = [sign_in(email, "wrong")[1].status_code for email in ["owner@example.com", "Owner@example.com"] * 3]
    assert attempts == [200] * 4 + [429] * 2
    assert not is_in(sign_in("owner@example.com", PASSWORD)[0])
    assert is_in(follow(printed("login_link"))[0])


def test_sign_in_leads_only_to_this_site(owner):
    fields = {"username": "owner@example.com", "password": PASSWORD, "next": "https://example.com/"}
    assert Client().post("/login", fields).url == "/evaluate"


def test_a_new_password_ends_other_sessions(owner):
    other, _ = sign_in("owner@example.com", PASSWORD)
    new = {"new_password1": "another long phrase", "new_password2": "another long phrase"}
    assert b"incorrectly" in owner.post("/settings/password", {"old_password": "wrong", **new}).content
    owner.post("/settings/password", {"old_password": PASSWORD, **new})
    assert (is_in(owner), is_in(other)) == (True, False)


def test_a_key_is_shown_once_stored_hashed_and_can_be_revoked(api):
    made = api.post("keys", {"role": "viewer", "name": "reports"}).json()
    assert made["key"].startswith("dai_sk_")
    assert made["key"] not in str(list(ApiKey.objects.values())) + api.get("keys").text
    client = Client(headers={"Authorization": f"Bearer {made['key']}"})
    assert client.get("/api/v1/auth/verify").json()["api_key_valid"] is True
    api.delete(f"keys/{made['id']}")
    assert client.get("/api/v1/auth/verify").status_code == 401
    assert [event["action"] for event in api.get("audit-log").json()["events"]] == ["key.revoked", "key.created"]


def test_an_ingest_key_sends_and_learns_nothing_of_traces(workspace):
    ingest = Api(workspace, "ingest")
    trace_id = send(ingest)
    assert push(ingest, trace_id, tone=1).json()["eval_verdict"] is None
    assert ingest.get(f"traces/{trace_id}").status_code == 403
    assert ingest.get("agents").json()["agents"][0]["trace_count"] is None


def test_a_session_needs_its_csrf_token_on_the_api(signed_in):
    strict = Client(enforce_csrf_checks=True)
    strict.cookies = signed_in.cookies
    assert strict.post("/api/v1/traces", {}, content_type="application/json").status_code == 403


def test_an_invited_member_has_their_role_until_they_are_removed(api):
    client, member = invited(api, "member@example.com")
    sample_workspace(member.user_id)
    assert client.post("/settings/keys", {"role": "admin"}).status_code == 403
    api.patch(f"members/{member.id}", {"role": "editor"})
    assert client.get("/api/v1/auth/verify").json()["role"] == "editor"
    api.delete(f"members/{member.id}")
    assert not is_in(client)
    assert not is_in(sign_in("member@example.com", PASSWORD)[0])


def test_an_invitation_takes_over_no_account(owner, api):
    url = api.post("invitations", {"role": "viewer"}).json()["url"]
    assert not is_in(follow(url, email="owner@example.com", password="somebody else's guess")[0])
    follow(url, owner)
    assert owner.get("/api/v1/auth/verify").json()["role"] == "viewer"


def test_the_last_admin_stays(api):
    _, member = invited(api, "member@example.com", "admin")
    assert api.delete(f"members/{member.id}").status_code == 409
    assert api.patch(f"members/{member.id}", {"role": "viewer"}).status_code == 409


def test_a_removed_admins_invitations_die(api, signed_in):
    client, member = invited(api, "member@example.com", "admin")
    url = client.post("/settings/invitations", {"role": "admin"}).context["new_link"]
    api.delete(f"members/{member.id}")
    assert follow(url, client)[1].status_code == 404


def test_an_admins_link_resets_a_password_but_opens_no_other_workspace(api):
    _, member = invited(api, "member@example.com")
    follow(api.post(f"members/{member.id}/sign-in-link").json()["url"], password="another long phrase")
    assert is_in(sign_in("member@example.com", "another long phrase")[0])

    kept = api.post(f"members/{member.id}/sign-in-link").json()["url"]
    Member.objects.create(workspace=Workspace.objects.create(slug="other"), user=member.user, role="admin")
    assert api.post(f"members/{member.id}/sign-in-link").status_code == 403
    assert not is_in(follow(kept)[0])


def test_no_admin_gets_a_link_for_the_owner(owner):
    default = Api(Workspace.objects.get(slug="default"))
    assert default.post(f"members/{Member.objects.get().id}/sign-in-link").status_code == 403
    assert User.objects.get().is_superuser


def test_the_switcher_opens_only_ones_own_workspaces(signed_in, workspace):
    signed_in.post("/workspaces", {"name": "Second team"})
    assert signed_in.get("/api/v1/auth/verify").json()["workspace_name"] == "Second team"
    key = printed("keys", "create", "--role", "ingest", "--workspace", "Second team")
    assert Client().get("/api/v1/agents", headers={"Authorization": f"Bearer {key}"}).status_code == 200
    signed_in.post("/workspaces/switch", {"workspace": workspace.id})
    assert signed_in.get("/api/v1/auth/verify").json()["workspace_name"] == "Team"
    foreign = Workspace.objects.create(slug="foreign")
    assert signed_in.post("/workspaces/switch", {"workspace": foreign.id}).status_code == 404


@pytest.mark.parametrize("fields", [{"username": "a" * 300}, {"username": "a\0b"}, {"other": "\0"}])
def test_odd_text_at_sign_in_is_only_a_wrong_password(db, fields):
    reply = Client().post("/login", {"username": "a@example.com", "password": "wrong"} | fields)
    assert reply.status_code == 200


def test_a_removed_member_who_forgot_their_password_can_be_invited_again(api):
    before, member = invited(api, "member@example.com")
    api.delete(f"members/{member.id}")
    url = api.post("invitations", {"role": "viewer"}).json()["url"]
    assert is_in(follow(url, email="member@example.com", password="another long phrase")[0])
    assert not is_in(before)
