"""The forms of signing in and of the links."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password


def _new_password(label: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        label=label, strip=False, max_length=1000, widget=widget, validators=[validate_password], **options
    )


class SignInForm(AuthenticationForm):
    username = forms.CharField(label="E-mail address", widget=forms.EmailInput({"autofocus": True}))
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "That address and password do not match."}

    def clean_username(self) -> str:
        return str(self.cleaned_data["username"]).lower()

    def confirm_login_allowed(self, user: Any) -> None:
        if not user.memberships.exists():
            raise forms.ValidationError("You are in no workspace. Ask an admin for an invitation.")


class AccountForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=150, widget=forms.EmailInput({"autofocus": True}))
    password = _new_password("Password", help_text="At least 8 characters.")

    def clean_email(self) -> str:
        return str(self.cleaned_data["email"]).lower()

    def create_user(self) -> User:
        email = self.cleaned_data["email"]
        return User.objects.create_user(email, email, self.cleaned_data["password"])


class NewPasswordForm(forms.Form):
    password = _new_password("New password", required=False, help_text="Leave it empty to keep the one you have.")
