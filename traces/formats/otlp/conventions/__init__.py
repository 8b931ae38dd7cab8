"""One file for each convention, found by itself.

A file has `read(span) -> Reading | None`, a `CAPTURE_HINT` that says how to turn text capture on, and a `RANK`.
One span may follow several conventions: the lowest rank reads it first, and the others fill the gaps.
"""

import pkgutil
from importlib import import_module

from traces.formats.otlp.reading import Reading, fill_gaps, merge_calls
from traces.record import Span

_MODULES = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
_READERS = [(module.read, module.CAPTURE_HINT) for module in sorted(_MODULES, key=lambda module: module.RANK)]


def read_span(span: Span) -> Reading:
    merged: Reading | None = None
    # Logfire announces a span that has begun with a copy of it.
    if span.attributes.get("logfire.span_type") == "pending_span":
        return Reading()
    for read, capture_hint in _READERS:
        if (reading := read(span)) is None:
            continue
        if reading.kind and not reading.capture_hint:
            reading.capture_hint = capture_hint
        if merged and merged.call and reading.call:
            merge_calls(merged.call, reading.call)
        merged = fill_gaps(merged, reading) if merged else reading
    return merged or Reading()
