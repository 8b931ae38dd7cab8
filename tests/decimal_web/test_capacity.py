from concurrent.futures import ThreadPoolExecutor

import pytest

from decimal_web.capacity import Busy, Lane


def test_a_newcomer_gets_the_place_that_is_freed():
    lane = Lane(1, patience=60)
    lane.enter()
    with ThreadPoolExecutor() as threads:
        newcomer = threads.submit(lane.enter)
        with pytest.raises(TimeoutError):
            newcomer.result(timeout=0.05)
        lane.leave()
        assert newcomer.result(timeout=30) is None


def test_a_stalled_lane_refuses_newcomers_but_not_its_own_threads():
    lane = Lane(1, patience=0.01)
    lane.enter()
    with ThreadPoolExecutor() as threads, pytest.raises(Busy):
        threads.submit(lane.enter).result()
    lane.enter()
