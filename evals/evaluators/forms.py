"""The Add and Edit forms. A free check's fields follow from its settings' types."""

import json
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from django.http import QueryDict
from msgspec import Meta, inspect

from decimal_web.errors import Invalid
from decimal_web.params import from_fields
from decimal_web.text import Name, as_text, check_depth, convert, parse_json, without_nul
from evals.evaluators.catalog import OWN_RUBRIC, Template, find_template
from evals.evaluators.checks import CHECKS
from evals.evaluators.definition import Definition
from evals.evaluators.drafts import EvaluatorEdit, NewEvaluator
from evals.evaluators.models import Evaluator
from evals.verdicts.terms import Area

Kind = Literal["checkbox", "whole", "number", "text", "lines", "json"]
_KINDS: dict[type[inspect.Type], Kind] = {
    inspect.BoolType: "checkbox",
    inspect.IntType: "whole",
    inspect.FloatType: "number",
    inspect.StrType: "text",
    inspect.ListType: "lines",
    inspect.DictType: "json",
}


class SettingField(NamedTuple):
    name: str
    label: str
    help: str
    kind: Kind
    required: bool
    nullable: bool
    value: Any

    @property
    def text(self) -> str:
        if self.kind == "lines":
            return "\n".join(self.value or [])
        if self.kind == "json" and self.value is not None:
            return json.dumps(self.value, indent=2, ensure_ascii=False)
        return as_text(self.value).removesuffix(".0") if self.kind == "number" else as_text(self.value)

    def read(self, text: str) -> Any:
        if self.kind == "checkbox":
            return bool(text)
        if self.kind == "lines":
            return [line for line in text.splitlines() if line.strip()]
        if not text.strip() and (self.nullable or self.kind != "text"):
            return None if self.nullable else self.value
        try:
            if self.kind == "json":
                check_depth(value := parse_json(text, keep_nul=False))
                return value
            return convert(text, {"whole": int, "number": float, "text": str}[self.kind], strict=False)
        except Invalid as refusal:
            raise Invalid(f"{self.label}: {refusal}") from None


def setting_fields(template_id: str, settings: dict[str, Any]) -> list[SettingField]:
    if template_id not in CHECKS:
        return []
    info = inspect.type_info(CHECKS[template_id])
    assert isinstance(info, inspect.StructType)
    return [_setting_field(field, settings) for field in info.fields]


def _setting_field(field: inspect.Field, settings: dict[str, Any]) -> SettingField:
    shape, nullable = field.type, False
    about: dict[str, Any] = {}
    while isinstance(shape, inspect.Metadata | inspect.UnionType):
        if isinstance(shape, inspect.Metadata):
            about, shape = (shape.extra_json_schema or {}) | about, shape.type
        else:
            nullable, shape = True, next(each for each in shape.types if not isinstance(each, inspect.NoneType))
    default = None if field.default is msgspec.NODEFAULT else field.default
    label, kind = about.get("title", field.name), _KINDS[type(shape)]
    value = settings.get(field.name, default)
    return SettingField(field.name, label, about.get("description", ""), kind, field.required, nullable, value)


class EvaluatorForm(msgspec.Struct, kw_only=True):
    """All but a free check's settings, whose inputs are named `setting_NAME`."""

    template: Name = OWN_RUBRIC.name
    agent_name: Name | None = None
    every_agent: bool = False
    name: Name | None = None
    display_name: str = ""
    category: Area | None = None
    prompt_template: str = ""
    threshold: float | None = None
    model: str = ""
    sampling_percent: Annotated[float, Meta(ge=0, le=100)] = 100
    filter_status: str | None = None
    filter_environment: str | None = None
    filter_kind: str | None = None
    filter_tool: str | None = None
    filter_model: str | None = None
    filter_metadata: str = ""
    score_existing: bool = False

    @property
    def agent(self) -> str | None:
        return None if self.every_agent else self.agent_name


def template_named(name: str) -> Template:
    return OWN_RUBRIC if name == OWN_RUBRIC.name else find_template(name)


def new_from(posted: QueryDict) -> NewEvaluator:
    form = from_fields(posted, EvaluatorForm)
    template = template_named(form.template)
    if template is OWN_RUBRIC and not form.prompt_template.strip():
        raise Invalid("Write the rubric first.")
    more = {"agent_name": form.agent, "template_id": template.id or None, "name": form.name}
    new: NewEvaluator = convert(_fields(posted, form, template.id) | more, NewEvaluator)
    return new


def edit_from(posted: QueryDict, evaluator: Evaluator) -> EvaluatorEdit:
    fields = _fields(posted, from_fields(posted, EvaluatorForm), evaluator.definition.template)
    # The form cannot show whether a value is text or a number, and the filter does not tell them apart.
    stored = evaluator.definition.filters.metadata
    if fields["filters"]["metadata"] == {key: as_text(value) for key, value in stored.items()}:
        fields["filters"]["metadata"] = stored
    edit: EvaluatorEdit = convert(fields, EvaluatorEdit)
    return edit


def draft_from(posted: QueryDict, evaluator: Evaluator) -> Definition:
    """What the evaluator would become if its Edit form were saved."""
    return edit_from(posted, evaluator).applied_to(evaluator.definition)


def _fields(posted: QueryDict, form: EvaluatorForm, template_id: str) -> dict[str, Any]:
    filters = {name: getattr(form, f"filter_{name}") for name in ("status", "environment", "kind", "tool", "model")}
    return {
        "display_name": form.display_name,
        "category": form.category,
        "settings": {
            field.name: field.read(without_nul(posted.get(f"setting_{field.name}", "")))
            for field in setting_fields(template_id, {})
        },
        "prompt_template": form.prompt_template,
        "threshold": form.threshold,
        "model": form.model,
        "sampling_rate": round(form.sampling_percent / 100, 12),
        "filters": filters | {"metadata": _metadata(form.filter_metadata)},
    }


def _metadata(text: str) -> dict[str, str]:
    pairs = [line.partition("=") for line in text.splitlines() if line.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise Invalid("Write each metadata filter as key=value, on a line of its own.")
    return {key.strip(): value.strip() for key, _, value in pairs}
