"""The verdict rules: pure functions of a trace's scores, whatever their order."""

from collections.abc import Sequence
from math import fsum
from typing import NamedTuple

from evals.verdicts.terms import TrainingVerdict, Verdict

FAIL_UNDER = 0.4
PUSHED_PASS_FROM = 0.75
REPLAY_UNDER = 0.2
REPAIR_UNDER = 0.5


class Grade(NamedTuple):
    name: str
    score: float
    passed: bool
    direct: bool


def mean(values: Sequence[float]) -> float | None:
    """Rounded, so that (0.7 + 0.1) / 2 is 0.4 and not just under it."""
    return round(fsum(values) / len(values), 12) if values else None


def deciding_grades(grades: Sequence[Grade]) -> Sequence[Grade]:
    return [grade for grade in grades if grade.direct] or grades


def eval_verdict(grades: Sequence[Grade]) -> Verdict | None:
    deciding = deciding_grades(grades)
    average = mean([grade.score for grade in deciding])
    if average is None:
        return None
    if all(grade.passed for grade in deciding) if deciding[0].direct else average >= PUSHED_PASS_FROM:
        return Verdict.PASS
    return Verdict.FAIL if average < FAIL_UNDER else Verdict.REVIEW


def eval_reasons(grades: Sequence[Grade]) -> list[str]:
    """Which rule gave the eval verdict, on which numbers."""
    deciding, verdict = deciding_grades(grades), eval_verdict(grades)
    if verdict is None:
        return ["Unevaluated: nothing has graded this trace. The built-in checks never set a verdict."]
    average = _figure(mean([grade.score for grade in deciding]))
    if not deciding[0].direct:
        bound = {
            Verdict.PASS: f"{PUSHED_PASS_FROM} or more",
            Verdict.FAIL: f"under {FAIL_UNDER}",
            Verdict.REVIEW: f"from {FAIL_UNDER} to under {PUSHED_PASS_FROM}",
        }[verdict]
        return [f"{verdict.title()}: the average of {_count(deciding, 'pushed grade')} is {average}, which is {bound}."]
    if verdict is Verdict.PASS:
        reasons = [f"Pass: {len(deciding)} of {_count(deciding, 'direct grade')} passed."]
    else:
        failed = sorted(grade.name for grade in deciding if not grade.passed)
        bound = f"under {FAIL_UNDER}" if verdict is Verdict.FAIL else f"{FAIL_UNDER} or more"
        reasons = [
            f"{verdict.title()}: {len(failed)} of {_count(deciding, 'direct grade')} failed ({', '.join(failed)}), "
            f"and the average is {average}, which is {bound}."
        ]
    if pushed := [grade for grade in grades if not grade.direct]:
        reasons.append(f"Direct grades decide, so {_count(pushed, 'pushed grade')} did not count.")
    return reasons


def training_verdict(
    compatibility: Sequence[float], quality_avg: float | None, label: str
) -> tuple[TrainingVerdict, str]:
    """The verdict, and which rule gave it."""
    lowest = min(compatibility, default=1)
    if lowest == 0:
        return TrainingVerdict.DROP, "Drop: a compatibility score is 0."
    if lowest < REPLAY_UNDER:
        return TrainingVerdict.REPLAY, f"Replay: a compatibility score is {_figure(lowest)}, under {REPLAY_UNDER}."
    if label == Verdict.FAIL:
        return TrainingVerdict.DROP, "Drop: a person labelled it fail."
    if not label and quality_avg is not None and quality_avg < FAIL_UNDER:
        return TrainingVerdict.DROP, f"Drop: the quality average is {_figure(quality_avg)}, under {FAIL_UNDER}."
    if lowest < REPAIR_UNDER:
        return TrainingVerdict.REPAIR, f"Repair: a compatibility score is {_figure(lowest)}, under {REPAIR_UNDER}."
    quality = "a person labelled it pass" if label else f"the quality average is {_figure(quality_avg)}"
    return TrainingVerdict.KEEP, f"Keep: {quality}, and no compatibility score is under {REPAIR_UNDER}."


def _count(grades: Sequence[Grade], noun: str) -> str:
    return f"{len(grades)} {noun}{'' if len(grades) == 1 else 's'}"


def _figure(value: float | None) -> str:
    """Short, but never rounded up onto a boundary that it is under."""
    if value is None:
        return "unknown"
    short = round(value, 3)
    return f"{value:.12g}" if short in (FAIL_UNDER, PUSHED_PASS_FROM, REPLAY_UNDER, REPAIR_UNDER) else f"{short:g}"
