"""The pages that need no member: signing in, and the links that work once."""

from django import forms
from django.contrib.auth import authenticate, login
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from decimal_web.accounts import links
from decimal_web.accounts.access import WORKSPACE_SESSION_KEY, Caller
from decimal_web.accounts.forms import AccountForm, NewPasswordForm, SignInForm
from decimal_web.accounts.install import make_owner
from decimal_web.accounts.models import Link, Member, Role
from decimal_web.errors import Refusal

HOME = "/evaluate"
_BACKEND = "django.contrib.auth.backends.ModelBackend"

sign_in = LoginView.as_view(template_name="accounts/sign_in.html", authentication_form=SignInForm, next_page=HOME)


@never_cache
@sensitive_post_parameters()
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    try:
        link = links.find_link(token)
        form = _form_for(request, link)
        if form.is_valid() and (user := _use(request, link, form)):
            login(request, user, _BACKEND)
            if link.workspace_id:
                request.session[WORKSPACE_SESSION_KEY] = link.workspace_id
            return redirect(HOME)
    except Refusal as refusal:
        return render(request, "error.html", {"status": refusal.status, "message": refusal}, status=refusal.status)
    return render(request, "accounts/link.html", {"link": link, "form": form})


def _form_for(request: HttpRequest, link: Link) -> forms.Form:
    data = request.POST if request.method == "POST" else None
    if link.purpose == Link.Purpose.SIGN_IN:
        return NewPasswordForm(data)
    joins_as_they_are = link.purpose == Link.Purpose.INVITE and request.user.is_authenticated
    return forms.Form(data) if joins_as_they_are else AccountForm(data)


def _use(request: HttpRequest, link: Link, form: forms.Form) -> User | None:
    """Spend the link and return whom it lets in; or None, with an error on the form."""
    user = link.user or (request.user if isinstance(request.user, User) else None)
    if isinstance(form, AccountForm):
        email, password = form.cleaned_data["email"], form.cleaned_data["password"]
        user = None
        if User.objects.filter(username=email).exists():
            user = authenticate(request, username=email, password=password)
            if user is None:
                form.add_error("password", "This address has an account already. Enter its password.")
                return None
    with transaction.atomic():
        links.spend(link)
        if user is None:
            assert isinstance(form, AccountForm)
            user = form.create_user()
        if link.purpose == Link.Purpose.SET_UP:
            make_owner(user)
        elif link.purpose == Link.Purpose.INVITE:
            _join(link, user)
        elif form.cleaned_data["password"]:
            user.set_password(form.cleaned_data["password"])
            user.save()
    return user


def _join(link: Link, user: User) -> None:
    member, joined = Member.objects.get_or_create(workspace=link.workspace, user=user, defaults={"role": link.role})
    if joined:
        Caller(member.workspace_id, Role(member.role), user.username).audit("member.joined", member.role)
