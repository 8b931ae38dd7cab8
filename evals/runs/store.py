"""Writes runs and cases, and keeps each case's outcome in step with its trace's scores."""

from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef

from decimal_web import storage
from decimal_web.clock import now_us
from decimal_web.errors import NotFound
from decimal_web.limits import NAME_LENGTH
from decimal_web.text import as_text, shorten, without_nul
from evals.runs.facts import CheckState, facts_of, read_facts, read_grades
from evals.runs.models import Case, CaseBody, Run
from evals.runs.results import BROKEN_STATES, CaseResult, outcome_with_grades
from evals.verdicts.models import Score
from evals.verdicts.scorecard import Scorecard, scorecards
from evals.verdicts.terms import State
from evals.verdicts.writer import changing
from traces.agents.lookup import ensure_agent
from traces.models import Trace

# Under these sources a trace has one score that repeats its case's own outcome, which gives the trace its verdict.
RUNNER_SOURCE = "run"
PIPECAT_SOURCE = "pipecat"
REASON_LENGTH = 400
ANSWER_LENGTH = 600
_STATE = ("outcome", "scoring", "joined", "due", "awaits_judge", "facts", "grades", "trace_id")
_CHANGING = (*_STATE, "own_reason", "grade_reason", "answer")


class NewCase(NamedTuple):
    row: Case
    result: CaseResult
    attempt: bytes | None = None
    findings: bytes = b"{}"


def digest(*parts: Any) -> str:
    return blake2b(msgspec.json.encode(parts, order="sorted"), digest_size=16).hexdigest()


def case_key(name: str, entry: str = "") -> int:
    """From the names before masking, which could make two cases alike."""
    return int(digest(entry, name)[:15], 16)


def find_run(workspace_id: int, run_id: int) -> Run:
    run = Run.objects.filter(workspace_id=workspace_id, id=run_id).select_related("agent").first()
    if run is None:
        raise NotFound(f"There is no run {run_id}.")
    return run


def start_run(workspace_id: int, agent_name: str, source: str, **fields: Any) -> Run:
    with storage.workspace_turn(workspace_id):
        agent, now = ensure_agent(workspace_id, agent_name), now_us()
        fields = {"started_us": now, "updated_us": now} | fields
        return Run.objects.create(workspace_id=workspace_id, agent=agent, source=source, **fields)


def change_run(run: Run, **fields: Any) -> None:
    with transaction.atomic():
        if not Run.objects.filter(id=run.id).update(**fields):
            raise NotFound(f"Run {run.id} has been deleted.")
    vars(run).update(fields)


def delete_run(run: Run) -> None:
    """With its traces, except those that another import of the same results shares."""
    shared = Exists(Case.objects.filter(trace_id=OuterRef("trace_id")).exclude(run=run))
    own = run.cases.filter(~shared, trace__isnull=False).values_list("trace_id", flat=True)
    for chunk in storage.in_chunks(list(own), 200):
        with changing(run.workspace_id, chunk) as changes:
            changes.delete_all()
    with storage.workspace_turn(run.workspace_id):
        run.delete()


def new_case(uid: str, key: int, result: CaseResult) -> NewCase:
    row = Case(
        uid=uid,
        key=key,
        attempt=result.attempt,
        name=preview(result.name, NAME_LENGTH),
        entry=preview(result.entry, NAME_LENGTH),
    )
    set_result(row, result)
    return NewCase(row, result)


def set_result(case: Case, result: CaseResult) -> None:
    case.facts = as_text(facts_of(result))
    case.own_reason, case.answer = preview(result.reason, REASON_LENGTH), preview(result.answer, ANSWER_LENGTH)


def preview(text: str, length: int) -> str:
    return without_nul(shorten(text.strip(), length))


def known_uids(run: Run, uids: Collection[str]) -> set[str]:
    chunks = storage.in_chunks(uids)
    return {uid for chunk in chunks for uid in run.cases.filter(uid__in=chunk).values_list("uid", flat=True)}


def add_cases(run: Run, cases: Sequence[NewCase], *, traced: Collection[str]) -> None:
    """Call it in the workspace's turn, with cases that the run lacks. `traced` are the uids of those with a trace."""
    change_run(run, updated_us=now_us())
    cards = _cards_by_uid(run.workspace_id, traced)
    for row_id, (row, *_) in zip(storage.reserve_ids(Case, len(cases)), cases, strict=True):
        row.id, row.run_id = row_id, run.id
        conclude(row, cards.get(row.uid))
    storage.insert_objects(Case, [case.row for case in cases])
    bodies = [(row.id, msgspec.json.encode(result), attempt, findings) for row, result, attempt, findings in cases]
    storage.insert(CaseBody, ("id", "result", "attempt", "findings"), bodies)


def _cards_by_uid(workspace_id: int, uids: Collection[str]) -> dict[str, Scorecard]:
    traces = Trace.objects.filter(workspace_id=workspace_id, is_evaluation=True)
    rows = [row for chunk in storage.in_chunks(uids) for row in traces.filter(uid__in=chunk)]
    return {card.trace.uid: card for card in scorecards(rows)}


def conclude(case: Case, card: Scorecard | None) -> None:
    """Bring the row's outcome into line with its own result and its trace's scores."""
    facts = read_facts(case.facts)
    if card:
        case.trace_id = card.trace.id
    if card and not facts.final:
        scores = grades_of(card.scores.values())
        case.grades = as_text([CheckState(score.name, score.source, score.state) for score in scores])
        bad = [s for s in scores if s.state == State.FAILED] or [s for s in scores if s.state in BROKEN_STATES]
        reasons = [f"{score.name}: {score.reason or State(score.state).label}" for score in bad]
        case.grade_reason = preview("; ".join(reasons), REASON_LENGTH)
    states = {grade.state for grade in read_grades(case.grades)}
    case.outcome = str(outcome_with_grades(facts.outcome, states))
    owed = case.due or case.awaits_judge or State.WAITING in states
    case.scoring = owed or (card is not None and card.trace.is_open)


def grades_of(scores: Iterable[Score]) -> list[Score]:
    """The checks of a case's trace that bear on its outcome, with or without a score."""
    own = (RUNNER_SOURCE, PIPECAT_SOURCE)
    grades = [score for score in scores if score.area and (score.pushed or score.source not in own)]
    return sorted(grades, key=attrgetter("name", "source"))


def save_cases(cases: Collection[Case]) -> None:
    storage.update(Case, _CHANGING, list(map(attrgetter(*_CHANGING, "id"), cases)))


def read_result(case: Case) -> CaseResult:
    return msgspec.json.decode(case.body.result, type=CaseResult)
