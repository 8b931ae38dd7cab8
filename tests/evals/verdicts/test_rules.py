import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from evals.verdicts.rates import Rate
from evals.verdicts.rules import Grade, eval_reasons, eval_verdict, training_verdict


def direct(*scores):
    return [Grade(f"d{index}", score, score >= 0.5, True) for index, score in enumerate(scores)]


def pushed(*scores):
    return [Grade(f"p{index}", score, score >= 0.5, False) for index, score in enumerate(scores)]


@pytest.mark.parametrize(
    ("grades", "verdict"),
    [
        ([], None),
        (direct(0.5), "pass"),
        (direct(0.49), "review"),
        (direct(0.4), "review"),
        (direct(0.399), "fail"),
        (direct(0.7, 0.1), "review"),
        (direct(1, 1, 1, 1, 1, 0), "review"),
        (direct(1, 0, 0), "fail"),
        ([Grade("lenient", 0.1, True, True)], "pass"),
        ([Grade("strict", 0.9, False, True)], "review"),
        (pushed(0.75), "pass"),
        (pushed(0.749), "review"),
        (pushed(0.7, 0.8), "pass"),
        (pushed(0.6, 0.7, 0.95), "pass"),
        (pushed(0.7, 0.1), "review"),
        (pushed(0.399), "fail"),
        (pushed(1, 1, 1, 0), "pass"),
        (direct(1) + pushed(0, 0, 0), "pass"),
        (direct(0) + pushed(1, 1, 1), "fail"),
    ],
)
def test_eval_verdict(grades, verdict):
    assert eval_verdict(grades) == verdict
    assert eval_reasons(grades)[0].lower().startswith(verdict or "unevaluated")


def test_reasons_give_the_rule_and_its_numbers():
    assert eval_reasons(direct(0.7, 0.1) + pushed(1)) == [
        "Review: 1 of 2 direct grades failed (d1), and the average is 0.4, which is 0.4 or more.",
        "Direct grades decide, so 1 pushed grade did not count.",
    ]
    assert "0.39996, which is under 0.4" in eval_reasons(pushed(0.39996))[0]


@pytest.mark.parametrize(
    ("compatibility", "quality", "label", "verdict"),
    [
        ([], 0.4, "", "keep"),
        ([], 0.399, "", "drop"),
        ([], None, "", "keep"),
        ([], 0.1, "pass", "keep"),
        ([], 1, "fail", "drop"),
        ([1, 0], 1, "pass", "drop"),
        ([0.001], 1, "", "replay"),
        ([0.199], 0, "fail", "replay"),
        ([0.2], 1, "", "repair"),
        ([0.2], 0.399, "", "drop"),
        ([0.499, 1], 0.4, "", "repair"),
        ([0.5], 0.4, "", "keep"),
    ],
)
def test_training_verdict(compatibility, quality, label, verdict):
    given_verdict, reason = training_verdict(compatibility, quality, label)
    assert given_verdict == verdict
    assert reason.lower().startswith(verdict)


@given(st.lists(st.builds(Grade, st.text(), st.floats(0, 1), st.booleans(), st.booleans())), st.data())
def test_the_order_of_grades_never_matters(grades, data):
    shuffled = data.draw(st.permutations(grades))
    assert (eval_verdict(shuffled), eval_reasons(shuffled)) == (eval_verdict(grades), eval_reasons(grades))


@pytest.mark.parametrize(("passed", "total"), [(0, 1), (1, 1), (7, 10), (2658, 2914), (0, 500)])
def test_the_interval_is_wilsons(passed, total):
    rate = Rate.of(passed, total)
    assert (rate.low, rate.high) == pytest.approx(tuple(binomtest(passed, total).proportion_ci(method="wilson")))


def test_nothing_evaluated_has_no_rate():
    assert Rate.of(0, 0).rate is None
