import time

import psycopg
import pytest

from decimal_web.postgres.base import TRUSTED_SECONDS
from tests.traces_for_tests import sent_trace


def test_connections_that_were_cut_while_idle_are_made_anew_unseen(start_server):
    server = start_server()
    if not (url := server.env.get("DECIMAL_DATABASE_URL")):
        pytest.skip("It runs under --database=postgres.")
    server.client.post("traces", json=sent_trace()).raise_for_status()
    with psycopg.connect(url) as connection:
        others = "pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
        connection.execute(f"SELECT pg_terminate_backend(pid, 60000) FROM {others}")
    time.sleep(TRUSTED_SECONDS)
    assert server.client.post("traces", json=sent_trace()).status_code == 200
    assert server.client.get("traces/stats").json()["total_traces"] == 2
