import sqlite3
from contextlib import closing

from evals.operations.tasks import LEAST_ROWS_ANALYZED, LONGEST_LOG_BYTES
from tests.support.server import Server

ADD_SESSIONS = """
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
INSERT INTO django_session SELECT i, zeroblob(?), '2100-01-01' FROM n
"""


def test_a_long_log_is_cut_and_only_large_tables_get_statistics():
    with closing(Server("sqlite")) as install:
        install.cli("setup")
        log = install.data_dir / "decimal.sqlite3-wal"
        with closing(sqlite3.connect(install.data_dir / "decimal.sqlite3", isolation_level=None)) as database:
            database.execute("PRAGMA synchronous=OFF")
            database.execute(ADD_SESSIONS, [LEAST_ROWS_ANALYZED, LONGEST_LOG_BYTES // LEAST_ROWS_ANALYZED])
            assert log.stat().st_size > LONGEST_LOG_BYTES

            install.call("tests.support.inside.run_step", "evals.operations.tasks.shorten_log")
            assert log.stat().st_size == 0

            install.call("tests.support.inside.run_step", "evals.operations.tasks.refresh_statistics")
            measured = database.execute("SELECT DISTINCT tbl FROM sqlite_stat1 WHERE tbl != 'traces_trace'")
            assert measured.fetchall() == [("django_session",)]
