"""The spans that `decimal-web run` puts around a case. They are OpenInference's, and hold the very text."""

from traces.formats.otlp.reading import Reading
from traces.record import Span

RANK = 0
CAPTURE_HINT = ""
SCOPE = "decimal-web.run"


def read(span: Span) -> Reading | None:
    return Reading(is_exact=True) if span.scope == SCOPE else None
