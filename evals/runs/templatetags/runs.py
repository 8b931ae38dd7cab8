"""What the agent's and the trace's pages show of runs, and the small pieces of the runs' own pages."""

from typing import Any

from django import template

from evals.runs.kinds import ending_meaning, failure_meaning, is_setup_failure
from evals.runs.models import Case
from evals.runs.paired import points
from evals.runs.reading import list_runs
from evals.runs.results import Simulation, TurnVerdict, Utterance
from evals.runs.shapes import RunList, RunQuery
from traces.agents.models import Agent
from traces.models import Trace

register = template.Library()
register.filter(is_setup_failure)
register.filter(points)
register.filter("failure", failure_meaning)
register.filter("ending", ending_meaning)


@register.simple_tag
def runs_of(agent: Agent) -> RunList:
    return list_runs(agent.workspace_id, RunQuery(agent_name=agent.name))


@register.simple_tag
def case_of(trace: Trace) -> Case | None:
    return trace.cases.select_related("run").order_by("id").last() if trace.is_evaluation else None


@register.filter
def with_verdicts(simulation: Simulation) -> list[dict[str, Any]]:
    """The conversation, with the judge's verdicts under the agent's turns.

    `judged.jsonl` has no conversation but for the words that its verdicts quote.
    """
    verdicts: dict[int, list[tuple[str, TurnVerdict]]] = {}
    for metric in simulation.metrics:
        for verdict in metric.verdicts:
            verdicts.setdefault(verdict.turn, []).append((metric.name, verdict))
    lines, turn = [], 0
    for said in simulation.conversation:
        turn += said.role == "assistant"
        lines.append({"said": said, "verdicts": verdicts.pop(turn, []) if said.role == "assistant" else []})
    quoted = [given for _, given in sorted(verdicts.items())]
    return lines + [{"said": Utterance("assistant", given[0][1].text), "verdicts": given} for given in quoted]
