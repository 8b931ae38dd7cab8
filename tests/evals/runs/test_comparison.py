import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evals.verdicts.rates import wilson
from tests.evals.runs.helpers import results, upload


def compare(api, before, after, query=""):
    baseline, candidate = (
        upload(api, results(**cases), label=str(n)).json()["id"] for n, cases in enumerate([before, after])
    )
    path = f"runs/{candidate}/compare?baseline={baseline}{query}"
    return api.get(path).json(), f"/{path}"


def test_changed_cases_come_first_and_unpaired_ones_are_listed_but_not_counted(api, signed_in):
    before = {"same": "P", "gone": "F", "broke": "P", "mended": "F", "lost": "P", "quiet": "S"}
    after = {"same": "P", "new": "F", "broke": "F", "mended": "P", "lost": "E", "quiet": "P"}
    compared, url = compare(api, before, after)
    assert [(case["name"], case["change"]) for case in compared["cases"]] == [
        ("broke", "regressed"),
        ("mended", "improved"),
        ("lost", "not_counted"),
        ("quiet", "not_counted"),
        ("new", "only_candidate"),
        ("gone", "only_baseline"),
        ("same", "unchanged"),
    ]
    assert (compared["test"]["paired"], compared["test"]["difference"], compared["newly_failing"]) == (3, 0, 1)
    page = signed_in.get(url).text
    assert "too few to tell" in page
    assert "It lacks 30." in page


@pytest.mark.parametrize(
    ("before", "after", "newly"),
    [("PPP", "PPF", 1), ("PF", "FF", 1), ("PF", "FP", 0), ("PPF", "PFF", 0), ("P", "EP", 0)],
)
def test_a_flaky_case_is_newly_failing_only_once_it_never_passes(api, before, after, newly):
    assert compare(api, {"a": before}, {"a": after}, "&newly_failing=true")[0]["total"] == newly


def test_repeats_narrow_neither_the_test_nor_the_rates_interval(api):
    compared, _ = compare(api, {"a": "P" * 20, "b": "P" * 20}, {"a": "F" * 20, "b": "P" * 20})
    assert (compared["test"]["conclusion"], compared["test"]["regressed"]) == ("no clear difference", 1)
    for rate in (compared["candidate"]["pass_rate"], api.get("runs").json()["runs"][0]["pass_rate"]):
        assert (rate["total"], rate["low"], rate["high"]) == (40, *wilson(0.5, 2))


def test_the_number_of_queries_does_not_grow_with_the_run(api, signed_in):
    counts = []
    for size in (2, 60):
        compared, url = compare(api, {f"c{n}": "P" for n in range(size)}, {f"c{n}": "F" for n in range(size)})
        with CaptureQueriesContext(connection) as queries:
            for page in (url, compared["candidate"]["url"], "/runs"):
                assert signed_in.get(page).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert compared["test"]["conclusion"] == "worse"
