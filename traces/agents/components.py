"""The components of a manifest, and whether a partial manifest describes an agent that is known already."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from decimal_web.limits import NAME_LENGTH
from decimal_web.text import as_text

ShortText = Annotated[str, msgspec.Meta(max_length=NAME_LENGTH)]
SKILL_LOADER = "load_skill"  # The client's own tool, which nobody declares.
_SNAPSHOT_DATE = re.compile(r"-(\d{4}-\d{2}-\d{2}|\d{8})$")


class Component(msgspec.Struct):
    component_type: ShortText
    component_name: ShortText
    component_version: ShortText | None = None
    content_hash: ShortText | None = None
    schema_json: dict[str, Any] | None = None

    def detail(self, name: str) -> str:
        return as_text((self.schema_json or {}).get(name))

    @property
    def is_name_only(self) -> bool:
        """A tracer saw a call of this tool, and nothing of its definition."""
        bare_hash = hashlib.sha256(json.dumps({"name": self.component_name}).encode()).hexdigest()
        return self.component_type == "tool" and self.content_hash == bare_hash

    @property
    def model(self) -> str:
        return self.detail("model") or self.component_version or self.component_name

    @property
    def is_bare_call(self) -> bool:
        """The generic tracer saw this tool or model called. A model's settings are then one call's, not the agent's."""
        return self.is_name_only or (self.component_type == "model" and self.component_name == self.model)

    def same_as(self, other: Component) -> bool:
        if self.content_hash is None or other.content_hash is None:
            return (self.component_version, self.schema_json) == (other.component_version, other.schema_json)
        return (self.component_version, self.content_hash) == (other.component_version, other.content_hash)


Components = dict[tuple[str, str], Component]  # By type and name.


def by_key(components: Iterable[Component]) -> Components:
    return {(component.component_type, component.component_name): component for component in components}


def encode(components: Components) -> str:
    return msgspec.json.encode(list(components.values())).decode()


def decode(text: str) -> Components:
    return by_key(msgspec.json.decode(text, type=list[Component]))


def of_type(components: Components, component_type: str) -> list[Component]:
    return [component for component in components.values() if component.component_type == component_type]


def models_of(components: Components) -> set[str]:
    """Without a snapshot's date, which a response reports although the agent did not ask for it."""
    return {_SNAPSHOT_DATE.sub("", component.model) for component in of_type(components, "model")}


def fits(partial: Components, known: Components, *, is_full_set: bool) -> bool:
    """Whether one run of the agent that `known` describes could have shown `partial`."""
    if is_full_set:  # A declaration outranks a bare call: its author may have left out a helper tool or model.
        partial = {key: part for key, part in partial.items() if not part.is_bare_call and key[1] != SKILL_LOADER}
    shown, known_models = models_of(partial), models_of(known)
    if shown and known_models and shown.isdisjoint(known_models):
        return False
    for key, component in partial.items():
        if key in known:
            if _contradicts(component, known[key], is_declared=is_full_set):
                return False
        elif is_full_set and component.component_type == "tool":
            return False
    return True


def merged(known: Components, partial: Components) -> Components:
    """What is known, with what `partial` adds to it."""
    return known | {key: new for key, new in partial.items() if key not in known or known[key].is_name_only}


def _contradicts(shown: Component, known: Component, *, is_declared: bool) -> bool:
    if shown.is_bare_call or known.is_bare_call or (is_declared and shown.component_type == "model"):
        return False
    if shown.component_type == "tool" and is_declared:
        # A tracer describes a tool with other fields than its author declares it with, so their hashes differ.
        schemas = {shown.detail("input_schema_hash"), known.detail("input_schema_hash")}
        return len(schemas - {""}) > 1
    return not shown.same_as(known)
