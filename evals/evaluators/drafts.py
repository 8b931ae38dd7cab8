"""What a caller sends to add or edit an evaluator, and the definition that follows from it."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from decimal_web.errors import Invalid
from decimal_web.limits import NAME_LENGTH
from decimal_web.text import Name
from evals.evaluators.catalog import OWN_RUBRIC, TEMPLATES, Template, find_template
from evals.evaluators.definition import Definition, EvaluatorFilters, ModelName, RubricText, Share
from evals.evaluators.judges.rubric import RUBRICS
from evals.verdicts.terms import Area

LARGEST_SETTINGS = 200_000


class EvaluatorEdit(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """What is left out or null stays as it is, but a null `threshold` goes back to the default."""

    display_name: Annotated[str, Meta(max_length=NAME_LENGTH)] | None = None
    description: Annotated[str, Meta(max_length=2000)] | None = None
    enabled: bool | None = None
    category: Area | None = None
    settings: Annotated[dict[str, Any], Meta(description="A free check's: see its `settings_schema`.")] | None = None
    prompt_template: RubricText | None = None
    threshold: Share | UnsetType | None = UNSET
    model: Annotated[ModelName, Meta(description="Another model of the judge's provider.")] | None = None
    sampling_rate: Share | None = None
    filters: EvaluatorFilters | None = None

    def applied_to(self, definition: Definition) -> Definition:
        names = ("settings", "prompt_template", "model", "sampling_rate", "filters")
        changes = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        if self.category:
            changes["area"] = self.category
        if self.threshold is not UNSET:
            changes["threshold"] = self.threshold
        return _checked(msgspec.structs.replace(definition, **changes))


class NewEvaluator(EvaluatorEdit, kw_only=True):
    """From `template_id`, or from a rubric of your own in `prompt_template`."""

    agent_name: Annotated[Name, Meta(description="Without one, it runs on every agent.")] | None = None
    template_id: Name | None = None
    name: Name | None = None
    eval_type: Literal["deterministic", "llm_judge"] | None = None

    @property
    def template(self) -> Template:
        if self.template_id:
            template = find_template(self.template_id)
        elif self.prompt_template:
            template = OWN_RUBRIC
        elif self.name in TEMPLATES:
            template = TEMPLATES[self.name]
        else:
            raise Invalid("Give a `template_id`, or a rubric of your own in `prompt_template`.")
        if self.eval_type not in (None, template.eval_type):
            raise Invalid(f"`eval_type` must be {template.eval_type} for {template.id or 'a `prompt_template`'}.")
        return template

    @property
    def definition(self) -> Definition:
        template = self.template
        definition = self.applied_to(template.definition)
        # The client's command line sends "quality" unless it is told otherwise, so that never moves a template.
        if template.id and self.category == Area.QUALITY:
            definition.area = template.area
        return definition


def _checked(definition: Definition) -> Definition:
    """Written out in full and in one way, so that two definitions that mean the same are equal."""
    definition.prompt_template = definition.prompt_template.replace("\r\n", "\n").strip()
    definition.model = definition.model.strip()
    if not definition.is_judge:
        if definition.prompt_template or definition.model:
            raise Invalid(f"{definition.template} is a free check, so it takes no `prompt_template` or `model`.")
        if len(msgspec.json.encode(definition.settings)) > LARGEST_SETTINGS:
            raise Invalid(f"`settings` may hold {LARGEST_SETTINGS:,} bytes at most.")
        definition.settings = msgspec.json.decode(msgspec.json.encode(definition.check()))
    elif definition.settings:
        raise Invalid("A judge takes no `settings`. It has `prompt_template`, `threshold` and `model`.")
    elif not definition.template and not definition.prompt_template:
        raise Invalid("`prompt_template` must hold the rubric.")
    elif definition.template and definition.prompt_template == RUBRICS[definition.template].text:
        definition.prompt_template = ""
    return definition
