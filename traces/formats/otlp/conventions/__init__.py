"""One file for each convention, found by itself.

A file has `applies(keys, scope)`, which says from a span's attribute names and its instrumentation whether the span
follows it; `read(span)`; a `CAPTURE_HINT` that says how to turn text capture on; and a `RANK`.
One span may follow several conventions: the lowest rank reads it first, and the others fill the gaps.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from traces.formats.attributes import remembered
from traces.formats.otlp.reading import Reading, fill_gaps, merge_calls
from traces.record import Span

_CONVENTIONS = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
_CONVENTIONS.sort(key=lambda convention: convention.RANK)


def read_span(span: Span) -> Reading:
    merged: Reading | None = None
    # Logfire announces a span that has begun with a copy of it.
    if span.attributes.get("logfire.span_type") == "pending_span":
        return Reading()
    for convention in _followed_by((span.scope, *span.attributes)):
        reading = convention.read(span)
        if reading.kind and not reading.capture_hint:
            reading.capture_hint = convention.CAPTURE_HINT
        if merged and merged.call and reading.call:
            merge_calls(merged.call, reading.call)
        merged = fill_gaps(merged, reading) if merged else reading
    return merged or Reading()


@remembered
def _followed_by(names: tuple[str, ...]) -> list[ModuleType]:
    scope, keys = names[0], frozenset(names[1:])
    return [convention for convention in _CONVENTIONS if convention.applies(keys, scope)]
