import re
import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import get_commands, load_command_class

from decimal_web.cli import OUR_PACKAGES
from decimal_web.environment import Count, Origin, RedisUrl, Secret, setting, url
from tests.support.programs import free_port
from tests.support.server import ROOT, plain_environment

COMMANDS = {name: app for name, app in get_commands().items() if app.startswith(OUR_PACKAGES)}


@pytest.fixture
def run(tmp_path):
    def run(*arguments, **env):
        env = plain_environment() | {"DECIMAL_DATA_DIR": str(tmp_path / "data")} | env
        return subprocess.run([sys.executable, ROOT / "manage.py", *arguments], env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_none_of_djangos_options(name):
    text = load_command_class(COMMANDS[name], name).create_parser("", name).format_help()
    assert f"decimal-web {name.replace('_', '-')}" in text.partition("example:")[2]
    assert "--pythonpath" not in text


def test_help_lists_our_commands_and_creates_nothing(run, tmp_path):
    listed = [line.split()[0] for line in run("--help").stdout.partition("commands:\n")[2].splitlines()]
    assert listed == sorted(name.replace("_", "-") for name in COMMANDS)
    assert list(tmp_path.iterdir()) == []


def test_a_command_works_before_the_first_serve(run):
    done = run("keys", "create", "--role", "ingest")
    assert (done.stdout[:7], done.stdout.count("\n"), done.stderr) == ("dai_sk_", 1, "")


def test_a_database_that_is_away_gives_no_traceback_and_no_password(run):
    done = run("login-link", DECIMAL_DATABASE_URL=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/decimal")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: The database cannot be used")
    assert "hunter2" not in done.stderr


def test_a_damaged_database_gives_no_traceback(run, tmp_path):
    (tmp_path / "decimal.sqlite3").write_text("Not a database. " * 100)
    done = run("setup", DECIMAL_DATA_DIR=str(tmp_path))
    assert done.stderr == "Error: The database cannot be used: file is not a database\n"


def test_djangos_own_commands_work_before_the_first_serve(run):
    assert "[ ] 0001_initial" in run("showmigrations", "jobs", "--skip-checks").stdout


def test_a_url_that_cannot_be_parsed_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("DECIMAL_SOMETHING", "redis://me:hunter2/@127.0.0.1/0")
    with pytest.raises(ImproperlyConfigured, match="DECIMAL_SOMETHING is not valid") as raised:
        url("SOMETHING", RedisUrl)
    assert "hunter2" not in str(raised.value)


def test_a_bad_setting_stops_the_command(run):
    done = run("serve", DECIMAL_TIME_ZONE="Mars/Olympus")
    assert (done.returncode, done.stderr) == (1, "Error: DECIMAL_TIME_ZONE is not a time zone such as Europe/Paris.\n")


@pytest.mark.parametrize(
    ("text", "kind"), [("0", Count), ("many", Count), ("example.com", Origin), ("https://a/b", Origin), ("x", Secret)]
)
def test_a_bad_setting_is_named(monkeypatch, text, kind):
    monkeypatch.setenv("DECIMAL_SOMETHING", text)
    with pytest.raises(ImproperlyConfigured, match="DECIMAL_SOMETHING is not valid"):
        setting("SOMETHING", None, kind)


def test_every_setting_is_documented():
    names = re.findall(r'(?:setting|time_zone|url)\("(\w+)"', (ROOT / "decimal_web/settings.py").read_text())
    page = (ROOT / "docs/settings.md").read_text()
    assert names
    assert [name for name in names if f"`DECIMAL_{name}`" not in page] == []
