"""Recounts the verdicts and rollups from the traces and scores, a day at a time and while the server runs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.db.models import Min, Model

from decimal_web import storage
from decimal_web.clock import DAY, now_us, to_datetime
from evals.verdicts.counters import TRACE_COLUMNS
from evals.verdicts.models import KNOWN_CHECK_KEY, ROLLUP_KEY, CheckRollup, FailureRollup, KnownCheck, TraceRollup
from evals.verdicts.rollups import CHECK_COLUMNS, CHECK_KEY, FAILURE_KEY, HOURS_READ, Key, Tally
from evals.verdicts.scorecard import scorecards
from evals.verdicts.writer import changing
from traces.models import Trace


def differences(workspace_id: int, *, repair: bool = False, advance: Callable[[int], Any] = int) -> list[str]:
    """One line for each thing that differs from its recount. `advance` is told how many more traces were read."""
    found = []
    for day in _days(workspace_id):
        with storage.snapshot():
            recount, stale = _recount(workspace_id, day, advance)
            tables = [
                (model, keys, columns, _corrections(model, keys, columns, dict(rows), workspace_id, day))
                for model, keys, columns, rows in (
                    (TraceRollup, ROLLUP_KEY, TRACE_COLUMNS, recount.trace_rows()),
                    (CheckRollup, CHECK_KEY, CHECK_COLUMNS, recount.check_rows()),
                    (FailureRollup, FAILURE_KEY, ("traces",), recount.failure_rows()),
                )
            ]
        found += [f"Trace {trace.public_id}: its verdict does not follow from its scores." for trace in stale]
        for model, keys, columns, corrections in tables:
            found += [_describe(key, columns, deltas) for key, deltas in corrections.items()]
            if repair:  # As deltas, which stay right whatever was written since the snapshot.
                with storage.workspace_turn(workspace_id):
                    storage.upsert(model, keys, columns, [(*k, *v) for k, v in corrections.items()], add=True)
        for chunk in storage.in_chunks([trace.id for trace in stale] if repair else []):
            with changing(workspace_id, chunk):
                pass
    return found + _unknown_checks(workspace_id, repair)


def _unknown_checks(workspace_id: int, repair: bool) -> list[str]:
    known = KnownCheck.objects.values_list(*KNOWN_CHECK_KEY)
    missing = list(
        CheckRollup.objects.filter(workspace_id=workspace_id).values_list(*KNOWN_CHECK_KEY).difference(known)
    )
    if repair:
        with storage.workspace_turn(workspace_id):
            storage.upsert(KnownCheck, KNOWN_CHECK_KEY, (), missing)
    return [f"The check {name} of agent {agent_id} has rollups, and is not listed." for agent_id, name, *_ in missing]


def _days(workspace_id: int) -> Iterator[int]:
    """Each day that has a trace or a rollup."""
    tables: Any = ((Trace, "start_us"), (TraceRollup, "bucket_us"), (CheckRollup, "bucket_us"))
    day = 0
    while True:
        firsts = [
            model.objects.filter(workspace_id=workspace_id, **{f"{time}__gte": day}).aggregate(first=Min(time))["first"]
            for model, time in tables
        ]
        if not (known := [first for first in firsts if first is not None]):
            return
        yield (day := min(known) // DAY * DAY)
        day += DAY


def _recount(workspace_id: int, day: int, advance: Callable[[int], Any]) -> tuple[Tally, list[Trace]]:
    tally, stale = Tally(), []
    columns = storage.columns_of(Trace)
    ids = Trace.objects.filter(workspace_id=workspace_id, start_us__gte=day, start_us__lt=day + DAY)
    for chunk in storage.in_chunks(sorted(ids.values_list("id", flat=True))):
        for card in scorecards(storage.load(Trace, "id", chunk)):
            tally.add(card)
            stored = [getattr(card.trace, column) for column in columns]
            card.conclude()
            if stored != [getattr(card.trace, column) for column in columns]:
                stale.append(card.trace)
        advance(len(chunk))
    return tally, stale


def _corrections(
    model: type[Model],
    keys: Sequence[str],
    columns: Sequence[str],
    recounted: dict[Key, list[int]],
    workspace_id: int,
    day: int,
) -> dict[Key, list[int]]:
    """What must be added to each stored rollup."""
    rollups = model._default_manager.filter(workspace_id=workspace_id, bucket_us__gte=day, bucket_us__lt=day + DAY)
    stored = {row[: len(keys)]: row[len(keys) :] for row in rollups.values_list(*keys, *columns)}
    zeros, first_hour = [0] * len(columns), now_us() - HOURS_READ
    corrections = {}
    for key in stored.keys() | recounted.keys():
        _, hourly, bucket, *_ = key
        deltas = [right - held for right, held in zip(recounted.get(key, zeros), stored.get(key, zeros), strict=True)]
        if any(deltas) and (not hourly or bucket >= first_hour):
            corrections[key] = deltas
    return corrections


def _describe(key: Key, columns: Sequence[str], deltas: list[int]) -> str:
    _, hourly, bucket, agent_id, *_ = key
    when = to_datetime(bucket).strftime("%Y-%m-%d %H:00" if hourly else "%Y-%m-%d")
    check = f", check or failure group {key[len(ROLLUP_KEY)]}" if len(key) > len(ROLLUP_KEY) else ""
    off = ", ".join(f"{column} by {-delta:+}" for column, delta in zip(columns, deltas, strict=True) if delta)
    return f"The rollup for {when}, agent {agent_id}{check}, is off: {off}."
