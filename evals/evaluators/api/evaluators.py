"""The endpoints that list, add, edit and remove evaluators."""

from datetime import datetime
from typing import Annotated, Any, Self

import msgspec
from django.db import transaction

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.clock import to_datetime
from decimal_web.jobs.views import JobProgress
from decimal_web.text import Name
from evals.evaluators import lifecycle
from evals.evaluators.catalog import TEMPLATES, Template
from evals.evaluators.checks import CHECKS
from evals.evaluators.definition import Definition, EvaluatorFilters
from evals.evaluators.drafts import EvaluatorEdit, NewEvaluator
from evals.evaluators.existing import score_existing
from evals.evaluators.judges.rubric import RUBRICS
from evals.evaluators.lookup import by_public_id, find_evaluator, listed_for, running_jobs
from evals.evaluators.models import Evaluator, Listed, RegisteredCheck
from evals.evaluators.registered import CheckToRegister, register_checks
from evals.verdicts.figures import agent_id_of
from evals.verdicts.terms import Area

CLIENT = "client"


class EvaluatorInfo(msgspec.Struct, kw_only=True):
    """`eval_type` is `deterministic`, `llm_judge`, or `client` for a check that runs in your own process."""

    id: str
    name: str
    display_name: str
    description: str
    eval_type: str
    category: str
    enabled: bool
    agent_name: str | None
    created_at: datetime
    version: int | None = None
    template_id: str | None = None
    settings: dict[str, Any] = {}
    prompt_template: str | None = None
    threshold: float | None = None
    model: str | None = None
    sampling_rate: float | None = None
    filters: EvaluatorFilters | None = None
    source_location: str | None = None

    @classmethod
    def of(cls, listed: Listed, **more: Any) -> Self:
        if isinstance(listed, Evaluator):
            definition = listed.definition
            more |= {
                "display_name": listed.display_name,
                "eval_type": listed.eval_type,
                "enabled": listed.enabled,
                "version": listed.version,
                "template_id": definition.template or None,
                "settings": definition.settings,
                "prompt_template": definition.prompt_template or None,
                "threshold": definition.threshold,
                "model": definition.model or None,
                "sampling_rate": definition.sampling_rate,
                "filters": definition.filters,
            }
        elif isinstance(listed, RegisteredCheck):
            location = listed.source_location or None
            more |= {"display_name": listed.name, "eval_type": CLIENT, "enabled": True, "source_location": location}
        return cls(
            id=listed.public_id,
            name=listed.name,
            description=listed.description,
            category=listed.area,
            agent_name=listed.agent_name,
            created_at=to_datetime(listed.created_us),
            **more,
        )


class EvaluatorVersionInfo(msgspec.Struct):
    version: int
    author: str
    created_at: datetime
    definition: Definition


class EvaluatorDetail(EvaluatorInfo, kw_only=True):
    versions: list[EvaluatorVersionInfo]
    job: Annotated[JobProgress | None, msgspec.Meta(description="The scoring of existing traces, while it runs.")]


class EvaluatorList(msgspec.Struct):
    evaluators: list[EvaluatorInfo]


class EvaluatorQuery(msgspec.Struct):
    agent_name: Name | None = None


class EvaluatorToAdd(NewEvaluator, kw_only=True):
    """From `template_id`, or from a rubric of your own in `prompt_template`."""

    score_existing: Annotated[bool, msgspec.Meta(description="Also score the traces that are there already.")] = False


class EvaluatorRemoval(msgspec.Struct):
    delete_scores: bool = False


class EvaluatorRemoved(msgspec.Struct):
    id: str
    deleted: bool
    job: Annotated[JobProgress | None, msgspec.Meta(description="Clears older traces, when there are many.")]


class EvaluatorTemplate(msgspec.Struct):
    id: str
    name: str
    display_name: str
    description: str
    eval_type: str
    category: Area
    settings_schema: dict[str, Any] | None
    rubric: str | None

    @classmethod
    def of(cls, template: Template) -> Self:
        key, judge = template.id, template.is_judge
        schema = None if judge else msgspec.json.schema(CHECKS[key])["$defs"][CHECKS[key].__name__]
        rubric = RUBRICS[key].text if judge else None
        return cls(key, key, template.title, template.description, template.eval_type, template.area, schema, rubric)


