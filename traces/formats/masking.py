"""Replaces personal data and secrets in a record, before it is stored."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any, Literal

import msgspec

from traces.formats.attributes import decoded
from traces.formats.patterns import compiled
from traces.formats.sensitive import Found, find_cards, find_emails, find_secrets
from traces.record import Part

Kind = Literal["emails", "cards", "secrets"]
_FINDERS: dict[str, Callable[[str], Iterator[Found]]] = {
    "emails": find_emails,
    "cards": find_cards,
    "secrets": find_secrets,
}
# The record's fields that hold ids, names and kinds, and those of the client's own that it reads back.
_STRUCTURE = {
    *("id", "span_id", "parent_id", "manifest_id", "routing_id", "tool_call_id", "parent_trace_id"),
    *("agent", "agent_name", "status", "source", "source_type", "category", "kind", "role", "scope"),
    *("environment", "service_version", "model", "model_name", "provider", "started_at", "ended_at"),
}
_SHORTEST_CARD = 10**12
_NAMES_A_SECRET = re.compile("key|secret|token|passw", re.IGNORECASE).search
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


class Masker:
    def __init__(self, kinds: Sequence[str], patterns: Sequence[str]) -> None:
        self._finders = [_FINDERS[kind] for kind in kinds]
        self._patterns = [_pattern_finder(pattern) for pattern in patterns]

    def text(self, text: str) -> str:
        # In a repr or in cut JSON, a line break is written `\n`, which would hide the edge of a match.
        spaced = _ESCAPED_SPACE.sub("  ", text)
        searches = [find(spaced) for find in self._finders] + [find(text) for find in self._patterns]
        return _without(text, (found for search in searches for found in search))

    def mask[T](self, value: T) -> T:
        """A copy of a record, of a part of one, or of a JSON value."""
        masked: Any = value
        if isinstance(value, str):
            masked = self._string(value)
        elif isinstance(value, int) and value >= _SHORTEST_CARD:
            masked = value if (text := self.text(str(value))) == str(value) else text
        elif isinstance(value, list):
            masked = [self.mask(item) for item in value]
        elif isinstance(value, dict):
            masked = {self.text(key): self._entry(key, item) for key, item in value.items()}
        elif isinstance(value, Part):
            masked = type(value)(**self._fields(msgspec.structs.asdict(value)))
        return masked  # type: ignore[no-any-return]

    def _string(self, text: str) -> str:
        """JSON text is masked as what it holds, so that it stays JSON and no escape hides a match."""
        parsed = decoded(text)
        if parsed is text:
            return self.text(text)
        masked = self.mask(parsed)
        return text if masked == parsed else msgspec.json.encode(masked).decode()

    def _entry(self, key: str, value: Any) -> Any:
        if isinstance(value, str) and key.lower().endswith(
            ("session_id", "session.id", "sessionid", "conversation.id")
        ):
            return self._alias(value)
        masked = self.mask(value)
        if isinstance(masked, str) and find_secrets in self._finders and _NAMES_A_SECRET(key):
            name = f"{key}: "  # A password shows only by what it is called.
            secrets = [found for found in find_secrets(name + masked) if found.start >= len(name)]
            return _without(name + masked, secrets).removeprefix(name)
        return masked

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        masked = {}
        for name, value in fields.items():
            if name == "sent":
                masked[name] = self._fields(value)
            elif name in _STRUCTURE or (isinstance(value, int) and name not in ("args", "result", "body")):
                masked[name] = value
            else:
                masked[name] = self._entry(name, value)
        return masked

    def _alias(self, session_id: str) -> str:
        """A session that is named after an e-mail address must not merge with all the others."""
        if session_id.startswith("masked-") or self.text(session_id) == session_id:
            return session_id
        return f"masked-{blake2b(session_id.encode(), digest_size=8).hexdigest()}"


def _without(text: str, matches: Iterable[Found]) -> str:
    pieces, end = [], 0
    for found in sorted(matches, key=lambda found: found.start):
        if found.start >= end:
            pieces += [text[end : found.start], "[masked]"]
        end = max(end, found.end)
    return "".join([*pieces, text[end:]]) if pieces else text


def _pattern_finder(pattern: str) -> Callable[[str], Iterator[Found]]:
    matches = compiled(pattern).finditer
    return lambda text: (Found("", *match.span()) for match in matches(text) if match.end() > match.start())
