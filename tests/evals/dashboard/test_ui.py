import pytest

from evals.dashboard.templatetags.ui import dollars, percent, when
from evals.dashboard.texts import diff


@pytest.mark.parametrize(
    ("share", "text"), [(None, "no data"), (0, "0%"), (1e-6, "0.1%"), (0.912, "91.2%"), (0.99999, "99.9%"), (1, "100%")]
)
def test_rounding_hides_no_pass_and_no_failure(share, text):
    assert percent(share) == text


def test_an_unknown_cost_and_a_tiny_one_are_not_zero():
    assert [dollars(amount) for amount in (None, 0, 1e-6, 0.0042)] == ["unknown", "$0.00", "under $0.0001", "$0.0042"]


def test_times_are_in_the_named_zone(settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    assert ">1 Jan 1970, 09:00:00 JST<" in when(0, "full")


def test_a_diff_escapes_its_lines():
    assert "<del>- a</del><ins>+ &lt;b&gt;</ins>" in diff("same\na", "same\n<b>")


def test_a_diff_finds_one_change_deep_in_a_long_text_and_gives_up_on_thousands():
    lines = [f"line {number}" for number in range(30_000)]
    shown = diff("\n".join(lines), "\n".join([*lines[:20_000], "new", *lines[20_000:]]))
    assert "line 19999</span><ins>+ new</ins>" in shown
    assert shown.count("<span>") == 6 and "compared" not in shown
    assert "Only 1,000 lines are compared" in diff("\n".join(lines), "\n".join(lines[::2]))
