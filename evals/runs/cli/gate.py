"""The gate's rules: pure functions of what the API says about a run."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

from evals.runs.shapes import RunComparison, RunHead


class GateResult(IntEnum):
    """Its value is the exit status."""

    PASS = 0
    FAIL = 1
    CANNOT_TELL = 2

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()


class Rules(NamedTuple):
    min_pass_rate: Fraction | None = None
    no_new_failures: bool = False
    not_worse: bool = False
    max_errors: int = 0


class Ruling(NamedTuple):
    rule: str
    result: GateResult
    detail: str


def apply_rules(rules: Rules, run: RunHead, comparison: RunComparison | None) -> list[Ruling]:
    runs = [("The run", run), *([("The baseline", comparison.baseline)] if comparison else [])]
    problems = [
        Ruling(f"{role} is complete", GateResult.CANNOT_TELL, why) for role, each in runs for why in _gaps(each)
    ]
    if problems:
        return problems
    rulings = [] if rules.min_pass_rate is None else [_least_rate(run, rules.min_pass_rate, rules.max_errors)]
    if comparison:
        rulings += _against_baseline(rules, comparison)
    for role, each in runs:
        if errored := each.cases["errored"]:
            result = GateResult.CANNOT_TELL if errored > rules.max_errors else GateResult.PASS
            rulings.append(
                Ruling(f"{role} has at most {rules.max_errors:,} errored cases", result, f"It has {errored:,}.")
            )
    return rulings


def overall(rulings: Sequence[Ruling]) -> GateResult:
    """A rule that is broken for certain fails the gate, whatever else is unknown."""
    results = {ruling.result for ruling in rulings}
    return GateResult.FAIL if GateResult.FAIL in results else max(results)


def _gaps(run: RunHead) -> Iterator[str]:
    if run.source == "evaluate":
        yield (
            "It was pieced together from the traces of evaluate(), which show neither where a run ends nor a check "
            "that raised. Assert on the client's own report instead."
        )
    if run.state != "finished":
        yield "It is still going." if run.state == "running" else "It was stopped before its end."
    elif run.total < (run.expected_cases or 0):
        yield f"It has {run.total:,} of its {run.expected_cases:,} cases."
    if run.unread_lines:
        yield f"Lines of its file that could not be read: {run.unread_lines:,}."
    if run.scoring:
        yield f"Cases that are still being scored: {run.scoring:,}."
    elif not run.pass_rate.total:
        yield "No case passed or failed." if run.total else "It has no cases."


def _least_rate(run: RunHead, least: Fraction, max_errors: int) -> Ruling:
    passed, total, errored = run.pass_rate.passed, run.pass_rate.total, run.cases["errored"]
    unknown = errored if errored > max_errors else 0
    if Fraction(passed + unknown, total + unknown) < least:
        result = GateResult.FAIL
    else:
        result = GateResult.PASS if Fraction(passed, total + unknown) >= least else GateResult.CANNOT_TELL
    detail = f"{passed:,} of {total:,} passed."
    if result is GateResult.CANNOT_TELL:
        detail += " The errored cases could decide it."
    return Ruling(f"The pass rate is at least {float(least * 100):g}%", result, detail)


def _against_baseline(rules: Rules, comparison: RunComparison) -> Iterator[Ruling]:
    if not comparison.test.paired:
        yield Ruling("The runs share cases", GateResult.CANNOT_TELL, comparison.explanation)
        return
    if rules.no_new_failures:
        result = GateResult.FAIL if comparison.newly_failing else GateResult.PASS
        detail = f"Of {comparison.test.paired:,} paired, {comparison.newly_failing:,} newly failing."
        yield Ruling("No case is newly failing", result, detail)
    if rules.not_worse:
        result = GateResult.FAIL if comparison.test.conclusion == "worse" else GateResult.PASS
        yield Ruling("It is not significantly worse than the baseline", result, comparison.explanation)
