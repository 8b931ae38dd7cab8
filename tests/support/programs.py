"""Throwaway PostgreSQL, PgBouncer and Redis servers on loopback, from the binaries that are installed."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil


class MissingProgram(Exception):
    """A test that meets this is skipped, or fails under CI=true."""


def find_program(name):
    debian_postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = shutil.which(name, path=os.pathsep.join(map(str, [os.environ["PATH"], "/usr/sbin", *debian_postgres])))
    if path is None:
        raise MissingProgram(f"{name} is not installed.")
    return path


def free_port():
    """A port that the system gives to no other test for a minute, but that a server can bind by its number."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()  # The side that closes first keeps its port in TIME_WAIT.
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=60, every=0.05):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still {result!r} after {seconds} s.")
        time.sleep(every)
    return result


def make_certificate(folder, name):
    """Writes a self-signed cert.pem and its key.pem, for a name such as `IP:127.0.0.1`, and returns their paths."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    subject = ["-subj", "/CN=tests", "-addext", f"subjectAltName={name}", "-out", certificate]
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", key]
    subprocess.run([find_program("openssl"), "req", "-x509", *new_key, *subject], check=True, capture_output=True)
    return certificate, key


class Postgres:
    def __init__(self, durable=True):
        self.programs = Path(find_program("initdb")).parent
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self.folder = Path(tempfile.mkdtemp(prefix="decimal-postgres-"))
        self.options = f"-p {self.port} -h 127.0.0.1 -k '' -c max_connections=300 -c fsync={'on' if durable else 'off'}"
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "--options", self.options, "--log", self.folder / "log")

    def processes(self):
        server = psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))
        return [server, *server.children()]

    def kill(self):
        """Stop without a checkpoint, as in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def close(self):
        if is_listening(self.port):
            self.kill()
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self.programs / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


def new_database(cluster_url):
    """The URL of an empty database in that cluster."""
    import psycopg

    name = f"decimal_{secrets.token_hex(6)}"
    with psycopg.connect(cluster_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{cluster_url.rpartition('/')[0]}/{name}"


class Pooler:
    """PgBouncer before the database at `url`, which hands each transaction to the next of its sessions."""

    def __init__(self, url):
        port, target = free_port(), urlsplit(url)
        self.url = target._replace(netloc=f"{target.username}@127.0.0.1:{port}").geturl()
        self.folder = Path(tempfile.mkdtemp(prefix="decimal-pooler-"))
        self.folder.chmod(0o755)
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={target.hostname} port={target.port} user={target.username}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )
        command = [find_program("pgbouncer"), "--quiet", "pgbouncer.ini"]
        self.process = subprocess.Popen(command, cwd=self.folder, user="nobody" if os.geteuid() == 0 else None)
        wait_for(lambda: is_listening(port))

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=tempfile.gettempdir(), stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def close(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
