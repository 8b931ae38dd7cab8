"""Does the corrected pass rate's 95% interval hold the true rate? A seeded simulation.

python -m benchmarks.corrected_rates [--trials N] [--seed N]
"""

import argparse
from itertools import product
from random import Random
from statistics import fmean

from evals.review.agreement import Confusion, corrected_rate
from evals.verdicts.rates import Rate

TRUE_RATES = (0.6, 0.8, 0.95)
# The share of good answers that the judge passes, and of bad ones that it fails.
JUDGES = ((0.8, 0.8), (0.9, 0.85), (0.95, 0.95), (0.95, 0.8), (0.8, 0.95))
LABELS = (50, 100, 300)
ANSWERS = ((True, True), (True, False), (False, True), (False, False))


def simulate(true_rate, judge, labels, trials, random):
    """How often the interval held the true rate, its mean width, and that of the labels alone."""
    good, bad = true_rate, 1 - true_rate
    shares = (good * judge[0], bad * (1 - judge[1]), good * (1 - judge[0]), bad * judge[1])
    samples = [Confusion.of(random.choices(ANSWERS, shares, k=labels)) for _ in range(trials)]
    corrected = [corrected_rate(sample, shares[0] + shares[1]) for sample in samples]
    alone = [Rate.of(sample.true_positive_rate.total, labels) for sample in samples]
    return (
        fmean(estimate.low <= true_rate <= estimate.high for estimate in corrected),
        fmean(estimate.high - estimate.low for estimate in corrected),
        fmean(rate.high - rate.low for rate in alone),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    random, coverages, ratios = Random(options.seed), [], []
    print("true rate  judge    labels  held   width  labels alone")
    for true_rate, judge, labels in product(TRUE_RATES, JUDGES, LABELS):
        held, width, alone = simulate(true_rate, judge, labels, options.trials, random)
        coverages.append(held)
        ratios.append(width / alone)
        print(f"{true_rate:9.0%}  {judge[0]:.0%}/{judge[1]:.0%}  {labels:6}  {held:.1%}  {width:5.1%}  {alone:5.1%}")
    print(f"Held: {min(coverages):.1%} at worst, {fmean(coverages):.1%} on average.")
    print(f"Width against the labels alone: {max(ratios):.3f} at worst, {fmean(ratios):.3f} on average.")


if __name__ == "__main__":
    main()
