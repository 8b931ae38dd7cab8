"""Which of a trace's spans ran inside which."""

from collections import defaultdict
from collections.abc import Iterable

from traces.record import Span


def spans_below(spans: list[Span], outer_ids: Iterable[str]) -> set[str]:
    """The ids of their children, and so on down. A sender's spans may form a circle."""
    children = defaultdict(list)
    for span in spans:
        children[span.parent_id].append(span.id)
    below = [child for span_id in outer_ids for child in children.pop(span_id, ())]
    for span_id in below:
        below += children.pop(span_id, ())
    return set(below)
