import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError

from decimal_web.capacity import Busy
from decimal_web.errors import Invalid
from decimal_web.processes import writers
from decimal_web.processes.supervisor import ASKS_FOR_RESTART
from decimal_web.processes.writers import hand_over, load_writers

LARGE = bytes(range(256)) * 4000  # More than a socket holds.


@pytest.fixture
def start_writer(monkeypatch):
    monkeypatch.setattr(writers, "_queues", {})
    monkeypatch.setattr(writers, "close_old_connections", lambda: None)  # They are the test process's.
    programs, started = load_writers(), []

    def start(size):
        started.append(multiprocessing.get_context("fork").Process(target=programs[f"writer 1 of {size} requests"]))
        started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.join()


def echo(requests):
    return requests


def end_process(requests):
    os._exit(1)


def count_together(requests):
    return [len(requests)] * len(requests)


def test_large_and_small_requests_have_writers_of_their_own(start_writer):
    with ThreadPoolExecutor() as threads:
        start_writer("small")
        large = threads.submit(hand_over, echo, LARGE)
        assert hand_over(echo, "small") == "small"
        assert not large.done()
        start_writer("large")
        assert large.result() == LARGE


def test_requests_that_wait_are_handled_together(start_writer, monkeypatch):
    queued, send_fds = threading.Semaphore(0), writers.socket.send_fds
    monkeypatch.setattr(writers.socket, "send_fds", lambda *given: (send_fds(*given), queued.release()))
    with ThreadPoolExecutor() as threads:
        replies = [threads.submit(hand_over, count_together, number) for number in range(3)]
        assert all(queued.acquire(timeout=60) for _ in replies)
        start_writer("small")
    assert [reply.result() for reply in replies] == [3, 3, 3]


def test_a_writer_that_dies_gives_a_503_and_its_successor_goes_on(start_writer):
    start_writer("small")
    with pytest.raises(Busy):
        hand_over(end_process, None)
    start_writer("small")
    assert hand_over(echo, 1) == 1


@pytest.mark.parametrize(
    ("met", "raised"),
    [(Invalid("no"), Invalid), (OperationalError(), Busy), (KeyError("a trace's text"), RuntimeError)],
)
def test_errors_come_back(start_writer, met, raised):
    start_writer("small")
    with pytest.raises(raised):
        hand_over(echo, met)


def test_a_writer_makes_way_in_a_pause_after_heavy_work(start_writer, monkeypatch):
    monkeypatch.setattr(writers, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(writers, "HEAVY_WORK_BYTES", len(LARGE) * 1.5)
    writer = start_writer("large")
    hand_over(echo, LARGE)
    writer.join(0.1)
    assert writer.is_alive()
    hand_over(echo, LARGE)
    writer.join()
    assert writer.exitcode == ASKS_FOR_RESTART
