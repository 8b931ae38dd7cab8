"""The spans that `decimal-web run` puts around a case. They are OpenInference's, and hold the very text."""

from collections.abc import Set

from traces.formats.otlp.reading import Reading
from traces.record import Span

RANK = 0
CAPTURE_HINT = ""
SCOPE = "decimal-web.run"


def applies(keys: Set[str], scope: str) -> bool:
    return scope == SCOPE


def read(span: Span) -> Reading:
    return Reading(is_exact=True)
