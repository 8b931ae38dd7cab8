import signal
import stat

import httpx
import psutil

from tests.support.programs import is_listening, wait_for
from tests.support.server import is_running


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
    wait_for(lambda: len(server.processes()) == 5)
    children = supervisor.children()
    for child in children:
        child.kill()
    wait_for(lambda: len(server.processes()) == 5 and not set(children) & set(server.processes()))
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
