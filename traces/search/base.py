"""What each database's search index must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from traces.models import Trace
from traces.rows import Position, in_list_order
from traces.search.words import words_of

Entry = tuple[Trace, str]  # A row, and its `searchable_text`.
TimeRange = tuple[int | None, int | None]


class SearchIndex(ABC):
    """An instance is one search, for the traces of a workspace or an agent that hold every word of a query."""

    def __init__(self, query: str, workspace_id: int, agent_id: int | None, times: TimeRange) -> None:
        self._owner = {"workspace_id": workspace_id} if agent_id is None else {"agent_id": agent_id}
        # A query without a word matches nothing, as no entry holds a section sign by itself.
        self._words = list(words_of(query)) or ["§"]
        self._terms = [*self._words, f"§w{workspace_id}" if agent_id is None else f"§a{agent_id}"]
        self._times = times

    @staticmethod
    def entry_of(words: str) -> str:
        """What `add` is to get for these words. It runs before the workspace's turn."""
        return words

    @staticmethod
    @abstractmethod
    def add(entries: Sequence[Entry]) -> None: ...

    @staticmethod
    @abstractmethod
    def remove(entries: Sequence[Entry]) -> None:
        """Each row must be as it was when its entry was added."""

    @staticmethod
    @abstractmethod
    def clear() -> None: ...

    @abstractmethod
    def count(self, most: int, traces: QuerySet[Trace] | None = None) -> int | None:
        """The matches, or those among `traces`, up to `most`. None where counting `parts` is as quick."""

    @property
    def share(self) -> float:
        """About what share of the owner's latest traces match, where that is known."""
        return 1

    @abstractmethod
    def parts(
        self, traces: QuerySet[Trace], wanted: int, after: Position | None, *, older: bool
    ) -> Iterable[QuerySet[Trace]]:
        """Queries that, one after another in time, give the matches among `traces`.

        `traces` must name no workspace or agent, so that the planner has no index to prefer to this one.
        """

    @abstractmethod
    def among(self, traces: QuerySet[Trace], times: TimeRange) -> QuerySet[Trace]:
        """For a common word: the matches among a few of the owner's traces, which began within `times`."""

    def in_order(self, traces: QuerySet[Trace], after: Position | None, *, older: bool) -> QuerySet[Trace]:
        return in_list_order(traces, after, older=older)


def times_beyond(times: TimeRange, after: Position | None, *, older: bool) -> TimeRange:
    since_us, until_us = times
    if after is None:
        return times
    if older:
        return since_us, after.start_us + 1 if until_us is None else min(until_us, after.start_us + 1)
    return max(since_us or 0, after.start_us), until_us


def with_owners(row: Trace, words: str) -> str:
    """No text gives a word with a section sign."""
    return f"§w{row.workspace_id} §a{row.agent_id} {words}"
