"""The address at which people reach this server, for links made outside a request."""

from django.conf import settings

DEFAULT_URL = "http://127.0.0.1:8000"


def remember_url(url: str) -> None:
    """`serve` calls this, so that other commands and the worker link to the port that it took."""
    (settings.DATA_DIR / "url").write_text(url)


def public_url() -> str:
    remembered = settings.DATA_DIR / "url"
    return str(settings.PUBLIC_URL or (remembered.read_text() if remembered.exists() else DEFAULT_URL))
