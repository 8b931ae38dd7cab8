from django.db import connection

from decimal_web.accounts.models import Workspace
from decimal_web.storage import on_postgres
from evals.ingest.store import store_traces
from tests.support.effort import rows_read
from traces.record import Trace
from traces.rows import row_ids


def test_ids_are_found_without_reading_a_workspace_that_is_new_to_the_planner(workspace):
    uids = [f"{number:032x}" for number in range(1, 700)]
    other = Workspace.objects.create(name="Other", slug="other")
    store_traces(other.id, [Trace(uid) for uid in uids[:100]])
    if on_postgres():  # SQLite would keep these statistics for later tests.
        connection.cursor().execute("ANALYZE traces_trace")
    stored = store_traces(workspace.id, [Trace(uid) for uid in uids[1:-1]])
    asked = [uids[0], *uids[1:20] * 2, uids[-1], "0" * 32]

    assert row_ids(workspace.id, asked) == {uid: stored[uid].row_id for uid in uids[1:20]}
    if on_postgres():
        assert rows_read(lambda: row_ids(workspace.id, asked)) <= len(asked)
