"""A preview that is not the beginning of `final_output` is the user's redaction of it."""

import json
from typing import Any

from decimal_web.text import map_text
from traces.formats.previews import TOOL_RESULT_LENGTHS, begins

# Redacting a short answer, such as "1", must not reach into ids, times and kinds.
_STRUCTURE = {
    *("id", "span_id", "parent_span_id", "parent_trace_id", "manifest_id", "routing_id", "session_id"),
    *("started_at", "ended_at", "status", "source", "source_type", "span_type", "role", "type", "category"),
    *("name", "agent_name", "tool_name", "model_name", "provider", "final_output_preview"),
}


def redacted(sent: dict[str, Any]) -> dict[str, Any]:
    """The client's trace, with a redacted answer replaced by its preview wherever it occurs."""
    whole, preview = sent.get("final_output"), sent.get("final_output_preview")
    if not isinstance(whole, str) or not isinstance(preview, str) or not whole.strip() or begins(preview, whole):
        return sent
    # Spans hold the answer quoted, inside other text, and cut short.
    spellings = {whole, json.dumps(whole)[1:-1], json.dumps(whole, ensure_ascii=False)[1:-1], repr(whole)[1:-1]}
    longest_first = sorted(spellings, key=len, reverse=True)

    def redact(text: str) -> str:
        for spelling in longest_first:
            if spelling in text:
                return text.replace(spelling, preview)
        if len(text) in TOOL_RESULT_LENGTHS:
            for spelling in longest_first:
                start = text.find(spelling[:20])
                if start >= 0 and spelling.startswith(text[start:]):
                    return text[:start] + preview
        return text

    result: dict[str, Any] = map_text(sent, redact, _STRUCTURE)
    return result
