import pytest

from evals.ingest.deliveries import Delivery, store_together


def together(requests):
    """Each request is a workspace and a trace's id. Returns the writes, and each request's outcome."""
    writes = []

    class Named(Delivery):
        def read(self):
            if self.data == "unreadable":
                raise ValueError
            return {self.data: None}

        def write(self, traces):
            if "unwritable" in traces:
                raise KeyError
            writes.append((self.workspace_id, sorted(traces)))
            return traces

        def reply(self, result):
            return self.data in result and self.data

    return writes, store_together([Named(*request) for request in requests])


def test_requests_share_a_write_within_their_workspace_unless_they_hold_the_same_trace():
    writes, outcomes = together([(1, "a"), (1, "b"), (2, "c"), (1, "a")])
    assert writes == [(1, ["a", "b"]), (2, ["c"]), (1, ["a"])]
    assert outcomes == ["a", "b", "c", "a"]


@pytest.mark.parametrize(("bad", "error"), [("unreadable", ValueError), ("unwritable", KeyError)])
@pytest.mark.parametrize("place", range(3))
def test_a_bad_request_fails_alone(bad, error, place):
    names = ["a", "b"]
    names.insert(place, bad)
    writes, outcomes = together([(1, name) for name in names])
    assert isinstance(outcomes.pop(place), error)
    assert outcomes == ["a", "b"]
    assert sorted(name for _, traces in writes for name in traces) == ["a", "b"]
