"""Uses the rollups to skip the days and agents that hold no match, so that a rare filter needs no index of its own."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import BooleanField, F, Q, QuerySet, Value
from django.db.models.expressions import RawSQL

from evals.verdicts.conditions import Condition

MOST_CELLS = 100  # Each is one range of the index by agent.
MOST_CELLS_READ = 10_000
DENSE = 4  # With this many times the matches wanted, a plain walk finds them sooner than a sort of the cells.


class Stretch(NamedTuple):
    times: tuple[int | None, int | None]
    query: Q


def matches_in(rollups: QuerySet[Any], condition: Condition) -> QuerySet[Any]:
    """The rollups that count any trace under the condition, with that count as `matches`."""
    terms = (-F(term[1:]) if term.startswith("-") else F(term) for term in condition.terms)
    counted: QuerySet[Any] = rollups.filter(condition.rollup_rows).annotate(matches=sum(terms, Value(0)))
    return counted.filter(matches__gt=0)


def stretches(
    rollups: QuerySet[Any], size: int, owner: Q, wanted: int, from_us: int | None, *, older: bool
) -> Iterator[Stretch]:
    """Stretches that, one after another in time, hold every match. `rollups` come from `matches_in`.

    The first holds about `wanted` matches, and later ones more, as the caller may have other conditions too.
    """
    ahead = "bucket_us__lte" if older else "bucket_us__gte"
    cells = rollups.order_by("-bucket_us" if older else "bucket_us").values_list("bucket_us", "agent_id", "matches")
    remaining = cells if from_us is None else cells.filter(**{ahead: from_us // size * size})
    most = MOST_CELLS
    while found := list(remaining[: most + 1]):
        unfinished = found[-1][0] if len(found) > most else None  # More agents may have matches in this bucket.
        taken, matches = set(), 0
        first = last = found[0][0]
        for bucket, agent_id, count in found:
            if bucket != last and (matches >= wanted or bucket == unfinished):
                break
            taken.add((bucket, agent_id))
            last, matches = bucket, matches + count
        times = min(first, last), max(first, last) + size
        days = Q(start_us__gte=times[0], start_us__lt=times[1])
        agents = {agent_id for _, agent_id in taken}
        # Where these agents have matches on most of these days, one range for each agent reads little more.
        is_full = len(agents) == 1 or 2 * len(taken) >= len(agents) * (abs(last - first) // size + 1)
        if last == unfinished or (matches >= DENSE * wanted and len(agents) > 1):
            yield Stretch(times, owner & days)
        elif is_full or len(taken) > MOST_CELLS:
            yield Stretch(times, Q(agent_id__in=agents) & days)
        else:
            yield Stretch(times, _in_cells(taken, size))
        remaining = cells.filter(**{ahead: last - size if older else last + size})
        most = min(max(most * 4, wanted // 4), MOST_CELLS_READ) if is_full else MOST_CELLS
        wanted *= 2


def _in_cells(cells: set[tuple[int, int]], size: int) -> Q:
    """In raw SQL, because the ORM takes longer to write a hundred ranges than the database takes to read them."""
    one = "agent_id = %s AND start_us >= %s AND start_us < %s"
    values = [value for start, agent_id in cells for value in (agent_id, start, start + size)]
    return Q(RawSQL(" OR ".join([one] * len(cells)), values, BooleanField()))
