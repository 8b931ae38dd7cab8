"""What the Versions tab, the prompt tab's pass rates and the trace page's training verdict show."""

from collections.abc import Sequence
from typing import Any

from django import template

from decimal_web.api.replies import Slice
from decimal_web.params import from_fields
from evals.compatibility import targets, versions
from evals.compatibility.impact import impact_of_target
from evals.compatibility.overrides import overrides_of
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import COMPAT_ENGINE, TrainingVerdict
from traces.agents.models import Agent, PromptVersion, Version
from traces.agents.prompts import version_name

MOST_CHOICES = 100

register = template.Library()


@register.simple_tag(takes_context=True)
def agent_versions(context: template.RequestContext, agent: Agent) -> versions.AgentVersions:
    return versions.list_versions(agent, from_fields(context.request.GET, Slice).offset)


@register.simple_tag
def compatibility_of(agent: Agent) -> dict[str, Any]:
    target = targets.target_of(agent)
    choices = agent.versions.filter(kind=Version.Kind.MANIFEST).order_by("-id").values_list("name", flat=True)
    return {
        "target": target,
        "version": targets.target_version(target),
        "impact": impact_of_target(target),
        "choices": list(choices[:MOST_CHOICES]),
    }


@register.simple_tag
def with_results(agent: Agent, prompts: Sequence[PromptVersion]) -> list[tuple[PromptVersion, versions.VersionResults]]:
    results = versions.results_by_version(agent, [version_name(prompt.number) for prompt in prompts])
    return list(zip(prompts, results.values(), strict=True))


@register.simple_tag
def training_of(card: Scorecard) -> dict[str, Any]:
    return {
        "is_scored": any(source == COMPAT_ENGINE for _, source in card.scores),
        "target": targets.target_version(targets.target_of(card.trace.agent)),
        "overrides": overrides_of(card.trace),
        "choices": list(TrainingVerdict),
    }
