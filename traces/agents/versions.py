"""Names the version of its agent that a trace ran on."""

from collections.abc import Sequence

from traces import record
from traces.models import Trace


def set_versions(workspace_id: int, arrivals: Sequence[tuple[Trace, record.Trace]]) -> None:
    """Set each row's `version`. Ingest calls this in the workspace's turn, once the rows have their agents."""
    for row, trace in arrivals:
        row.version = trace.service_version if trace.prompt_version is None else f"prompt v{trace.prompt_version}"
