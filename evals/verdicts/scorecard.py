"""One trace with its scores, in memory: how a score joins them, and what follows from them."""

from collections.abc import Collection, Iterable

from decimal_web import storage
from decimal_web.text import without_nul
from evals.verdicts import rules
from evals.verdicts.builtins import built_in_values
from evals.verdicts.models import Score
from evals.verdicts.terms import AREA_BITS, SCORED, State, TrainingVerdict, Verdict
from traces.models import Trace
from traces.record import DEFAULT_ENVIRONMENT

ScoreKey = tuple[str, str]
UNUSUAL_STATES = frozenset({State.FAILED, State.ERROR})


class Scorecard:
    def __init__(self, trace: Trace, scores: Iterable[Score] = ()) -> None:
        self.trace = trace
        self.scores: dict[ScoreKey, Score] = {(score.name, score.source): score for score in scores}
        self.touched: set[ScoreKey] = set()

    def put(self, score: Score) -> None:
        """Add a score, or replace the one of its name and source.

        A score gives way only to another score, or to "does not apply": a check that is owed again, is skipped or
        breaks leaves the old one. A push outranks a direct grade whichever came first, and the grade stays direct.
        """
        key = (score.name, score.source)
        old = self.scores.get(key)
        if old and old.is_scored:
            if score.is_scored:
                direct = old.direct or score.direct
                score = old if old.pushed and not score.pushed else score
                score.direct = direct
            elif score.state != State.NOT_APPLICABLE:
                return
        score.trace_id, score.reason = self.trace.id, without_nul(score.reason)
        self.scores[key] = score
        self.touched.add(key)

    def remove(self, name: str, source: str) -> None:
        if self.scores.pop((name, source), None):
            self.touched.add((name, source))

    def save_training_verdict(self) -> None:
        """From now on the row holds it, and it follows later scores."""
        self.trace.training_verdict = self.training()[0]

    @property
    def graded(self) -> list[Score]:
        """The scores that are grades. An open trace has none yet."""
        if self.trace.is_open:
            return []
        return [score for score in self.scores.values() if score.area and score.state in SCORED]

    @property
    def grades(self) -> list[rules.Grade]:
        return _grades(self.graded)

    @property
    def compatibility(self) -> list[float]:
        return [score.score for score in self.scores.values() if not score.area and score.score is not None]

    @property
    def quality_avg(self) -> float | None:
        values = [score.score for score in self.graded] or built_in_values(self.trace)
        return rules.mean([value for value in values if value is not None])

    def training(self) -> tuple[TrainingVerdict, str]:
        return rules.training_verdict(self.compatibility, self.quality_avg, self.trace.label)

    def conclude(self) -> None:
        """Bring the row's verdict columns into line with the scores and the label."""
        trace, graded = self.trace, self.graded
        grades = _grades(graded)
        trace.areas_graded = trace.areas_failed = 0
        for score in graded:
            trace.areas_graded |= AREA_BITS[score.area]
            if score.state == State.FAILED:
                trace.areas_failed |= AREA_BITS[score.area]
        trace.computed_verdict = str(rules.eval_verdict(grades) or "")
        trace.verdict = trace.label or trace.computed_verdict
        trace.decided_by_pushes = bool(grades) and not any(grade.direct for grade in grades)

        troubled = bool(trace.areas_failed) or trace.status == "error"
        unlabelled_pass = trace.computed_verdict == Verdict.PASS and not trace.label
        trace.disputed = unlabelled_pass and troubled
        trace.incomplete = unlabelled_pass and any(
            score.area and score.state in (State.WAITING, State.ERROR) for score in self.scores.values()
        )
        trace.is_failure = trace.label == Verdict.FAIL if trace.label else troubled
        if trace.training_verdict:
            trace.training_verdict = str(self.training()[0])
        trace.compat_status = trace.training_override or trace.training_verdict
        trace.is_unusual = not (
            trace.status == "success"
            and trace.verdict in ("", Verdict.PASS)
            and trace.compat_status in ("", TrainingVerdict.KEEP)
            and trace.environment == DEFAULT_ENVIRONMENT
            and trace.has_output
            and not (trace.is_evaluation or trace.failed_tool)
            and not any(score.state in UNUSUAL_STATES for score in self.scores.values())
        )


def _grades(scores: list[Score]) -> list[rules.Grade]:
    return [rules.Grade(s.name, s.score or 0, s.state == State.PASSED, s.direct) for s in scores]


def scorecards(traces: Collection[Trace]) -> list[Scorecard]:
    """For reading. To change one, use `evals.verdicts.writer.changing`."""
    cards = {trace.id: Scorecard(trace) for trace in traces}
    for score in storage.load(Score, "trace_id", cards):
        cards[score.trace_id].scores[score.name, score.source] = score
    return list(cards.values())
