import random

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.weightstats import DescrStatsW

from evals.runs.paired import case_difference, mcnemar_p, mean_interval, paired_test


def flips(improved, regressed, unchanged):
    return [1.0] * improved + [-1.0] * regressed + [0.0] * unchanged


@pytest.mark.parametrize(("up", "down"), [(1, 0), (5, 0), (0, 6), (8, 1), (7, 7), (30, 55), (4900, 5100), (0, 2000)])
def test_the_p_value_agrees_with_scipy_and_statsmodels(up, down):
    assert mcnemar_p(up, down) == pytest.approx(binomtest(up, up + down).pvalue)
    assert mcnemar_p(up, down) == pytest.approx(mcnemar([[3, up], [down, 4]], exact=True).pvalue)


@pytest.mark.parametrize("differences", [flips(9, 2, 40), flips(0, 0, 12), [1 / 3, -2 / 3, 0, 1, 0, 0, 0.5, 0]])
def test_the_interval_agrees_with_statsmodels(differences):
    sample = DescrStatsW(numpy.array([*differences, 1, -1]))
    margin = 1.959964 * sample.std / sample.nobs**0.5
    assert mean_interval(differences) == pytest.approx((sample.mean - margin, sample.mean + margin))


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 3000))
def test_without_repeats_the_exact_test_decides_and_the_interval_agrees(up, down, unchanged):
    test = paired_test(flips(up, down, unchanged))
    clear = up + down > 0 and binomtest(up, up + down).pvalue < 0.05
    assert test.conclusion == (("better" if up > down else "worse") if clear else "no clear difference")
    assert test.low <= test.difference <= test.high
    assert (test.low <= 0 <= test.high) == (not clear)


def test_five_flips_are_too_few_and_six_are_enough():
    assert "too few to tell" in paired_test(flips(5, 0, 3)).explanation
    assert paired_test(flips(6, 0, 3)).conclusion == "better"
    assert paired_test([]).difference is None


def test_repeats_of_one_case_are_one_case():
    test = paired_test([case_difference([False] * 50, [True] * 50)])
    assert (test.conclusion, test.improved, test.p_value) == ("no clear difference", 1, 1)


@pytest.mark.parametrize(("cases", "before", "after"), [(10, 1, 1), (200, 1, 1), (40, 5, 5), (60, 1, 5)])
def test_an_unchanged_flaky_agent_rarely_looks_changed(cases, before, after):
    draw = random.Random(5).random
    chances = [draw() ** 0.3 for _ in range(cases)]

    def attempts(chance, count):
        return [draw() < chance for _ in range(count)]

    tests = [
        paired_test([case_difference(attempts(c, before), attempts(c, after)) for c in chances]) for _ in range(600)
    ]
    assert sum(test.conclusion != "no clear difference" for test in tests) <= 0.05 * len(tests)


def test_the_interval_covers_a_true_difference():
    draw = random.Random(7).random
    tests = [paired_test([(draw() < 0.85) - (draw() < 0.7) for _ in range(60)]) for _ in range(1000)]
    assert sum(test.low <= 0.15 <= test.high for test in tests) >= 940


def test_many_small_gains_do_not_outweigh_a_few_large_losses():
    test = paired_test([0.1] * 20 + [-1.0] * 3)
    assert test.p_value < 0.05 and test.difference < 0 and test.conclusion == "no clear difference"
    assert "different amounts" in test.explanation
