"""A preview that is not the beginning of `final_output` is the user's redaction of it."""

import json
from typing import Any

from decimal_web.text import map_text
from traces.formats import previews

# Redacting a short answer, such as "1", must not reach into ids, times and kinds.
_STRUCTURE = {
    *("id", "span_id", "parent_span_id", "parent_trace_id", "manifest_id", "routing_id", "session_id"),
    *("started_at", "ended_at", "status", "source", "source_type", "span_type", "role", "type", "category"),
    *("name", "agent_name", "tool_name", "model_name", "provider", "final_output_preview"),
}
# Under these the keys are the user's own, and a `name` or an `id` is text like any other.
_USERS_OWN = {"args", "result", "attributes", "metadata", "session_metadata"}
_CUT_LENGTHS = (*previews.TOOL_RESULT_LENGTHS, previews.WIDE_LENGTH)


def redacted(sent: dict[str, Any]) -> dict[str, Any]:
    """The client's trace, with a redacted answer replaced by its preview wherever it occurs."""
    whole, preview = sent.get("final_output"), sent.get("final_output_preview")
    if (
        not isinstance(whole, str)
        or not isinstance(preview, str)
        or not whole.strip()
        or previews.begins(preview, whole)
    ):
        return sent
    # Spans hold the answer quoted, inside other text, and cut short.
    spellings = {whole, json.dumps(whole)[1:-1], json.dumps(whole, ensure_ascii=False)[1:-1], repr(whole)[1:-1]}
    longest_first = sorted(spellings, key=len, reverse=True)
    is_cut = len(whole) == previews.FINAL_OUTPUT_LENGTH  # Then a model call holds more of it.

    def redact(text: str) -> str:
        for spelling in longest_first:
            if spelling in text:
                return text.partition(spelling)[0] + preview if is_cut else text.replace(spelling, preview)
        if previews.may_be_cut(text, _CUT_LENGTHS):
            kept = previews.without_mark(text)
            for spelling in longest_first:
                start = kept.find(spelling[:20])
                if start >= 0 and spelling.startswith(kept[start:]):
                    return kept[:start] + preview
        return text

    def walk(value: Any, key: str = "") -> Any:
        if isinstance(value, dict) and key not in _USERS_OWN:
            return {name: walk(item, name) for name, item in value.items()}
        if isinstance(value, list) and key not in _USERS_OWN:
            return [walk(item) for item in value]
        return value if key in _STRUCTURE else map_text(value, redact)

    result: dict[str, Any] = walk(sent)
    return result