class EvaluatorTemplates(msgspec.Struct):
    templates: list[EvaluatorTemplate]
    categories: list[Area]


class ChecksToRegister(msgspec.Struct):
    evaluators: Annotated[list[CheckToRegister], msgspec.Meta(max_length=1000)]


class RegisteredChecks(msgspec.Struct):
    registered: list[EvaluatorInfo]
    total: int


@needs(Need.READ)
def list_templates() -> EvaluatorTemplates:
    """The free checks and the judges that an evaluator can be made from."""
    return EvaluatorTemplates([EvaluatorTemplate.of(template) for template in TEMPLATES.values()], list(Area))


@needs(Need.READ)
def list_evaluators(caller: Caller, query: EvaluatorQuery) -> EvaluatorList:
    """The workspace's evaluators and registered checks, or all that apply to one agent."""
    listed: list[Listed] = []
    for model in (Evaluator, RegisteredCheck):
        if query.agent_name:
            listed += listed_for(model, caller.workspace_id, agent_id_of(caller.workspace_id, query.agent_name))
        else:
            listed += model.objects.filter(workspace_id=caller.workspace_id).select_related("agent").order_by("id")
    return EvaluatorList([EvaluatorInfo.of(each) for each in listed])


@needs(Need.WRITE)
def add_evaluator(caller: Caller, body: EvaluatorToAdd) -> EvaluatorDetail:
    """Add an evaluator, which scores traces as they arrive."""
    with transaction.atomic():
        evaluator = lifecycle.add_evaluator(caller, body)
        if body.score_existing:
            score_existing(caller, evaluator)
    return _detail(evaluator)


@needs(Need.READ)
def get_evaluator(caller: Caller, evaluator_id: str) -> EvaluatorDetail:
    """One evaluator, with its versions."""
    return _detail(find_evaluator(caller.workspace_id, evaluator_id))


@needs(Need.WRITE)
def edit_evaluator(caller: Caller, evaluator_id: str, body: EvaluatorEdit) -> EvaluatorDetail:
    """Edit, pause or resume an evaluator. A change to what it does makes a new version."""
    evaluator = find_evaluator(caller.workspace_id, evaluator_id)
    lifecycle.edit_evaluator(caller, evaluator, body)
    return _detail(evaluator)


@needs(Need.WRITE)
def remove_evaluator(caller: Caller, evaluator_id: str, query: EvaluatorRemoval) -> EvaluatorRemoved:
    """Remove an evaluator or a registered check. An evaluator's scores stay, unless `delete_scores` is set."""
    if check := by_public_id(RegisteredCheck, caller.workspace_id, evaluator_id):
        with transaction.atomic():
            check.delete()
            caller.audit("evaluator.removed", f"{check.name} (registered by the client)")
        return EvaluatorRemoved(check.public_id, True, None)
    evaluator = find_evaluator(caller.workspace_id, evaluator_id)
    job = lifecycle.remove_evaluator(caller, evaluator, delete_scores=query.delete_scores)
    return EvaluatorRemoved(evaluator.public_id, True, JobProgress.of(job) if job else None)


@needs(Need.SEND)
def register_client_checks(caller: Caller, body: ChecksToRegister) -> RegisteredChecks:
    """Name checks that run in your own process, so that they are listed. The server never runs them."""
    registered = register_checks(caller.workspace_id, body.evaluators)
    return RegisteredChecks([EvaluatorInfo.of(check) for check in registered], len(registered))


def _detail(evaluator: Evaluator) -> EvaluatorDetail:
    versions = [
        EvaluatorVersionInfo(version.number, version.author, version.created_at, version.definition)
        for version in evaluator.versions.order_by("number")
    ]
    job = running_jobs(evaluator).first()
    return EvaluatorDetail.of(evaluator, versions=versions, job=JobProgress.of(job) if job else None)
