"""Stores requests that arrive together in one transaction, which costs little more than one of them alone."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Read = TypeVar("Read")
Result = TypeVar("Result")

ENOUGH_TRACES = 200

# A thread holds this while it reads and stores a batch. Python runs one thread at a time anyway, and without it the
# thread that has the workspace's turn would queue behind the others' parsing after each row that it writes.
one_batch_at_a_time = threading.Lock()


@dataclass(eq=False)
class _Request:
    workspace_id: int
    read: Callable[[], Any]
    content: Any = None
    result: Any = None
    error: Exception | None = None


class Combiner(Generic[Read, Result]):
    """`by_trace` gives what was read by trace id, and `write` stores any number of those."""

    def __init__(
        self, by_trace: Callable[[Read], Mapping[str, Any]], write: Callable[[int, dict[str, Any]], Result]
    ) -> None:
        self._by_trace, self._write = by_trace, write
        self._waiting: list[_Request] = []

    def store(self, workspace_id: int, read: Callable[[], Read]) -> tuple[Read, Result]:
        """Whichever thread comes next does the work for all that wait. The result may cover the others' traces too."""
        mine = _Request(workspace_id, read)
        self._waiting.append(mine)
        with one_batch_at_a_time:
            self._waiting.remove(mine)
            if mine.result is None and mine.error is None:
                self._store_group([mine, *(other for other in self._waiting[:] if other.workspace_id == workspace_id)])
        if mine.error:
            raise mine.error
        return mine.content, mine.result

    def _store_group(self, requests: list[_Request]) -> None:
        leader, group, merged = requests[0], [], dict[str, Any]()
        for request in requests:
            if len(merged) < ENOUGH_TRACES and request.result is None and self._is_readable(request):
                traces = self._by_trace(request.content)
                if merged.keys().isdisjoint(traces):
                    merged.update(traces)
                    group.append(request)
        if leader.error:
            return
        try:
            result = self._write(leader.workspace_id, merged)
        except Exception:
            if group == [leader]:
                raise
            self._store_group([leader])  # One request's fault must not fail the others.
        else:
            for request in group:
                request.result = result

    def _is_readable(self, request: _Request) -> bool:
        if request.content is None and request.error is None:
            try:
                request.content = request.read()
            except Exception as error:
                request.error = error
        return request.error is None
