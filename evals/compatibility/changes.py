"""What changed between two versions of an agent, and how severely, as the `agentversion` library judges it."""

import re
from functools import lru_cache
from typing import Any, Literal

import msgspec

from traces.agents.components import Component, Components, of_type
from traces.agents.texts import LONGEST_TEXT

Severity = Literal["minor", "moderate", "major"]
SEVERITIES: tuple[Severity, ...] = ("minor", "moderate", "major")
# From this length on, `difflib` ignores common items. By letter that is nearly all, and a typo reads as a rewrite.
BY_WORD_FROM = 200
# A script from Devanagari on may leave no space between its words, so there each character counts as one.
_WORD = re.compile(r"[^\s\u0900-\U0010ffff]+|\S")
SURFACE_LABELS = {
    "prompt_stack": "Prompt",
    "model_runtime": "Model",
    "tool_registry": "Tools",
    "skill_registry": "Skills",
    "subagents": "Sub-agents",
    "output_contract": "Output schema",
}
_TEXT_FIELDS = (
    *("input_schema_hash", "output_schema_hash", "description", "provider", "model", "tool_calling_mode"),
    *("runtime_version", "response_format", "format", "deployment_id", "region", "infra_image_hash"),
)
_NUMBER_FIELDS = ("temperature", "top_p", "max_tokens", "strict")


class SurfaceChange(msgspec.Struct):
    surface: str
    change_type: Literal["breaking", "non_breaking"]
    severity: Severity
    details: list[str]

    @property
    def label(self) -> str:
        return SURFACE_LABELS.get(self.surface) or self.surface.replace("_", " ").capitalize()


def changes_between(old: Components, new: Components, *, is_full_set: bool) -> list[SurfaceChange]:
    """Unless `new` is the agent's full set, what it leaves out is taken to be as it was."""
    from agentversion.diff import diff_manifests

    if not (of_type(old, "model") and of_type(new, "model")):  # Every agent has one, so that side did not name it.
        old, new = _without_models(old), _without_models(new)
    if not is_full_set:
        new = _without_models(old) | new
    # A tool known only by its name cannot be seen to have changed.
    unknown = {key for key in old.keys() & new.keys() if old[key].is_name_only or new[key].is_name_only}
    new = new | {key: old[key] for key in unknown}
    found = diff_manifests(_as_manifest(old), _as_manifest(new)).changed_surfaces
    changes = [SurfaceChange(c.surface, c.change_type, c.severity, _readable(c.details)) for c in found]
    return sorted([*changes, *_prompt_changes(old, new)], key=lambda change: -SEVERITIES.index(change.severity))


def worst_severity(changes: list[SurfaceChange]) -> Severity | None:
    return max((change.severity for change in changes), key=SEVERITIES.index, default=None)


def prompt_change(old: Component, new: Component) -> tuple[Severity, str]:
    """Its severity, and its size in words."""
    old_text, new_text = old.detail("content"), new.detail("content")
    if not (old_text and new_text):
        return "moderate", "changed"
    severity, percent = _text_change(old_text[:LONGEST_TEXT], new_text[:LONGEST_TEXT])
    return severity, f"changed by {percent:g}%" if percent else "changed slightly"


@lru_cache(maxsize=256)
def _text_change(old: str, new: str) -> tuple[Severity, float]:
    from agentversion.diff import prompt_severity

    texts: Any = (old, new) if max(len(old), len(new)) < BY_WORD_FROM else map(_WORD.findall, (old, new))
    change: tuple[Severity, float] = prompt_severity(*texts)
    return change


def _without_models(components: Components) -> Components:
    return {key: part for key, part in components.items() if key[0] != "model"}


def _prompt_changes(old: Components, new: Components) -> list[SurfaceChange]:
    """The library's manifest diff sees only hashes, and so calls a typo and a rewrite both moderate."""
    found: list[tuple[Severity, str]] = []
    for key in sorted(key for key in old.keys() | new.keys() if key[0] == "prompt"):
        if key not in new:
            found.append(("major", f"{key[1]} removed"))
        elif key not in old:
            found.append(("moderate", f"{key[1]} added"))
        elif not old[key].same_as(new[key]):
            severity, size = prompt_change(old[key], new[key])
            found.append((severity, f"{key[1]} {size}"))
    if not found:
        return []
    worst = max((severity for severity, _ in found), key=SEVERITIES.index)
    change_type: Literal["breaking", "non_breaking"] = "breaking" if worst == "major" else "non_breaking"
    return [SurfaceChange("prompt_stack", change_type, worst, [detail for _, detail in found])]


def _readable(details: list[str]) -> list[str]:
    """The library spells out hashes, which tell a reader nothing."""
    return [detail for detail in details if "_hash: " not in detail] or ["settings changed"]


def _as_manifest(components: Components) -> dict[str, Any]:
    from agentversion.contract import contract_from_components

    parts = [part for _, part in sorted(components.items()) if part.component_type != "prompt"]
    plain = [msgspec.structs.asdict(part) | {"schema_json": _plain_schema(part)} for part in parts]
    return {"contract": contract_from_components(plain)}


def _plain_schema(component: Component) -> dict[str, Any]:
    """The fields that the library reads, in the types that it expects: a sender may have put anything there."""
    schema = component.schema_json or {}
    numbers = {name: value for name in _NUMBER_FIELDS if isinstance(value := schema.get(name), int | float)}
    return {
        "policy_hash": component.content_hash,
        **{name: text for name in _TEXT_FIELDS if (text := component.detail(name))},
        **{name: value for name, value in numbers.items() if abs(value) < 2**53},
    }
