"""Shows users' text of any size without letting it swamp a page."""

import difflib
import operator
import re
from itertools import islice, takewhile
from typing import Any

import msgspec
from django.template.defaultfilters import filesizeformat
from django.utils.html import format_html
from django.utils.safestring import SafeString

MOST_CHARACTERS = 20_000
MOST_DIFF_LINES = 1_000
DIFF_CONTEXT = 3
# The look-behind starts a match only where a run starts, which keeps the search linear.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000,}={0,2}")
_DIFF_LINES = {"+": "<ins>{}</ins>", "-": "<del>{}</del>", " ": "<span>{}</span>"}
_GAP = SafeString('<span class="muted">⋯</span>')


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
    """The changed lines, with a few on either side. Only so many are compared, because difflib is quadratic."""
    before, after = old.splitlines(), new.splitlines()
    if before == after:
        return SafeString('<p class="muted">No line differs.</p>')
    start = _lines_to_skip(before, after)
    end = -_lines_to_skip(before[start:][::-1], after[start:][::-1]) or None
    before, after = before[start:end], after[start:end]
    unified = difflib.unified_diff(before[:MOST_DIFF_LINES], after[:MOST_DIFF_LINES], n=DIFF_CONTEXT)
    lines = islice(unified, 3, None)  # Past the headers.
    rows = [_GAP if line[0] == "@" else format_html(_DIFF_LINES[line[0]], f"{line[0]} {line[1:]}") for line in lines]
    if max(len(before), len(after)) > MOST_DIFF_LINES:
        rows.append(SafeString(f'<span class="muted">Only {MOST_DIFF_LINES:,} lines are compared.</span>'))
    return format_html('<div class="diff" tabindex="0">{}</div>', SafeString("".join(rows)))


def _lines_to_skip(before: list[str], after: list[str]) -> int:
    alike = sum(takewhile(bool, map(operator.eq, before, after, strict=False)))
    return max(alike - DIFF_CONTEXT, 0)
