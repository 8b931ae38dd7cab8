from concurrent.futures import ThreadPoolExecutor

import pytest

from evals.ingest.combining import Combiner, one_batch_at_a_time
from tests.support.programs import wait_for


def together(requests):
    """Each request is a workspace and a trace's id. Returns the writes, and each request's future."""
    writes = []

    def read(name):
        if name == "unreadable":
            raise ValueError(name)
        return name

    def write(workspace_id, traces):
        if "unwritable" in traces:
            raise KeyError
        writes.append((workspace_id, set(traces)))
        return set(traces)

    combiner = Combiner(lambda name: {name: None}, write)
    with ThreadPoolExecutor(len(requests)) as threads, one_batch_at_a_time:
        futures = [threads.submit(combiner.store, key, lambda name=name: read(name)) for key, name in requests]
        wait_for(lambda: len(combiner._waiting) == len(requests), every=0.001)
    return writes, futures


def test_waiting_requests_share_a_write_within_their_workspace():
    writes, futures = together([(1, "a"), (1, "b"), (2, "c"), (1, "a")])
    assert sorted((key, sorted(traces)) for key, traces in writes) == [(1, ["a"]), (1, ["a", "b"]), (2, ["c"])]
    assert all(name in result for name, result in (future.result() for future in futures))


@pytest.mark.parametrize(("bad", "error"), [("unreadable", ValueError), ("unwritable", KeyError)])
@pytest.mark.parametrize("place", range(3))
def test_a_bad_request_fails_alone(bad, error, place):
    names = ["a", "b"]
    names.insert(place, bad)
    writes, futures = together([(1, name) for name in names])
    assert isinstance(futures.pop(place).exception(), error)
    assert [future.result()[0] for future in futures] == ["a", "b"]
    assert sorted(name for _, traces in writes for name in traces) == ["a", "b"]
