"""Judges against a scripted provider, in both wire formats."""

import pytest

from decimal_web.jobs.tasks import run_jobs
from evals.evaluators.tasks import run_free_checks, run_judges


@pytest.fixture(params=["openai", "anthropic"])
def provider(request, judge, settings):
    judge.configure(settings, request.param)
    return judge


@pytest.fixture
def work(db):
    """Only the loops that a judge's work goes through: these tests take many turns of them."""

    def run():
        while any([run_judges.step(), run_free_checks.step(), run_jobs.step()]):
            pass

    return run
