"""A real `decimal-web serve`, for tests and benchmarks.

with Server("postgres", DECIMAL_TRACE_QUIET_SECONDS=1) as server:
    server.client.post("traces", json=trace)
"""

import copy
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil

from tests.support.programs import Postgres, Redis, free_port, is_listening, new_database, wait_for

ROOT = Path(__file__).resolve().parents[2]


def plain_environment():
    """This process's environment, without what would configure a server or a client."""
    theirs = ("DECIMAL", "DJANGO_", "OTEL_", "OPENAI_", "ANTHROPIC_", "LANGSMITH_", "LANGCHAIN_", "PYTHONDONTWRITE")
    return {name: value for name, value in os.environ.items() if not name.startswith(theirs)}


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Server:
    """`database` is "sqlite" or "postgres" (in `cluster_url`, else in a cluster of its own). `env` is added settings.
    `program` is an installed `decimal-web`, to run in place of this checkout.

    `key`, `client`, `browser`, `cookies`, `email`, `workspace_id` and `workspace_slug` belong to an admin of the
    default workspace, who is made when one of them is first used.
    """

    def __init__(self, database="sqlite", cluster_url=None, program=None, **env):
        self.program = [program] if program else [sys.executable, str(ROOT / "manage.py")]
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="decimal-server-"))
        self.process = None
        self._cleanup = ExitStack()
        self._cleanup.callback(shutil.rmtree, self.folder)
        self.env = plain_environment() | {"DECIMAL_DATA_DIR": str(self.folder / "data"), "DECIMAL_LOG_ERROR_TEXT": "1"}
        if database == "postgres":
            self.postgres = None if cluster_url else self._cleanup.enter_context(closing(Postgres()))
            self.redis = self._cleanup.enter_context(closing(Redis()))
            self.env["DECIMAL_DATABASE_URL"] = new_database(cluster_url or self.postgres.url)
            self.env["DECIMAL_REDIS_URL"] = self.redis.url
        self.env |= {name: str(value) for name, value in env.items()}
        self.data_dir = Path(self.env["DECIMAL_DATA_DIR"])

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error):
        self.close()

    def start(self):
        self.process = self.spawn("serve", "--port", self.port)
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None, seconds=180, every=0.02)
        assert self.process.poll() is None, self.log()
        httpx.get(f"{self.url}/healthz", timeout=60).raise_for_status()

    def stop(self):
        """As Ctrl+C does."""
        self.process.terminate()
        self.process.wait()

    def kill(self):
        """`kill -9` of every process."""
        _kill_tree(self.process)
        wait_for(lambda: not is_listening(self.port))

    def restart(self):
        self.kill()
        self.start()

    def close(self):
        self._cleanup.close()

    def processes(self):
        """The supervisor and all below it, from psutil."""
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *supervisor.children(recursive=True)]

    def memory_mb(self):
        """The proportional set size of all its processes."""
        return self._sum(lambda process: process.memory_full_info().pss) / 1e6

    def cpu_seconds(self):
        """With that of the processes that have ended."""
        return self._sum(lambda process: sum(process.cpu_times()[:4]))

    def _sum(self, measure):
        total = 0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):  # A writer may just have made way for a new one.
                total += measure(process)
        return total

    def log(self):
        return (self.folder / "log").read_text()

    def spawn(self, *arguments):
        """Start a command that keeps running, such as another `worker`. It writes to the log, and ends with `close`."""
        with (self.folder / "log").open("a") as log:
            command = [*self.program, *map(str, arguments)]
            process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        self._cleanup.callback(_kill_tree, process)
        return process

    def cli(self, *arguments, check=True, cwd=None, **env):
        """Run a `decimal-web` command with the server's settings, and return its CompletedProcess."""
        return _run([*self.program, *map(str, arguments)], self.env | env, cwd or self.folder, check)

    def client_env(self):
        """All that the `decimalai` client is given."""
        return {"DECIMAL_BASE_URL": self.url, "DECIMAL_APP_URL": self.url, "DECIMAL_API_KEY": self.key}

    def run_script(self, script, *arguments, check=True, **env):
        """Run Python source, or a Path, as a user of the client would. Returns its CompletedProcess."""
        if not isinstance(script, Path):
            source, script = script, Path(tempfile.mkdtemp(dir=self.folder)) / "agent.py"
            script.write_text(source)
        env = plain_environment() | {"HOME": str(self.folder)} | self.client_env() | env
        return _run([sys.executable, script, *arguments], env, self.folder, check)

    def call(self, function, *arguments):
        """Call a function, named by its dotted path, on the server's database. What goes in and out is JSON."""
        print(json.dumps([function, arguments]), file=self._inside.stdin, flush=True)
        reply = self._inside.stdout.readline()
        if not reply:
            del self._inside
            raise RuntimeError(f"{function} failed; its traceback is on stderr.")
        return json.loads(reply)

    def in_new_workspace(self):
        """The same server, as the admin of an empty workspace sees it."""
        admin = self.call("tests.support.inside.admit", True)
        view = copy.copy(self)
        view._admin = admin
        vars(view).pop("client", None)
        vars(view).pop("browser", None)
        return view

    def __getattr__(self, name):
        if name in ("key", "cookies", "email", "workspace_id", "workspace_slug"):
            return self._admin[name]
        raise AttributeError(name)

    @cached_property
    def client(self):
        """An httpx client with the key. Its paths are below /api/v1; give a whole URL for any other."""
        return self._http(base_url=f"{self.url}/api/v1", headers={"Authorization": f"Bearer {self.key}"})

    @cached_property
    def browser(self):
        """An httpx client for pages, signed in."""
        return self._http(base_url=self.url, cookies=self.cookies)

    def _http(self, **options):
        return self._cleanup.enter_context(httpx.Client(timeout=120, verify=False, **options))

    @cached_property
    def _admin(self):
        return self.call("tests.support.inside.admit", False)

    @cached_property
    def _inside(self):
        env = self.env | {"DJANGO_SETTINGS_MODULE": "decimal_web.settings"}
        command = [sys.executable, "-m", "tests.support.inside"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return self._cleanup.enter_context(subprocess.Popen(command, env=env, cwd=ROOT, **pipes))


def _run(command, env, cwd, check):
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
    assert not (check and done.returncode), f"Status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def _kill_tree(process):
    if process.poll() is None:
        below = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for child in below:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.wait()
        wait_for(lambda: not any(map(is_running, below)))
