from random import Random
from statistics import median

import pytest
from scipy.stats import chi2_contingency

from benchmarks.regression_alerts import SETTINGS, first_alerts
from evals.alerts import sequential
from evals.alerts.falls import find_fall, is_over
from evals.alerts.series import PASS_RATE, Check, Point, Series, Turn, series_of

NEEDED = sequential.threshold(6, 30_000)


def steady(count, one_fails_in):
    return [float(number % one_fails_in > 0) for number in range(count)]


def series(*parts):
    """From pairs of a version and its values."""
    values = [(version, value) for version, values in parts for value in values]
    return Series(PASS_RATE, [Point(time, version, value) for time, (version, value) in enumerate(values)])


def test_the_evidence_is_half_of_scipys_g_statistic():
    split = sequential.split_at(steady(500, 10) + steady(100, 4), 500)
    g = chi2_contingency([[450, 50], [75, 25]], correction=False, lambda_="log-likelihood").statistic
    assert split.evidence == pytest.approx(g / 2)


@pytest.mark.parametrize(
    "values",
    [
        [],
        steady(3000, 10),
        [1.0] * 2000 + [0.0] * 4,
        [0.0] * 500,
        steady(500, 2) + [1.0] * 500,
        [1.0] * 30 + [0.0] * 20,
    ],
    ids=["empty", "steady", "four failures", "always failing", "a rise", "too little traffic"],
)
def test_no_fall(values):
    assert sequential.find_fall(values, NEEDED) is None


def test_a_fall_from_90_to_80_percent_is_caught_within_400_traces():
    random, setting = Random(1), SETTINGS["The pass rate is 90%"]
    caught = [first_alerts(random, setting, [0.9] * 7000 + [0.8] * 1500, 7000)[0] for _ in range(25)]
    assert median(caught) - 7000 < 400


def test_a_version_is_blamed_only_for_a_fall_that_began_with_it():
    with_it = find_fall(series(("v1", steady(500, 10)), ("v2", steady(200, 3)), ("v3", steady(200, 3))), NEEDED)
    assert (with_it.version, with_it.since_us) == ("v2", 500)
    later = find_fall(series(("v1", steady(500, 10)), ("v2", steady(500, 10) + steady(200, 3))), NEEDED)
    assert later.version is None
    assert abs(later.since_us - 1000) < 15


def test_a_canary_is_compared_with_the_version_beside_it_until_it_is_withdrawn():
    parts = [part for n in range(40) for part in (("v1", steady(40, 20)), ("v2", [float(n % 2)]))]
    fall = find_fall(series(*parts), NEEDED)
    assert (fall.version, fall.after) == ("v2", 0.5)
    assert not is_over(fall, series(*parts, ("v1", steady(100, 20))), NEEDED)
    assert is_over(fall, series(*parts, ("v1", steady(300, 20))), NEEDED)


def test_a_fall_that_is_over_is_not_reported():
    assert find_fall(series(("", steady(2000, 20) + steady(300, 2) + steady(200, 20))), NEEDED) is None


def test_a_conversation_counts_once():
    check = Check("tone", "custom")
    turns = [Turn(n, n, "one" if n < 4 else "", "", n > 0, {check: n > 0}) for n in range(5)]
    assert [[point.passed for point in each.points] for each in series_of(turns).values()] == [[0.75, 1]] * 2
