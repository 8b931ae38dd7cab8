"""Takes what the `decimalai` client traced of a case into that case's trace, so that the case counts once."""

from collections import defaultdict
from collections.abc import Sequence

from decimal_web import storage
from evals.ingest.store import Stored
from evals.otlp.assembly import receive
from evals.runs.attempts import reserved_among
from evals.runs.client_spans import spans_of_client_trace
from traces.formats.otlp.pieces import Pieces
from traces.formats.values import case_trace_id
from traces.models import JoinedTrace
from traces.record import Trace
from traces.rows import row_ids


def join_cases(workspace_id: int, traces: Sequence[Trace]) -> dict[str, Stored]:
    """Returns those that joined. One that names no case, or that its case has no room for, is left to be stored."""
    named = [(trace, uid) for trace in traces if (uid := _case_named_by(trace))]
    reserved = reserved_among(workspace_id, {uid for _, uid in named})
    case_of, arrivals = {}, defaultdict[str, Pieces](Pieces)
    for trace, uid in named:
        if uid in reserved:
            case_of[trace.id] = uid
            arrivals[uid].spans += spans_of_client_trace(trace, uid)
    if not case_of:
        return {}
    with storage.workspace_turn(workspace_id):
        refused = receive(workspace_id, arrivals).refused
        rows = row_ids(workspace_id, arrivals.keys() - refused.keys())
        joined = {own: rows[uid] for own, uid in case_of.items() if uid in rows}
        known = {own for (own,) in storage.select_in(JoinedTrace, ["uid"], workspace_id, "uid", joined)}
        fresh = [(workspace_id, own, row_id) for own, row_id in joined.items() if own not in known]
        storage.insert(JoinedTrace, ("workspace_id", "uid", "trace_id"), fresh)
    return {own: Stored(row_id, own not in known) for own, row_id in joined.items()}


def _case_named_by(trace: Trace) -> str:
    return case_trace_id(trace.session_id) or case_trace_id(trace.sent.get("parent_trace_id"))
