import fcntl
import signal
import stat
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor

import httpx
import psutil
import pytest

from decimal_web.capacity import WRITES
from tests.support.load import Load, add_evaluators
from tests.support.programs import is_listening, wait_for
from tests.support.server import is_running
from tests.traces_for_tests import sent_trace

PROCESSES = 8  # The supervisor, granian and its two, three writers, and the worker.


def test_first_start_and_ctrl_c(start_server):
    server = start_server()
    assert f"Decimal Web is at {server.url}" in server.log()
    assert stat.S_IMODE((server.data_dir / "secret_key").stat().st_mode) == 0o600
    processes = server.processes()

    server.process.send_signal(signal.SIGINT)

    assert server.process.wait() == 0
    wait_for(lambda: not any(map(is_running, processes)))
    assert "Traceback" not in server.log()


def test_restarts_what_dies_and_nothing_outlives_the_supervisor(start_server):
    server = start_server()
    supervisor = psutil.Process(server.process.pid)
    wait_for(lambda: len(server.processes()) == PROCESSES)
    children = supervisor.children()
    for child in children:
        child.kill()
    wait_for(lambda: len(server.processes()) == PROCESSES and not set(children) & set(server.processes()))
    wait_for(lambda: is_listening(server.port))
    assert httpx.get(f"{server.url}/readyz").status_code == 200
    assert "The worker stopped" in server.log()

    processes = server.processes()
    supervisor.kill()
    wait_for(lambda: not any(map(is_running, processes)))


def test_a_taken_port_is_named(server):
    done = server.cli("serve", "--port", server.port, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: Port {server.port} is already in use.")


def test_kill_9_under_load_loses_no_trace_and_no_score(start_server):
    server = start_server()
    add_evaluators(server)
    with Load(server) as load:
        load.wait_for_more(60)
        server.restart()
        load.wait_for_more()
    load.check()


def test_a_locked_database_sheds_writes_and_still_answers_reads(start_server, pytestconfig):
    if pytestconfig.getoption("database") != "sqlite":
        pytest.skip("It holds SQLite's lock file.")
    server = start_server(DECIMAL_WEB_PROCESSES=1)
    client = server.client
    with ThreadPoolExecutor(60) as senders, (server.data_dir / "decimal.sqlite3-lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sent = [senders.submit(client.post, "traces", json=sent_trace(final_output="a" * 300_000)) for _ in range(60)]
        wait_for(lambda: sum(request.done() for request in sent) == 60 - WRITES.size)
        assert client.get("traces").status_code == 200
    replies = Counter((reply.status_code, reply.headers.get("Retry-After")) for reply in map(Future.result, sent))
    assert replies == {(200, None): WRITES.size, (503, "2"): 60 - WRITES.size}
    assert client.get("traces/stats").json()["total_traces"] == WRITES.size
