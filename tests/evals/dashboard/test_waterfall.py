from hypothesis import given
from hypothesis import strategies as st

from evals.dashboard.waterfall import Gap, Waterfall
from traces.record import Span

IDS = st.sampled_from(["", *"abcdef"])
TIMES = st.none() | st.integers(0, 10**12)


def test_the_path_to_a_failed_span_is_marked():
    spans = [
        Span("tool", parent_id="step", start_us=75, end_us=100, failed=True),
        Span("step", parent_id="root", start_us=50, end_us=100),
        Span("model", parent_id="root", start_us=0, end_us=50),
        Span("root", start_us=0, end_us=100),
    ]
    bars = Waterfall(spans).opening()
    assert [(bar.span.id, bar.depth, bar.left, bar.width, bar.leads_to_failure) for bar in bars] == [
        ("root", 0, 0, 100, True),
        ("model", 1, 0, 50, False),
        ("step", 1, 50, 50, True),
        ("tool", 2, 75, 25, True),
    ]


def test_the_failure_at_the_end_of_a_long_chain_stays_in_view():
    spans = [Span(str(number), parent_id=str(number - 1), failed=number == 9_999) for number in range(10_000)]
    rows = Waterfall(spans).opening()
    assert (len(rows), rows[100], rows[-1].span.failed) == (151, Gap(100, 9_950, failed=0), True)


def test_opening_every_gap_shows_every_span_once_and_in_order():
    waterfall = Waterfall([Span(str(number), failed=number % 7 == 0) for number in range(1_000)])

    def opened(rows):
        for row in rows:
            yield from opened(waterfall.fill(row.start, row.stop)) if isinstance(row, Gap) else [row.position]

    rows = waterfall.opening()
    assert list(opened(rows)) == list(range(1_000))
    assert sum(row.failed if isinstance(row, Gap) else row.span.failed for row in rows) == 143
    assert waterfall.fill(2_000, 3_000) == []


@given(st.lists(st.builds(Span, id=IDS, parent_id=IDS, start_us=TIMES, end_us=TIMES), max_size=10))
def test_any_spans_are_each_drawn_once_and_within_the_axis(spans):
    bars = Waterfall(spans).opening()
    assert sorted(bar.position for bar in bars) == list(range(len(spans)))
    assert all(0 <= bar.left <= bar.left + bar.width <= 100.01 for bar in bars)
