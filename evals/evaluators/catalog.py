"""The templates that evaluators are made from."""

from evals.verdicts.terms import Area


def area_of_template(name: str) -> Area | None:
    return None
