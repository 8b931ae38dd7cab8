"""pytest's options. This is a plugin because `--database` must act before Django reads its settings."""

import os

import pytest

from tests.support.programs import MissingProgram, Postgres


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgres"], default="sqlite", help="postgres brings Redis too")
    parser.addoption("--program", help="the path of an installed decimal-web, for the tests that run a real server")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    if "PYTEST_XDIST_WORKER" in os.environ:  # It inherits what follows.
        return
    for name in [name for name in os.environ if name.startswith("DECIMAL_")]:
        del os.environ[name]
    if early_config.known_args_namespace.database == "postgres":
        try:
            postgres = Postgres(durable=False)
        except MissingProgram as missing:
            print(f"The tests on PostgreSQL cannot run: {missing}")
            raise SystemExit(int(_on_ci())) from None
        early_config.add_cleanup(postgres.close)
        os.environ["DECIMAL_DATABASE_URL"] = postgres.url


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    try:
        return (yield)
    except MissingProgram as missing:
        (pytest.fail if _on_ci() else pytest.skip)(str(missing))


pytest_runtest_call = pytest_runtest_setup


def _on_ci():
    return os.environ.get("CI") == "true"
