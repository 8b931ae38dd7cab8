"""False alerts on an unchanged agent, and how soon a fall is caught, beside a fixed threshold. A seeded simulation.

python -m benchmarks.regression_alerts [--months N] [--falls N] [--seed N]

The agent has 5 checks and 1,000 traces a day. Each series is tested after every one of its failures, which is at
least as often as the server looks, on as many values as the server would read then.
"""

import argparse
from random import Random
from statistics import median, quantiles

from evals.alerts import sequential
from evals.verdicts.rates import Rate

CHECKS, DAY, MONTH = 5, 1000, 30_000
NEEDED = sequential.threshold(1 + CHECKS, MONTH)
FIXED_LIMIT, FIXED_WINDOWS = 0.85, (100, 1000)  # Half way down the fall, over the last so many traces.


def one_pass_rate(random, rates):
    """The agent passes at `rates`, and a failure fails one check. The series that falls comes first."""
    failed = [random.randrange(CHECKS) if random.random() >= rate else None for rate in rates]
    return [[float(f is None) for f in failed], *([float(f != check) for f in failed] for check in range(CHECKS))]


def separate_checks(random, rates):
    """Each check fails on its own. The first follows `rates`, and the others stay where it began."""
    first = [float(random.random() < rate) for rate in rates]
    others = [[float(random.random() < rates[0]) for _ in rates] for _ in range(CHECKS - 1)]
    return [first, *others, list(map(min, first, *others, strict=True))]


# Each with the number of turns in a conversation, which all pass or fail together.
SETTINGS = {
    "The pass rate is 90%": (one_pass_rate, 1),
    "Each check passes 90%": (separate_checks, 1),
    "The pass rate is 90%, in conversations of 5 turns": (one_pass_rate, 5),
}


def first_alert(all_series, turns, start):
    """The number of the trace that raises it. A series has one value for each conversation."""
    first = never = len(all_series[0])
    for values in all_series:
        for last in range(start // turns, first):
            if not values[last]:
                cut = max(0, last + 1 - sequential.RECENT_READ // turns)
                older = values[: cut : cut // sequential.OLDER_READ + 1]
                if sequential.find_fall(older + values[cut : last + 1], NEEDED):
                    first = last
                    break
    return None if first == never else first * turns


def first_under_threshold(results, window, start):
    passed = sum(results[max(0, start - window) : start])
    for number in range(start, len(results)):
        passed += results[number] - (results[number - window] if number >= window else 0)
        if number >= window and passed < FIXED_LIMIT * window:
            return number
    return None


def first_alerts(random, setting, rates, start=0):
    """By the sequential test on every series, and by each fixed threshold on the one that falls."""
    make, turns = setting
    all_series = make(random, rates[::turns])
    by_trace = [value for value in all_series[0] for _ in range(turns)]
    return [first_alert(all_series, turns, start), *(first_under_threshold(by_trace, w, start) for w in FIXED_WINDOWS)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=200)
    parser.add_argument("--falls", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    random, start, span = Random(options.seed), 7 * DAY, 7 * DAY
    methods = ["sequential test", *(f"under {FIXED_LIMIT:.0%} of the last {window}" for window in FIXED_WINDOWS)]
    for title, setting in SETTINGS.items():
        months = [first_alerts(random, setting, [0.9] * MONTH) for _ in range(options.months)]
        falls = [first_alerts(random, setting, [0.9] * start + [0.8] * span, start) for _ in range(options.falls)]
        print(title)
        for index, method in enumerate(methods):
            false = Rate.of(sum(month[index] is not None for month in months), len(months))
            delays = [span if fall[index] is None else fall[index] - start + 1 for fall in falls]
            print(
                f"  {method:28} false alert in {false.rate:.1%} of months ({false.low:.1%} to {false.high:.1%}); "
                f"a fall to 80% caught in {median(delays):.0f} traces (9 in 10 by {quantiles(delays, n=10)[-1]:.0f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
