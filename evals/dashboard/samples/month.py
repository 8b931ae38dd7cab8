"""Thirty days of the sample agents' traffic. Only the times depend on when it is loaded."""

from bisect import bisect
from functools import cache
from itertools import accumulate
from math import cos, pi
from random import Random

from decimal_web.clock import HOUR, MINUTE
from evals.dashboard.samples import docs, invoices, outreach, research, support
from evals.dashboard.samples.script import Episode, SampleAgent

AGENTS = (support.AGENT, docs.AGENT, research.AGENT, invoices.AGENT, outreach.AGENT)
EVALUATORS = {agent.name: agent.evaluators for agent in AGENTS} | {research.SEARCHER: research.SEARCHER_EVALUATORS}
HOURS = 29 * 24  # All of it lies within the 30-day window, which holds today and 29 whole days.
LONGEST_EPISODE = 3 * MINUTE
# Each agent's episodes by number, oldest first.
SCHEDULE = sorted(
    ((agent, number) for agent in AGENTS for number in range(agent.episodes)),
    key=lambda entry: (entry[1] + 1) / entry[0].episodes,
)


def play(agent: SampleAgent, number: int, end_us: int) -> Episode:
    random = Random(f"{agent.name} {number}")
    share = (number + random.random()) / agent.episodes
    version = [name for name, (first, _) in agent.versions.items() if first <= share][-1]
    # Mishaps are dealt from a shuffled hundred. Rates then hold steady, so that only the regression is one.
    deck = [mishap for mishap, count in agent.versions[version][1].items() for _ in range(count)]
    place = _shuffled_hundred(agent.name, number // 100)[number % 100]
    episode = Episode(random, _time_at(share, end_us), version, deck[place] if place < len(deck) else "")
    agent.play(episode)
    return episode


@cache
def _shuffled_hundred(agent_name: str, round_number: int) -> list[int]:
    return Random(f"{agent_name} round {round_number}").sample(range(100), 100)


def _time_at(share: float, end_us: int) -> int:
    """When this share of the month's traffic has passed."""
    start_us = end_us - LONGEST_EPISODE - HOURS * HOUR
    passed = _traffic_by_hour(start_us // HOUR)
    reached = share * passed[-1]
    hour = bisect(passed, reached) - 1
    return start_us + round((hour + (reached - passed[hour]) / (passed[hour + 1] - passed[hour])) * HOUR)


@cache
def _traffic_by_hour(first_hour: int) -> list[float]:
    """Running totals. Afternoons are busy, and weekends are quieter."""
    hours = range(first_hour, first_hour + HOURS)
    weights = ((1 + 0.5 * cos((hour - 15) * pi / 12)) * (0.75 if hour // 24 % 7 in (2, 3) else 1) for hour in hours)
    return list(accumulate(weights, initial=0.0))
