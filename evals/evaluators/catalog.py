"""The templates that evaluators are made from."""

from inspect import cleandoc
from typing import NamedTuple

import msgspec

from decimal_web.errors import Invalid
from evals.evaluators.checks import CHECKS
from evals.evaluators.definition import Definition
from evals.evaluators.judges.rubric import RUBRICS
from evals.verdicts.terms import DETERMINISTIC, LLM_JUDGE, Area


class Template(NamedTuple):
    id: str
    title: str
    description: str
    area: Area
    eval_type: str

    @property
    def is_judge(self) -> bool:
        return self.eval_type == LLM_JUDGE

    @property
    def name(self) -> str:
        return self.id or OWN_RUBRIC_NAME

    @property
    def definition(self) -> Definition:
        return Definition(template=self.id, area=self.area)

    @property
    def needs_settings(self) -> bool:
        """Whether the user must fill something in before it can run."""
        if self.is_judge:
            return not self.id
        try:
            msgspec.convert({}, CHECKS[self.id])
        except msgspec.ValidationError:
            return True
        return False


OWN_RUBRIC_NAME = "rubric"
OWN_RUBRIC = Template("", "Your own rubric", "Ask a question of your own about each trace.", Area.CUSTOM, LLM_JUDGE)
# Free checks first.
TEMPLATES = {
    name: Template(name, check.title, " ".join(cleandoc(check.__doc__ or "").split()), check.area, DETERMINISTIC)
    for name, check in CHECKS.items()
} | {name: Template(name, rubric.title, rubric.question, rubric.area, LLM_JUDGE) for name, rubric in RUBRICS.items()}


def find_template(template_id: str) -> Template:
    """The client's help text calls a judge `helpfulness_judge`, so that ending is understood."""
    template = TEMPLATES.get(template_id.removesuffix("_judge"))
    if template is None:
        raise Invalid(f"There is no template {template_id!r}. The templates are {', '.join(TEMPLATES)}.")
    return template


def area_of_template(name: str) -> Area | None:
    return TEMPLATES[name].area if name in TEMPLATES else None


def area_of_grade(name: str, category: str) -> Area:
    """For a check from elsewhere. A bare "quality" is what the client sends for every score, so it names no area."""
    category = category.strip().lower()
    named = category.removeprefix("quality:")
    if category != "quality" and named in Area.__members__.values():
        return Area(named)
    return area_of_template(name) or Area.QUALITY
