"""Gives traces from an export the scores, labels and versions that they had."""

from collections.abc import Mapping

from decimal_web.errors import Invalid
from decimal_web.text import map_text, without_nul
from evals.ingest.api.feedback import annotated
from evals.ingest.policy import masked
from evals.verdicts.models import Annotation, Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import AREA_BITS, BUILT_IN, SCORED, SERVER_SOURCES, State
from evals.verdicts.writer import changing
from traces.formats.files.exported import ExportedTrace
from traces.formats.values import check_trace_limits

_STATES = set(State)


def check_scores(exported: ExportedTrace) -> None:
    check_trace_limits(scores=sum(score.source not in SERVER_SOURCES for score in exported.scores))
    for index, score in enumerate(exported.scores):
        if score.state not in _STATES or (score.area and score.area not in AREA_BITS) or score.source == BUILT_IN:
            raise Invalid(f"`scores[{index}]` has a `state`, `area` or `source` that no export holds.")
        if (score.state in SCORED) != (score.score is not None):
            raise Invalid(f"`scores[{index}]` must have a `score` if it passed or failed, and otherwise none.")


def restore(workspace_id: int, by_row_id: Mapping[int, ExportedTrace]) -> None:
    """For traces that this transaction has just stored."""
    _mask(workspace_id, list(by_row_id.values()))
    with changing(workspace_id, by_row_id) as changes:
        for card in changes:
            _restore(card, by_row_id[card.trace.id])
    dated = [
        (
            Annotation(trace_id=row_id, author=without_nul(a.author), fields=map_text(a.fields, without_nul)),
            a.created_at,
        )
        for row_id, exported in by_row_id.items()
        for a in exported.annotations
    ]
    annotations = Annotation.objects.bulk_create(annotation for annotation, _ in dated)
    for annotation, created_at in dated:
        annotation.created_at = created_at  # Creating it has set the present time.
    Annotation.objects.bulk_update(annotations, ["created_at"], batch_size=200)
    annotated.send(Annotation, workspace_id=workspace_id, trace_ids={note.trace_id for note in annotations})


def _mask(workspace_id: int, exports: list[ExportedTrace]) -> None:
    """The records have been masked, but not what lies beside them."""
    scores = [score for exported in exports for score in exported.scores]
    notes = [note for exported in exports for note in exported.annotations]
    reasons = masked(workspace_id, [score.reason for score in scores])
    fields = masked(workspace_id, [note.fields for note in notes])
    for score, reason in zip(scores, reasons, strict=True):
        score.reason = reason
    for note, note_fields in zip(notes, fields, strict=True):
        note.fields = note_fields


def _restore(card: Scorecard, exported: ExportedTrace) -> None:
    for score in exported.scores:
        if score.state == State.WAITING:
            continue  # The evaluator that owed it is not here.
        name, source = without_nul(score.name), without_nul(score.source)
        card.remove(name, source)
        card.put(
            Score(
                name=name,
                source=source,
                state=score.state,
                score=score.score,
                area=score.area,
                direct=score.direct,
                pushed=score.pushed,
                source_label=without_nul(score.source_label),
                reason=score.reason,
            )
        )
    card.trace.version = without_nul(exported.version)
    card.trace.label = exported.label or ""
    card.trace.training_override = exported.training_override or ""
    if exported.training_verdict:
        card.save_training_verdict()
