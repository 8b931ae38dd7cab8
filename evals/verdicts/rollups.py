"""Moves the rollups by deltas: a trace's old contribution out, and its new one in."""

import operator
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from decimal_web import storage
from decimal_web.clock import DAY, HOUR, now_us
from evals.verdicts.counters import MILLION, TRACE_COLUMNS, contribution
from evals.verdicts.failures import groups_of
from evals.verdicts.models import KNOWN_CHECK_KEY, ROLLUP_KEY, CheckRollup, FailureRollup, KnownCheck, TraceRollup
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import State

# Hours are read for 48 hours, written for longer and kept for longer still, so that none is ever read half written.
HOURS_READ, HOURS_WRITTEN, HOURS_KEPT = 48 * HOUR, 50 * HOUR, 52 * HOUR
CHECK_KEY = (*ROLLUP_KEY, "name", "source", "area", "evaluator_version")
FAILURE_KEY = (*ROLLUP_KEY, "group")
CHECK_COLUMNS = (*map(str, State), "score_millionths")
_STATE_COLUMN = {name: index for index, name in enumerate(CHECK_COLUMNS)}
_check_in = operator.itemgetter(*map(CHECK_KEY.index, KNOWN_CHECK_KEY))

Key = tuple[Any, ...]


class Tally:
    """Changes to the rollups, gathered in memory."""

    def __init__(self) -> None:
        self._first_hour = now_us() - HOURS_WRITTEN
        self._traces: dict[Key, list[int]] = defaultdict(lambda: [0] * len(TRACE_COLUMNS))
        self._checks: dict[Key, list[int]] = defaultdict(lambda: [0] * len(CHECK_COLUMNS))
        self._failures: dict[Key, int] = defaultdict(int)

    def add(self, card: Scorecard, sign: int = 1) -> None:
        trace = card.trace
        counts, move = contribution(card), operator.add if sign > 0 else operator.sub
        rest = (trace.agent_id, trace.is_evaluation, trace.environment, trace.version)
        keys = [(trace.workspace_id, False, trace.start_us // DAY * DAY, *rest)]
        if trace.start_us >= self._first_hour:
            keys.append((trace.workspace_id, True, trace.start_us // HOUR * HOUR, *rest))
        groups = groups_of(card)
        for key in keys:
            for group in groups:
                self._failures[*key, group] += sign
            self._traces[key] = list(map(move, self._traces[key], counts, strict=True))
            for score in card.scores.values():
                states = self._checks[*key, score.name, score.source, str(score.area), score.evaluator_version or 0]
                states[_STATE_COLUMN[score.state]] += sign
                states[-1] += sign * round((score.score or 0) * MILLION)

    def trace_rows(self) -> Iterator[tuple[Key, list[int]]]:
        yield from self._traces.items()

    def check_rows(self) -> Iterator[tuple[Key, list[int]]]:
        yield from self._checks.items()

    def failure_rows(self) -> Iterator[tuple[Key, list[int]]]:
        for key, traces in self._failures.items():
            yield key, [traces]

    def save(self) -> None:
        for model, keys, columns, rows in (
            (TraceRollup, ROLLUP_KEY, TRACE_COLUMNS, self.trace_rows()),
            (CheckRollup, CHECK_KEY, CHECK_COLUMNS, self.check_rows()),
            (FailureRollup, FAILURE_KEY, ("traces",), self.failure_rows()),
        ):
            moved = sorted((*key, *deltas) for key, deltas in rows if any(deltas))
            storage.upsert(model, keys, columns, moved, add=True)
        checks = {_check_in(key) for key, deltas in self._checks.items() if any(deltas)}
        storage.upsert(KnownCheck, KNOWN_CHECK_KEY, (), sorted(checks))
