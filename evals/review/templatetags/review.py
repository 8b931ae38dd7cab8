"""What other pages show of labels, judges and failure groups: `{% load review %}`."""

from collections.abc import Sequence
from typing import Any

from django import template
from django.db.models import Q
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from evals.evaluators.judges.evidence import earlier_turns
from evals.evaluators.lookup import applying_to, evaluators_of
from evals.evaluators.models import Evaluator
from evals.review import wording
from evals.review.agreement import Trust
from evals.review.correction import correction_of
from evals.review.judges import judges_of, standings
from evals.review.labels import labels_on
from evals.review.replays import replayable
from evals.verdicts.filters import TraceFilter
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import LLM_JUDGE
from traces.agents.models import Agent

register = template.Library()
register.filter(wording.whole_percent)
register.filter(earlier_turns)

# The worst first.
_TONES = {Trust.UNRELIABLE: "bad", Trust.STALE: "warn", Trust.NOT_VALIDATED: "neutral", Trust.VALIDATED: "good"}
BAR_WIDTH, BAR_HEIGHT = 3, 20


@register.filter
def trust_badge(trust: Trust) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', _TONES[trust], trust.label.capitalize())


def trust_links(workspace_id: int, agent_ids: list[int]) -> dict[tuple[int, str], SafeString]:
    """By agent and area, a link to the least trusted judge that the matrix's cell rests on."""
    judges = list(judges_of(workspace_id).select_related(None).filter(Q(agent_id__in=agent_ids) | Q(agent=None)))
    best_first = sorted(standings(judges), key=lambda standing: -list(_TONES).index(standing.trust))
    link = '<a class="small toned {}" href="{}">Judge {}</a>'
    links = {each.judge: format_html(link, _TONES[each.trust], each.url, each.trust.label) for each in best_first}
    return {(key, judge.area): links[judge] for key in agent_ids for judge in applying_to(key, links) if judge.enabled}


@register.simple_tag
def corrected(agent: Agent, check_name: str, scope: TraceFilter) -> dict[str, Any] | None:
    judges = [e for e in evaluators_of(agent.workspace_id, agent.id) if e.is_judge and e.name == check_name]
    if not judges:
        return None
    return {"standing": standings(judges)[0], "correction": correction_of(judges[0], scope.but(agent_name=agent.name))}


@register.simple_tag
def questions_about(card: Scorecard) -> list[dict[str, Any]]:
    """The whole trace, and then each judge that has scored it, with the label on each."""
    trace, labels = card.trace, {label.judge_id: label for label in labels_on(card.trace)}
    scored = {score.name for score in card.graded if score.source == LLM_JUDGE}
    judges = [e for e in evaluators_of(trace.workspace_id, trace.agent_id) if e.name in scored] if scored else []
    return [{"judge": judge, "label": labels.get(judge.id if judge else None)} for judge in (None, *judges)]


@register.simple_tag
def replayable_count(judge: Evaluator) -> int:
    return replayable(judge).count()


@register.simple_tag
def trend_bars(counts: Sequence[int]) -> SafeString:
    heights = [max(1, round(count / max(1, *counts) * BAR_HEIGHT)) for count in counts]
    bars = (
        (step * BAR_WIDTH, BAR_HEIGHT - height, BAR_WIDTH - 1, height, "--bad-fill" if count else "--line-strong")
        for step, (count, height) in enumerate(zip(counts, heights, strict=True))
    )
    return format_html(
        '<svg width="{}" height="{}" role="img" aria-label="Over time: {}">{}</svg>',
        len(counts) * BAR_WIDTH,
        BAR_HEIGHT,
        ", ".join(map(str, counts)),
        format_html_join("", '<rect x="{}" y="{}" width="{}" height="{}" fill="var({})"/>', bars),
    )
