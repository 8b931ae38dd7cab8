"""Shows users' text of any size without letting it swamp a page."""

import difflib
import re
from itertools import islice
from typing import Any

import msgspec
from django.template.defaultfilters import filesizeformat
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

MOST_CHARACTERS = 20_000
MOST_DIFF_LINES = 2_000
# The look-behind starts a match only where a run starts, which keeps the search linear.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}={0,2}")
_DIFF_LINES = {"+": "<ins>{}</ins>", "-": "<del>{}</del>", "@": '<span class="muted">{}</span>', " ": "<span>{}</span>"}


def without_base64(text: str) -> str:
    return _BASE64.sub(lambda run: f"[base64 data, {filesizeformat(len(run[0]) * 3 // 4)}]", text)


def pretty(value: Any) -> str:
    """Text as it is, and any other JSON value indented."""
    return value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value)).decode()


def long_text(value: Any, rest_url: str = "", limit: int = MOST_CHARACTERS, mono: bool = False) -> SafeString:
    """`rest_url` leads to all of it."""
    text = without_base64(pretty(value)).replace("\0", "␀")
    # A box that may scroll has to be reachable from the keyboard.
    may_scroll = len(text) > 600 or text.count("\n") > 15
    shown = format_html(
        '<div class="text{}" dir="{}"{}>{}</div>',
        " mono" if mono or not isinstance(value, str) else "",
        "auto" if isinstance(value, str) else "ltr",  # JSON reads from the left, whatever its first key.
        SafeString(' tabindex="0"' if may_scroll else ""),
        text[:limit],
    )
    if len(text) <= limit:
        return shown
    link = format_html(' <a href="{}">Open the whole text</a>', rest_url) if rest_url else ""
    return shown + format_html('<p class="muted small">{} more characters.{}</p>', f"{len(text) - limit:,}", link)


def diff(old: str, new: str) -> SafeString:
    """The changed lines, with three on either side."""
    lines = list(islice(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""), 2, None))
    if not lines:
        return SafeString('<p class="muted">No line differs.</p>')
    if len(lines) > MOST_DIFF_LINES:
        lines[MOST_DIFF_LINES:] = [f"@@ {len(lines) - MOST_DIFF_LINES:,} more lines @@"]
    rows = ((format_html(_DIFF_LINES[line[0]], f"{line[0]} {line[1:]}" if line[0] != "@" else line),) for line in lines)
    return format_html('<div class="diff" tabindex="0">{}</div>', format_html_join("", "{}", rows))
