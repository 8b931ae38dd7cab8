"""Tells SQLite's planner what a large table of traces is like, until the worker has measured this one.

Left to itself it takes a workspace for ten rows, and so reads them all to find one conversation.
"""

from typing import Any

from django.db import migrations

# The rows in each index, and then how many share a value of its first column, of its first two, and so on.
TYPICAL = {
    "sqlite_autoindex_traces_trace_1": "1000000 1000000 1",
    "trace_by_time": "1000000 1000000 1 1",
    "trace_by_agent": "1000000 20000 1 1",
    "trace_unusual": "100000 2000 1 1",
    "trace_failures": "100000 100000 1 1",
    "trace_review": "100000 100000 1 1",
    "trace_disputed": "20000 20000 1 1",
    "trace_by_session": "1000000 1000000 5 1 1",
    "trace_by_parent": "100000 100000 5 1 1",
    "trace_by_manifest": "1000000 1000000 5000 1 1",
}


def seed_statistics(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "sqlite":
        editor.execute("ANALYZE sqlite_schema")  # It makes the table of statistics.
        for index, rows in TYPICAL.items():
            editor.execute("INSERT INTO sqlite_stat1 VALUES ('traces_trace', %s, %s)", [index, rows])
        editor.execute("ANALYZE sqlite_schema")  # It reads them.


class Migration(migrations.Migration):
    dependencies = [("traces", "0002_search")]
    operations = [migrations.RunPython(seed_statistics, migrations.RunPython.noop, hints={"new_database": True})]
