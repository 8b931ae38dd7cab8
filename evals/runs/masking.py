"""Applies the workspace's masking to what a run stores beside its traces."""

import msgspec

from decimal_web.text import map_text
from evals.ingest.policy import masked

# Ids and fixed words, which a user's pattern must not spoil.
_STRUCTURE = {"trace_id", "span_id", "outcome", "status", "kind", "error_kind", "failure", "failure_kind", "match"}
_STRUCTURE |= {"role", "verdict", "ended_by"}


def masked_structs[T](workspace_id: int, values: list[T], shape: type[T]) -> list[T]:
    texts: list[str] = []
    if masked(workspace_id, texts) is texts:  # Nothing is masked here.
        return values

    def note(text: str) -> str:
        texts.append(text)
        return text

    plain = map_text(msgspec.json.decode(msgspec.json.encode(values)), note, _STRUCTURE)
    replacements = dict(zip(texts, masked(workspace_id, texts), strict=True))
    return [msgspec.convert(value, shape) for value in map_text(plain, replacements.__getitem__, _STRUCTURE)]
