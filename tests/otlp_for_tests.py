"""OTLP requests for tests: the recordings, and spans in the JSON encoding."""

import gzip
import json
from pathlib import Path

from traces.formats.otlp import wire
from traces.formats.otlp.assemble import assemble
from traces.formats.otlp.pieces import joined

FOLDER = Path(__file__).parent / "samples" / "otlp"
SAMPLES = json.loads((FOLDER / "expected.json").read_text())["samples"]
TRACE_ID = "5b8efff798038103d269b633813fc60c"
START_NS = 1_798_875_000 * 10**9


def recorded_body(request):
    data = (FOLDER / request["file"]).read_bytes()
    return gzip.decompress(data) if request["content_encoding"] else data


def post_recorded(api, request):
    headers = {"Content-Encoding": request["content_encoding"] or "identity"}
    return api.post(request["path"], (FOLDER / request["file"]).read_bytes(), request["content_type"], headers=headers)


def attributes(values):
    """Lists and objects become JSON text, as instrumentations write them."""
    kinds = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}
    plain = {key: json.dumps(value) if isinstance(value, dict | list) else value for key, value in values.items()}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in plain.items() if value is not None]


def span(number, parent, values, *, name="step", at=None, error=None, trace_id=TRACE_ID, **fields):
    """`at` is (start, end) in milliseconds. By default spans follow each other by number, inside the root."""
    start, end = at or ((number * 10, number * 10 + 5) if parent else (0, 100_000))
    return {
        "traceId": trace_id,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(START_NS + start * 10**6),
        "endTimeUnixNano": str(START_NS + end * 10**6),
        "attributes": attributes(values),
        "status": {} if error is None else {"code": 2, "message": error},
    } | fields


def agent_span(number=1, parent=None, question="Where is A1?", answer="It has shipped.", name="support", **options):
    values = {"openinference.span.kind": "AGENT", "input.value": question, "output.value": answer}
    return span(number, parent, values, name=name, **options)


def tool_span(number, parent=1, name="lookup", args=None, result="shipped", **options):
    values = {"openinference.span.kind": "TOOL", "tool.name": name, "input.value": args, "output.value": result}
    return span(number, parent, values, **options)


def chat_span(number, parent=1, messages=("Where is A1?",), reply="It has shipped.", tokens=(10, 2), **options):
    values = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.input.messages": list(messages) or None,
        "gen_ai.output.messages": reply and [reply],
        "gen_ai.usage.input_tokens": tokens[0],
        "gen_ai.usage.output_tokens": tokens[1],
    }
    return span(number, parent, values, **options)


def request_of(*spans, resource=None):
    """A span's `scope` field names its instrumentation."""
    scopes = [{"scope": {"name": sent.get("scope", "tests")}, "spans": [sent]} for sent in spans]
    return {"resourceSpans": [{"resource": {"attributes": attributes(resource or {})}, "scopeSpans": scopes}]}


def logs_request(*records):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"traceId": TRACE_ID} | sent for sent in records]}]}]}


def read(*spans, resource=None):
    """The record that the spans come to."""
    assembled = assemble(TRACE_ID, joined([wire.read_json(request_of(*spans, resource=resource)).traces[TRACE_ID]]))
    return assembled and assembled.trace
