"""Decides whether the hashes of an agent's system prompt name versions, or the prompt just varies from trace to trace.

It is asked only when a trace brings a hash that is not a version yet.
"""

from collections.abc import Mapping

from decimal_web.clock import DAY
from traces.agents.models import Agent, Version
from traces.agents.texts import hash_of
from traces.models import Trace

FEWEST_HASHES = 6  # Fewer are a few edits, each tried once.
MOST_HASHES_A_DAY = 20
HASHES_WEIGHED = 200
STEADY_RUN = 20

# For an agent whose prompt varies: its latest hash, and on how many traces in a row. Each process counts for itself,
# so that such an agent's traces cost no write.
_runs: dict[int, tuple[str, int]] = {}

ByVersion = Mapping[str, list[Trace]]


def name_of(prompt: str) -> str:
    return f"system {hash_of(prompt)[:8]}"


def refused_hashes(agent_id: int, varies: bool, new: ByVersion, batch: ByVersion) -> set[str]:
    """The hashes that no trace is to carry. `batch` is all of the agent's arriving traces, and `new` a part of it."""
    if varies and not _has_steadied(agent_id, new):
        return set(new)
    earliest = min(row.start_us for rows in new.values() for row in rows)
    hashes = Version.objects.filter(agent_id=agent_id, kind=Version.Kind.SYSTEM_PROMPT)
    day = earliest // DAY * DAY
    of_the_day = hashes.filter(first_us__gte=day, first_us__lt=day + DAY)
    if varies:
        _runs.pop(agent_id, None)
        if of_the_day.count() >= MOST_HASHES_A_DAY:
            return set(new)
        Agent.objects.filter(id=agent_id).update(prompt_varies=False)
        return set()

    kept = list(hashes.filter(withdrawn=False).order_by("-id").values_list("name", "first_us")[:HASHES_WEIGHED])
    arriving = sum(map(len, batch.values()))
    # Over all of its hashes, and then over the latest few: a prompt may begin to vary after a long, steady past.
    for weighed, traces in ((kept, arriving), (kept[: max(0, FEWEST_HASHES - len(new))], sum(map(len, new.values())))):
        if _differs_on_most(agent_id, len(weighed) + len(new), traces, [first_us for _, first_us in weighed]):
            return _withdraw(agent_id, {name for name, _ in weighed}) | set(new)
    new_that_day = sum(min(row.start_us for row in rows) < day + DAY for rows in new.values())
    if of_the_day.count() + new_that_day > MOST_HASHES_A_DAY:
        _withdraw(agent_id, set())
        return set(new)
    return set()


def _differs_on_most(agent_id: int, hashes: int, arriving: int, starts: list[int]) -> bool:
    if hashes < FEWEST_HASHES:
        return False
    stored = Trace.objects.filter(agent_id=agent_id, start_us__gte=min(starts))[: 2 * hashes].count() if starts else 0
    return stored + arriving < 2 * hashes


def _withdraw(agent_id: int, names: set[str]) -> set[str]:
    """A worker then clears them from the stored traces."""
    Agent.objects.filter(id=agent_id).update(prompt_varies=True)
    Version.objects.filter(agent_id=agent_id, name__in=names).update(withdrawn=True, to_clear=True)
    return names


def _has_steadied(agent_id: int, new: ByVersion) -> bool:
    name, rows = next(iter(new.items()))
    last, length = _runs.get(agent_id, ("", 0))
    length = (length if name == last else 0) + len(rows) if len(new) == 1 else 0
    _runs[agent_id] = (name, length)
    return length >= STEADY_RUN
