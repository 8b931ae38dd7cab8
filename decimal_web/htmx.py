from django.http import HttpRequest


def is_htmx(request: HttpRequest) -> bool:
    """Whether a part of a page is wanted. Going back in history asks for the whole."""
    return "HX-Request" in request.headers and "HX-History-Restore-Request" not in request.headers
