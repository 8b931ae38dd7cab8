"""What has come of one trace so far."""

from typing import Any

import msgspec

from traces.record import Part, Span, SpanEvent, encoded

REMOTE_PARENT = "decimal.remote_parent"  # Marks a span whose parent is in another service.
OWN_SPAN = "decimal.span_id"  # Marks a log record that is kept on the first span because its own has not come.
LINK = "link"  # The name of the event that stands for a span's link to another.


class Log(Part):
    """A log record or a score. It becomes an event of its span."""

    span_id: str
    event: SpanEvent


class Pieces(Part):
    spans: list[Span] = []
    logs: list[Log] = []

    @property
    def size(self) -> int:
        """In bytes, without the resource, which is sent once for many spans."""
        return len(encoded([self.logs, [(s.name, s.error, s.attributes, s.events) for s in self.spans]]))


def joined(parts: list[Pieces]) -> Pieces:
    """Each span once, in the order of their starts, with its log records among its events. The parts stay as they are.

    The result does not depend on the order of the parts, nor on how often one is repeated.
    """
    spans: dict[str, Span] = {}
    logs = []
    for part in parts:
        logs += part.logs
        for span in part.spans:
            known = spans.setdefault(span.id, span)
            if known is not span and (span.end_us or 0) > (known.end_us or 0):
                spans[span.id] = span
                logs += [Log(span.id, event) for event in known.events]

    added: dict[str, list[SpanEvent]] = {}
    for log in logs:
        added.setdefault(log.span_id, []).append(log.event)
    strays = []
    for span_id in sorted(added):
        if owner := spans.get(span_id):
            spans[span_id] = msgspec.structs.replace(owner, events=_each_once(owner.events + added[span_id]))
        else:
            strays += [Log(span_id, event) for event in _each_once(added[span_id])]
    return Pieces(sorted(spans.values(), key=_start_order), strays)


def spans_with_strays(pieces: Pieces) -> list[Span]:
    """The spans for a record, which has no other place for the log records whose spans are missing."""
    if not pieces.logs:
        return pieces.spans
    first, *rest = pieces.spans
    strays = [_with(log.event, log.event.attributes | {OWN_SPAN: log.span_id}) for log in pieces.logs]
    return [msgspec.structs.replace(first, events=first.events + strays), *rest]


def pieces_of(spans: list[Span]) -> Pieces:
    """Undoes `spans_with_strays`."""
    first, *rest = spans
    own, strays = [], []
    for event in first.events:
        attributes = dict(event.attributes)
        if isinstance(span_id := attributes.pop(OWN_SPAN, None), str):
            strays.append(Log(span_id, _with(event, attributes)))
        else:
            own.append(event)
    return Pieces([msgspec.structs.replace(first, events=own), *rest], strays)


def _with(event: SpanEvent, attributes: dict[str, Any]) -> SpanEvent:
    return msgspec.structs.replace(event, attributes=attributes)


def _start_order(span: Span) -> tuple[int, int, bool, str]:
    return span.start_us or 0, -(span.end_us or 0), bool(span.parent_id), span.id


def _each_once(events: list[SpanEvent]) -> list[SpanEvent]:
    return sorted({msgspec.json.encode(event): event for event in events}.values(), key=lambda e: e.time_us or 0)
