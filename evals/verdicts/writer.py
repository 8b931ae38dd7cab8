"""The one score writer. Nothing else touches a trace's row, a score, a verdict or a rollup.

    with changing(workspace_id, trace_ids) as changes:
        for card in changes:
            card.put(Score(name="tone", source="custom", state=State.PASSED, score=1, area=Area.QUALITY))
            card.trace.label = "pass"

On leaving the block the verdicts are worked out again and the rollups move, all in one transaction.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from django.dispatch import Signal

from decimal_web import storage
from evals.verdicts.failures import groups_of
from evals.verdicts.models import Failure, Score
from evals.verdicts.rollups import Tally
from evals.verdicts.scorecard import Scorecard, scorecards
from traces.bodies import read_records
from traces.models import Trace
from traces.search import search_index, searchable_text

# Sent with `cards`, in the transaction that saves them, so that a run's cases can follow their traces' scores.
evaluation_traces_changed = Signal()

_TRACE_COLUMNS = storage.columns_of(Trace)
_trace_values = attrgetter(*_TRACE_COLUMNS)
_SCORE_KEY = ("trace_id", "name", "source")
_SCORE_VALUES = tuple(column for column in storage.columns_of(Score) if column not in _SCORE_KEY)
_score_row = attrgetter(*_SCORE_KEY, *_SCORE_VALUES)


class Changes:
    """The scorecards being changed, by row id. A trace that no longer exists is simply not among them."""

    def __init__(self, workspace_id: int, trace_ids: Collection[int]) -> None:
        self._tally = Tally()
        self._cards: dict[int, Scorecard] = {}
        self._stored: dict[int, tuple[Any, ...]] = {}
        self._failures: set[tuple[int, int, int]] = set()
        self._afterwards: list[Callable[[], None]] = []
        # The workspace is checked here and not in SQL, where it would tempt the planner away from the key.
        rows = storage.load(Trace, "id", trace_ids)
        for card in scorecards([row for row in rows if row.workspace_id == workspace_id]):
            self._cards[card.trace.id] = card
            self._stored[card.trace.id] = _trace_values(card.trace)
            self._failures.update(_failure_rows(card))
            self._tally.add(card, -1)

    def __iter__(self) -> Iterator[Scorecard]:
        return iter(list(self._cards.values()))

    def get(self, trace_id: int) -> Scorecard | None:
        return self._cards.get(trace_id)

    def add(self, trace: Trace) -> Scorecard:
        """A new row, whose id has been reserved."""
        card = self._cards[trace.id] = Scorecard(trace)
        return card

    def afterwards(self, write: Callable[[], None]) -> None:
        """Run `write` once the rows are saved, in the same transaction: for rows that refer to new traces."""
        self._afterwards.append(write)

    def delete_all(self) -> None:
        """Delete these traces, with their scores, index entries, share of the rollups, and all that refers to them."""
        records = read_records(self._cards)
        search_index().remove([(self._cards[key].trace, searchable_text(record)) for key, record in records])
        for chunk in storage.in_chunks(self._cards):
            Trace.objects.filter(id__in=chunk).only("id").delete()
        self._cards.clear()

    def save(self) -> None:
        for card in self._cards.values():
            card.conclude()
            self._tally.add(card)
        self._save_traces()
        self._save_scores()
        self._save_failures()
        self._tally.save()
        for write in self._afterwards:
            write()
        if cards := [card for key, card in self._cards.items() if card.trace.is_evaluation and key in self._stored]:
            evaluation_traces_changed.send(Changes, cards=cards)

    def _save_traces(self) -> None:
        added = []
        # Grouped by the columns that changed, because setting a column rewrites its indexes even to the same value.
        updates: dict[tuple[int, ...], list[list[Any]]] = defaultdict(list)
        for trace_id, card in self._cards.items():
            new, old = _trace_values(card.trace), self._stored.get(trace_id)
            if old is None:
                added.append(new)
            elif new != old:
                changed = tuple(index for index, value in enumerate(new) if value != old[index])
                updates[changed].append([*(new[index] for index in changed), trace_id])
        storage.insert(Trace, _TRACE_COLUMNS, added)
        for changed, rows in updates.items():
            storage.update(Trace, [_TRACE_COLUMNS[index] for index in changed], rows)

    def _save_scores(self) -> None:
        added, replaced, removed = [], [], []
        for trace_id, card in self._cards.items():
            for key in card.touched:
                if key not in card.scores:
                    removed.append((trace_id, *key))
                elif trace_id in self._stored:
                    replaced.append(_score_row(card.scores[key]))
                else:
                    added.append(_score_row(card.scores[key]))
        storage.insert(Score, _SCORE_KEY + _SCORE_VALUES, added)
        storage.upsert(Score, _SCORE_KEY, _SCORE_VALUES, replaced)
        storage.delete(Score, _SCORE_KEY, removed)

    def _save_failures(self) -> None:
        failures = {row for card in self._cards.values() for row in _failure_rows(card)}
        storage.delete(Failure, ("trace_id", "group"), [row[:2] for row in self._failures - failures])
        storage.insert(Failure, ("trace_id", "group", "start_us"), sorted(failures - self._failures))


def _failure_rows(card: Scorecard) -> list[tuple[int, int, int]]:
    return [(card.trace.id, group, card.trace.start_us) for group in groups_of(card)]


@contextmanager
def changing(workspace_id: int, trace_ids: Collection[int] = ()) -> Iterator[Changes]:
    """Holds the workspace's turn, so keep the block short: a few hundred traces, and no slow work."""
    with storage.workspace_turn(workspace_id):
        changes = Changes(workspace_id, trace_ids)
        yield changes
        changes.save()
