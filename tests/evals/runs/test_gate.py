from fractions import Fraction
from xml.etree import ElementTree

import msgspec
import pytest

from evals.runs.cli.gate import GateResult, Rules, apply_rules, overall
from evals.runs.cli.options import share
from evals.runs.cli.reports import GateReport
from evals.runs.shapes import CaseList, RunComparison, RunDetail
from tests.evals.runs.helpers import results, upload

PASS, FAIL, UNKNOWN = GateResult
HALF = Rules(Fraction(1, 2))


def read(reply, shape):
    return msgspec.json.decode(reply.content, type=shape)


def run_of(api, letters, label=""):
    return read(upload(api, results(**{f"c{n}": letter for n, letter in enumerate(letters)}), label=label), RunDetail)


@pytest.mark.parametrize(
    ("letters", "rules", "result"),
    [
        ("PPPPPPPFFF", Rules(share("0.7")), PASS),
        ("PPPPPPPFFF", Rules(share("70.1%")), FAIL),
        ("PFSSS", HALF, PASS),
        ("SS", Rules(Fraction(0)), UNKNOWN),
        ("PPPE", HALF, UNKNOWN),
        ("PFFE", HALF, UNKNOWN),
        ("PFFFE", HALF, FAIL),
        ("PPPE", HALF._replace(max_errors=1), PASS),
    ],
)
def test_a_least_pass_rate(api, letters, rules, result):
    assert overall(apply_rules(rules, run_of(api, letters), None)) is result


@pytest.mark.parametrize(
    "change",
    [
        {"source": "evaluate"},
        {"state": "running"},
        {"state": "stopped"},
        {"scoring": 1},
        {"unread_lines": 1},
        {"expected_cases": 3},
    ],
)
def test_it_cannot_tell_about_a_run_that_may_be_incomplete(api, change):
    assert overall(apply_rules(HALF, msgspec.structs.replace(run_of(api, "PP"), **change), None)) is UNKNOWN


@pytest.mark.parametrize(
    ("before", "after", "rule", "result"),
    [
        ("PPF", "PFP", "no_new_failures", FAIL),
        ("PF", "PFF", "no_new_failures", PASS),
        ("PE", "PF", "no_new_failures", UNKNOWN),
        ("PS", "SP", "no_new_failures", UNKNOWN),
        ("PPPPPP", "PFFFFF", "not_worse", PASS),
        ("PPPPPP", "FFFFFF", "not_worse", FAIL),
    ],
)
def test_rules_against_a_baseline(api, before, after, rule, result):
    baseline, run = run_of(api, before, "main"), run_of(api, after)
    comparison = read(api.get(f"runs/{run.id}/compare?baseline={baseline.id}"), RunComparison)
    assert overall(apply_rules(Rules(**{rule: True}), run, comparison)) is result


def test_a_cases_text_stays_text_in_the_reports(api):
    name = "[x](https://example.com) | <b>@team\n::error::\x1b[2J"
    run = read(upload(api, results(**{name: "F", "b": "P", "c": "S"})), RunDetail)
    cases = read(api.get(f"runs/{run.id}/cases"), CaseList).cases
    report = GateReport(apply_rules(HALF, run, None), "http://localhost", run, None, cases)
    for raw in ("[x](", "https://", "<b>", "@team", "\n::", "\x1b"):
        assert raw not in report.markdown()
    assert f"(http://localhost{cases[0].url})" in report.markdown()
    suite = ElementTree.fromstring(report.junit())[1]
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    assert suite[0].get("name").startswith("[x](https://example.com) | <b>")
