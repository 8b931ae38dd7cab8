from random import Random

import pytest
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from benchmarks.corrected_rates import simulate
from evals.review.agreement import Confusion, Trust, corrected_rate


@pytest.mark.parametrize("cells", [(80, 3, 9, 28), (5, 20, 20, 5), (40, 0, 0, 2), (0, 1, 3, 9)])
def test_statistics_equal_those_of_statsmodels(cells):
    confusion = Confusion(*cells)
    assert confusion.kappa == pytest.approx(cohens_kappa([cells[:2], cells[2:]], return_results=False))
    for rate, hits, misses in (
        (confusion.true_positive_rate, cells[0], cells[2]),
        (confusion.true_negative_rate, cells[3], cells[1]),
    ):
        assert (rate.low, rate.high) == pytest.approx(proportion_confint(hits, hits + misses, method="wilson"))


def test_kappa_is_undefined_when_nobody_ever_fails_a_trace():
    assert Confusion(true_pass=40).kappa is None
    assert Confusion().kappa is None


@pytest.mark.parametrize(
    ("cells", "trust"),
    [
        ((20, 0, 0, 9), Trust.NOT_VALIDATED),
        ((20, 1, 5, 4), Trust.VALIDATED),
        ((60, 0, 0, 4), Trust.NOT_VALIDATED),
        ((20, 0, 10, 0), Trust.UNRELIABLE),
        ((50, 4, 0, 6), Trust.UNRELIABLE),
    ],
)
def test_trust(cells, trust):
    assert Confusion(*cells).trust is trust


def test_a_judges_86_percent_is_corrected_to_95():
    # It passes 90% of good answers and fails 85% of bad ones.
    estimate = corrected_rate(Confusion(342, 3, 38, 17), judge_rate=0.8625)
    assert estimate.rate == pytest.approx(0.95)
    assert 0.92 < estimate.low < 0.95 < estimate.high < 0.97


def test_the_labels_stand_alone_when_none_met_one_of_the_judges_answers():
    estimate = corrected_rate(Confusion(true_pass=36, false_pass=4), judge_rate=0.97)
    assert estimate.rate == 0.9
    assert (estimate.low, estimate.high) == pytest.approx(proportion_confint(36, 40, method="wilson"), abs=0.005)


@pytest.mark.parametrize("true_rate", [0.6, 0.95])
def test_the_interval_holds_the_truth_and_is_no_wider_than_the_labels_alone(true_rate):
    held, width, alone = simulate(true_rate, (0.9, 0.85), 100, 1000, Random(1))
    assert held >= 0.93
    assert width <= alone
