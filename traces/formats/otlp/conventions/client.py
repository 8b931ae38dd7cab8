"""The spans made of a `decimalai` trace that joins a case. They are OpenInference's, and say which text may be cut."""

from collections.abc import Set

from traces.formats.otlp.reading import Reading
from traces.record import Span

RANK = 1
CAPTURE_HINT = ""
SCOPE = "decimal-web.client"
ARGS_CUT, RESULT_CUT = "decimal.args_cut", "decimal.result_cut"


def applies(keys: Set[str], scope: str) -> bool:
    return scope == SCOPE


def read(span: Span) -> Reading:
    return Reading(args_cut=ARGS_CUT in span.attributes, result_cut=RESULT_CUT in span.attributes)
