"""Causes faults under load, on loopback, and checks after each that nothing was lost and nothing was made twice.

python -m benchmarks.faults [--database postgres] [--kills N] [--seed N]
python -m benchmarks.faults --soak MINUTES
"""

import argparse
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx
import psutil
import redis

from tests.judge_server import JudgeServer, Status, answer
from tests.support.load import FREE_EVALUATORS, Load, add_evaluators
from tests.support.programs import wait_for
from tests.support.server import Server, is_running

EVALUATORS = (*FREE_EVALUATORS, "relevance")
OUTAGE_SECONDS = 3
PAGES = ("/evaluate", "/traces", "/traces?q=refund", "/agents/agent-0", "/api/v1/traces?limit=100")
READERS = 3
SAMPLE_SECONDS = 5
MOST_MEMORY_MB, MOST_LOG_MB = 600, 256


def kill_processes(server, load, chance, times):
    """Each time, either all of them at once, or one that the supervisor must bring back."""
    for _ in range(times):
        time.sleep(chance.uniform(0, 1))
        if chance.random() < 0.3:
            server.restart()
        else:
            with suppress(psutil.NoSuchProcess):
                chance.choice(server.processes()[1:]).kill()
        load.wait_for_more()


def flush_and_restart_redis(server, load):
    with redis.Redis.from_url(server.redis.url) as connection:
        connection.flushall()
    load.wait_for_more()
    server.redis.close()
    load.wait_for_more()  # Traces are taken without it.
    time.sleep(OUTAGE_SECONDS)
    server.redis.start()


def crash_postgres(server, load):
    server.postgres.kill()
    wait_for_refusals(load)
    assert httpx.get(f"{server.url}/readyz").status_code == 503
    time.sleep(OUTAGE_SECONDS)
    server.postgres.start()


def fill_disk(server, load):
    limit_file_size(server.processes(), 0)
    wait_for_refusals(load)
    time.sleep(OUTAGE_SECONDS)
    limit_file_size(server.processes(), "unlimited")


def fill_postgres_disk(server, load):
    """PostgreSQL stops when it cannot write its log, so it is started again once there is room."""
    processes = server.postgres.processes()
    limit_file_size(processes, 0, user=server.postgres.user)
    wait_for_refusals(load)
    wait_for(lambda: not is_running(processes[0]))
    server.postgres.start()


def limit_file_size(processes, size, user=None):
    """With a limit of nothing, every write to a file fails. It needs no privilege, and harms nobody else."""
    for process in processes:  # One may have ended since.
        subprocess.run(["prlimit", f"--pid={process.pid}", f"--fsize={size}:"], user=user, capture_output=True)


def take_judge_down(judge):
    judge.default, earlier = Status(503), len(judge.requests)
    wait_for(lambda: len(judge.requests) > earlier)
    time.sleep(OUTAGE_SECONDS)
    judge.default = answer()


def wait_for_refusals(load):
    earlier = load.replies[503]
    wait_for(lambda: load.replies[503] > earlier)


def cause_faults(database, kills, seed):
    with JudgeServer() as judge, Server(database, **judge.environment()) as server:
        add_evaluators(server, EVALUATORS)
        load = Load(server, seed=seed, pause=0.25)
        faults = {f"kill -9, {kills} times": partial(kill_processes, server, load, random.Random(seed), kills)}
        if database == "postgres":
            faults["Redis flushed and restarted"] = partial(flush_and_restart_redis, server, load)
            faults["PostgreSQL crashed and restarted"] = partial(crash_postgres, server, load)
            faults["the disk full"] = partial(fill_postgres_disk, server, load)
        else:
            faults["the disk full"] = partial(fill_disk, server, load)
        faults["the judge down"] = partial(take_judge_down, judge)
        for name, fault in faults.items():
            try:
                with load:
                    load.wait_for_more()
                    fault()
                    load.wait_for_more()
                load.check(EVALUATORS)
            except BaseException:
                print(server.log()[-8000:])
                raise
            print(f"{database}, {name}: all {len(load.acknowledged):,} traces are there and scored once.", flush=True)


def soak(database, minutes, seed):
    with Server(database) as server, ThreadPoolExecutor(READERS) as threads:
        add_evaluators(server)
        browser, log = server.browser, server.data_dir / "decimal.sqlite3-wal"
        samples = []
        with Load(server, seed=seed, senders=4, pause=0.02) as load:
            load.wait_for_more(100)
            end = time.monotonic() + minutes * 60
            readers = [threads.submit(read_until, browser, end) for _ in range(READERS)]
            while time.monotonic() < end:
                time.sleep(SAMPLE_SECONDS)
                samples.append((server.memory_mb(), log.stat().st_size / 1e6 if log.exists() else 0))
        print(f"{len(load.acknowledged):,} traces taken and {sum(reader.result() for reader in readers):,} pages read.")
        for half, part in (("first", samples[: len(samples) // 2 + 1]), ("second", samples[len(samples) // 2 :])):
            memory_mb, log_mb = map(max, zip(*part, strict=True))
            print(f"Peaks in the {half} half: memory {memory_mb:.0f} MB, write-ahead log {log_mb:.0f} MB.")
            assert memory_mb < MOST_MEMORY_MB and log_mb < MOST_LOG_MB
        load.check()


def read_until(browser, end):
    pages = 0
    while time.monotonic() < end:
        browser.get(PAGES[pages % len(PAGES)]).raise_for_status()
        pages += 1
    return pages


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--soak", type=float, metavar="MINUTES", help="steady ingest with readers, and no faults")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.soak:
        soak(options.database, options.soak, options.seed)
    else:
        cause_faults(options.database, options.kills, options.seed)
