"""How many judge calls something would take, before it is done."""

from math import ceil, floor, log10

import msgspec
from django.db.models import Min, Sum

from decimal_web.clock import DAY, now_us
from evals.evaluators.definition import Definition
from evals.evaluators.existing import ExistingTraces, unread
from evals.evaluators.judges.allowance import monthly_calls, remaining_calls
from evals.evaluators.judges.config import judge_config
from evals.evaluators.judges.prompts import Prompt, prompt_for
from evals.evaluators.lookup import evaluators_of
from evals.evaluators.models import Evaluator
from evals.verdicts import figures
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.models import CheckRollup, TraceRollup
from evals.verdicts.terms import LLM_JUDGE
from traces.bodies import read_records

MONTH_DAYS = 30
SAMPLE = 100


class MonthlyEstimate(msgspec.Struct):
    traces: int  # A month, at the traffic of the last 30 days.
    calls: int
    other_calls: int  # What the workspace's other judges take in a month, at most.
    allowance: int
    fits: bool
    suggested_sampling_rate: float | None


class ExistingEstimate(msgspec.Struct):
    traces: int
    judge_calls: int
    exact: bool  # Otherwise it is worked out from the latest traces.
    remaining_allowance: int


def calls_for_new_traces(workspace_id: int, agent_name: str, traces: int) -> int:
    """At most this many judge calls follow when that many traces of the agent arrive."""
    if judge_config() is None:
        return 0
    evaluators = evaluators_of(workspace_id, figures.agent_id_of(workspace_id, agent_name))
    return ceil(traces * sum(each.definition.sampling_rate for each in evaluators if each.enabled and each.is_judge))


def monthly_estimate(
    workspace_id: int, agent_name: str | None, definition: Definition, replacing: Evaluator | None = None
) -> MonthlyEstimate:
    traffic = _monthly_traffic(workspace_id)
    traces = traffic.get(figures.agent_id_of(workspace_id, agent_name), 0) if agent_name else sum(traffic.values())
    latest = TraceList(workspace_id, TraceFilter(agent_name=agent_name)).page(SAMPLE).traces
    unsampled = msgspec.structs.replace(definition, sampling_rate=1.0)
    eligible = traces * _calls_on(unsampled, [trace.id for trace in latest]) / max(1, len(latest))
    judges = Evaluator.objects.filter(workspace_id=workspace_id, eval_type=LLM_JUDGE, enabled=True)
    other_calls = sum(
        (traffic.get(judge.agent_id, 0) if judge.agent_id else sum(traffic.values())) * judge.definition.sampling_rate
        for judge in judges
        if judge != replacing
    )
    calls, allowance = round(eligible * definition.sampling_rate), monthly_calls(workspace_id)
    room = max(0, allowance - other_calls)
    suggestion = _rounded_down(room / eligible) if calls > room > 0 else None
    return MonthlyEstimate(round(traces), calls, round(other_calls), allowance, calls <= room, suggestion)


def existing_estimate(evaluator: Evaluator, which: ExistingTraces) -> ExistingEstimate:
    listing, remaining = which.of(evaluator), remaining_calls(evaluator.workspace_id)
    total = listing.count().number
    latest, more = listing.page(SAMPLE)
    if not evaluator.is_judge:
        return ExistingEstimate(total, 0, True, remaining)
    if not more:
        return ExistingEstimate(total, _calls_on(evaluator.definition, unread(evaluator, latest)), True, remaining)
    unsampled = msgspec.structs.replace(evaluator.definition, sampling_rate=1.0)
    share = _calls_on(unsampled, [trace.id for trace in latest]) / len(latest) * evaluator.definition.sampling_rate
    already = 0 if which.only_errors else _already_judged(evaluator, which.days)
    return ExistingEstimate(total, max(0, round(total * share) - already), False, remaining)


def _already_judged(evaluator: Evaluator, days: int) -> int:
    scope = TraceFilter(agent_name=evaluator.agent_name, days=days)
    rollups = figures.rollups_in(CheckRollup, evaluator.workspace_id, scope)
    mine = rollups.filter(name=evaluator.name, source=LLM_JUDGE, evaluator_version=evaluator.version)
    return sum(figures.totals(mine, ("passed", "failed")).values())


def _calls_on(definition: Definition, trace_ids: list[int]) -> int:
    return sum(
        not definition.skip(trace) and isinstance(prompt_for(definition, trace), Prompt)
        for _, trace in read_records(trace_ids)
    )


def _monthly_traffic(workspace_id: int) -> dict[int, float]:
    """By agent. One that began within the month is scaled up from the days that it has had."""
    rollups = figures.rollups_in(TraceRollup, workspace_id, TraceFilter(days=MONTH_DAYS)).filter(traces__gt=0)
    rows = rollups.values_list("agent_id").annotate(total=Sum("traces"), first=Min("bucket_us")).order_by()
    return {
        agent_id: int(total) * MONTH_DAYS / max(1, (now_us() - first) // DAY + 1) for agent_id, total, first in rows
    }


def _rounded_down(rate: float) -> float:
    """To two significant digits."""
    digits = 1 - floor(log10(rate))
    return float(floor(rate * 10**digits) / 10**digits)
