"""What the benchmarks share: sending load, and summing up times."""

import http.client
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import psycopg

LARGE_BODY = 100_000


def p95(values):
    return sorted(values)[math.ceil(len(values) * 0.95) - 1]


def milliseconds(action):
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def machine_pace():
    """A shared machine's speed changes by the minute. This fixed piece of work shows how it stands."""
    times = [milliseconds(lambda: {number % 5000: str(number) for number in range(100_000)}) for _ in range(5)]
    return f"a fixed loop took {median(times):.0f} ms"


def send_all(server, path, content_type, bodies, clients):
    """POST each body, from `clients` threads. Returns the time of each reply, in ms.

    A batch gets a connection of its own, as the peers' batches do. Single traces reuse one, as the client's do.
    """
    headers = {"Authorization": f"Bearer {server.key}", "Content-Type": content_type}
    bodies, turn = iter(bodies), threading.Lock()

    def next_body():
        with turn:
            return next(bodies, None)

    def client(_):
        connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)
        times = [milliseconds(lambda body=body: post(connection, body)) for body in iter(next_body, None)]
        connection.close()
        return times

    def post(connection, body):
        for _ in range(30):
            connection.request("POST", path, body, headers)
            reply = connection.getresponse()
            text = reply.read()
            if len(body) > LARGE_BODY:
                connection.close()
            if reply.status != 503:
                break
            time.sleep(int(reply.headers["Retry-After"]))
        assert reply.status == 200, text

    with ThreadPoolExecutor(clients) as pool:
        return [reply for times in pool.map(client, range(clients)) for reply in times]


def size_on_disk(server):
    """In bytes, of a stopped server's database, with its indexes and without its write-ahead log."""
    if url := server.env.get("DECIMAL_DATABASE_URL"):
        with psycopg.connect(url) as connection:
            return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]
    server.cli("verify")  # The last connection to close moves the log into the database.
    return (server.data_dir / "decimal.sqlite3").stat().st_size
