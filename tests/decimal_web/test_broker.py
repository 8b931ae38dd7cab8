from queue import Empty

import pytest
from kombu import Connection

from decimal_web.processes.broker import Transport


@pytest.fixture
def queue(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    with Connection("filesystem://localhost", transport=Transport) as connection, connection.SimpleQueue("q") as queue:
        yield queue


def test_messages_for_one_task_do_not_pile_up(queue, tmp_path):
    for number in range(50):
        queue.put(number, headers={"task": f"task{number % 2}"})
    assert len(list((tmp_path / "broker").iterdir())) == 2
    assert {queue.get_nowait().payload, queue.get_nowait().payload} == {48, 49}


@pytest.mark.parametrize("remains", [b"", b'{"body": "W1', b"\0\0\xff"])
def test_a_half_written_message_is_dropped(queue, tmp_path, remains):
    queue.put("whole", headers={"task": "b"})
    (tmp_path / "broker" / "a.msg").write_bytes(remains)
    assert queue.get_nowait().payload == "whole"
    with pytest.raises(Empty):
        queue.get_nowait()
    assert list((tmp_path / "broker").iterdir()) == []
