"""The commands of docker-compose.yml, as plain processes on a real PostgreSQL and Redis."""

import secrets
from contextlib import closing

import httpx
import pytest
import yaml

from tests.support.load import Load, add_evaluators
from tests.support.programs import free_port, is_listening, wait_for
from tests.support.server import ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_several_web_servers_and_workers_share_the_load(new_server, pytestconfig):
    if pytestconfig.getoption("database") != "postgres":
        pytest.skip("The production stack runs under --database=postgres.")
    with closing(new_server(DECIMAL_SECRET_KEY=secrets.token_hex(32))) as stack:
        assert SERVICES["web"]["environment"].keys() <= stack.env.keys()
        assert "DECIMAL_SECRET_KEY" in stack.cli("web", check=False, DECIMAL_SECRET_KEY="").stderr
        _, _, *worker_check = SERVICES["worker"]["healthcheck"]["test"]
        stack.cli(*SERVICES["setup"]["command"])
        assert stack.cli(*worker_check, check=False).returncode == 1

        ports = [stack.port, free_port()]
        for port in ports:
            stack.spawn(*SERVICES["web"]["command"], "--host", "127.0.0.1", "--port", port)
        for _ in range(SERVICES["worker"]["deploy"]["replicas"]):
            stack.spawn(*SERVICES["worker"]["command"])
        wait_for(lambda: all(map(is_listening, ports)))
        urls = [f"http://127.0.0.1:{port}" for port in ports]
        assert [httpx.get(f"{url}/readyz").status_code for url in urls] == [200, 200]

        add_evaluators(stack)
        with Load(stack, urls, senders=6, pause=0) as load:
            load.wait_for_more(300)
        load.check()
        assert set(load.replies) == {200}
        stack.cli(*worker_check)
        assert "ERROR" not in stack.log()
