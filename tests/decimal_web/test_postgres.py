import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from django.db import connection

from decimal_web import storage
from decimal_web.postgres import base
from decimal_web.prepare import MIGRATION_LOCK
from tests.support.effort import rows_read
from tests.support.programs import Pooler, new_database
from tests.traces_for_tests import sent_trace


@pytest.fixture(autouse=True)
def only_on_postgres():
    if not storage.on_postgres():
        pytest.skip("It runs under --database=postgres.")


def test_connections_that_were_cut_while_idle_are_made_anew_unseen(start_server):
    server = start_server()
    server.client.post("traces", json=sent_trace()).raise_for_status()
    with psycopg.connect(server.env["DECIMAL_DATABASE_URL"]) as direct:
        others = "pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
        direct.execute(f"SELECT pg_terminate_backend(pid, 60000) FROM {others}")
    time.sleep(base.TRUSTED_SECONDS)
    assert server.client.post("traces", json=sent_trace()).status_code == 200
    assert server.client.get("traces/stats").json()["total_traces"] == 2


def test_it_works_behind_a_pooler_that_shares_out_sessions_by_transaction(start_server):
    url = new_database(os.environ["DECIMAL_DATABASE_URL"])
    with closing(Pooler(url)) as pooler, ThreadPoolExecutor(4) as senders, psycopg.connect(url) as direct:
        server = start_server(DECIMAL_DATABASE_URL=pooler.url)
        assert direct.execute("SELECT pg_try_advisory_lock(%s)", [MIGRATION_LOCK]).fetchone() == (True,)
        client = server.client
        replies = senders.map(lambda _: client.post("traces", json=sent_trace()), range(40))
        assert {reply.status_code for reply in replies} == {200}
        assert client.get("traces/stats").json()["total_traces"] == 40
        assert server.browser.get("/evaluate").status_code == 200
        server.cli("verify")
        server.cli("backup", "backup.zip")


def test_a_plan_for_a_small_table_is_not_kept_once_it_is_large(db, monkeypatch):
    def find():
        assert storage.fetch("SELECT id FROM growing WHERE id = %s", [1]) == [(1,)]

    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE growing (id int PRIMARY KEY); INSERT INTO growing VALUES (1); ANALYZE growing")
        for _ in range(10):
            find()
        cursor.execute("INSERT INTO growing SELECT generate_series(2, 10000)")
    monkeypatch.setattr(base, "PLAN_SECONDS", 0)
    assert rows_read(find) == 1


def test_a_connection_prepares_only_so_many_statements(db):
    numbers = range(base.MOST_PREPARED + 5)
    assert [storage.fetch(f"SELECT {n} + %s", [1]) for n in numbers] == [[(n + 1,)] for n in numbers]
    assert storage.fetch("SELECT count(*) FROM pg_prepared_statements WHERE %s", [True]) == [(base.MOST_PREPARED,)]
