"""Takes the runner's attempts, and holds each against its expectations again whenever its trace changes."""

import secrets
from collections.abc import Collection, Sequence

import msgspec

from decimal_web import storage
from decimal_web.errors import Conflict, Invalid
from evals.otlp.assembly import receive
from evals.otlp.claims import claim_traces
from evals.otlp.waiting import find_rows
from evals.runs import store
from evals.runs.expectations import Attempt, Findings, check_attempt, findings_from_replies, open_criteria
from evals.runs.masking import masked_structs
from evals.runs.models import Case, CaseBody, Run
from evals.runs.results import CaseOutcome, CaseResult
from evals.runs.spans import has_agent_spans, spans_of, tools_by_turn
from evals.verdicts.models import Score
from evals.verdicts.scorecard import Scorecard
from evals.verdicts.terms import Area, State
from evals.verdicts.writer import changing
from traces import record
from traces.bodies import read_records
from traces.formats.otlp.pieces import Pieces
from traces.models import Trace

BATCH = 100
SCORE_NAME = "expectations"
SCORE_STATES = {CaseOutcome.PASSED: State.PASSED, CaseOutcome.FAILED: State.FAILED, CaseOutcome.ERRORED: State.ERROR}


def reserve_traces(run: Run, count: int) -> list[str]:
    """New trace ids, under which any spans are this run's and not production's."""
    _require_going(run)
    trace_ids = [secrets.token_hex(16) for _ in range(count)]
    claim_traces(run.workspace_id, run.agent.name, trace_ids)
    return trace_ids


def reserved_among(workspace_id: int, uids: Collection[str]) -> set[str]:
    """A claim ends once its trace has settled, and from then on the trace itself shows it."""
    claimed = {uid for uid, row in find_rows(workspace_id, uids).items() if row.claimed_for}
    stored = storage.select_by_uid(Trace, ("uid", "is_evaluation"), workspace_id, set(uids) - claimed)
    return claimed | {uid for uid, is_evaluation in stored if is_evaluation}


def add_attempts(run: Run, attempts: list[Attempt]) -> int:
    """Returns how many were new. One that did not reach the agent gets no trace, so that no evaluator blames it."""
    _require_going(run)
    findings = masked_structs(run.workspace_id, list(map(findings_from_replies, attempts)), Findings)
    masked = masked_structs(run.workspace_id, attempts, Attempt)
    by_uid, cases = {}, []
    for sent, attempt, final in zip(attempts, masked, findings, strict=True):
        if attempt.trace_id not in by_uid:
            by_uid[attempt.trace_id] = attempt
            result = check_attempt(attempt, [[] for _ in attempt.replies], final)
            case = store.new_case(attempt.trace_id, store.case_key(sent.name), result)
            case.row.due, case.row.joined = True, False
            cases.append(case._replace(attempt=msgspec.json.encode(attempt), findings=msgspec.json.encode(final)))
    with storage.workspace_turn(run.workspace_id):
        known = store.known_uids(run, by_uid)
        if fresh := [case for case in cases if case.row.uid not in known]:
            reached = [uid for uid, attempt in by_uid.items() if uid not in known and attempt.reached_agent]
            _require_reserved(run, reached)
            receive(run.workspace_id, {uid: Pieces(spans_of(by_uid[uid])) for uid in reached})
            store.add_cases(run, fresh, traced=reached)
    return len(fresh)


def follow_scores(cards: Sequence[Scorecard]) -> bool:
    """Called in the transaction that changed these traces. Returns whether any case became due."""
    by_id = {card.trace.id: card for card in cards}
    cases = [case for chunk in storage.in_chunks(by_id) for case in Case.objects.filter(trace_id__in=chunk)]
    for case in cases:
        case.due = case.joined is not None  # The change may be the agent's spans, come late.
        store.conclude(case, by_id[case.trace_id or 0])
    store.save_cases(cases)
    return any(case.due for case in cases)


def check_due_cases() -> bool:
    due = Case.objects.filter(due=True).order_by("id")
    workspace_id = due.values_list("run__workspace_id", flat=True).first()
    if workspace_id is None:
        return False
    with storage.workspace_turn(workspace_id):
        cases = list(due.filter(run__workspace_id=workspace_id).select_related("body")[:BATCH])
        trace_ids = [case.trace_id for case in cases if case.trace_id]
        records = dict(read_records(trace_ids))
        with changing(workspace_id, trace_ids) as changes:
            for case in cases:
                result = _check_again(case, records.get(case.trace_id or 0))
                if card := changes.get(case.trace_id or 0):
                    _put_own_score(card, None if case.awaits_judge else result)
        for case in cases:
            case.due = False
            store.conclude(case, changes.get(case.trace_id or 0))
        store.save_cases(cases)
        storage.update(CaseBody, ["result"], [(case.body.result, case.id) for case in cases])
    return True


def read_attempt(body: CaseBody) -> tuple[Attempt, Findings]:
    """What the runner sent, and the findings that are final so far."""
    attempt = msgspec.json.decode(body.attempt or b"", type=Attempt)
    return attempt, msgspec.json.decode(body.findings, type=Findings)


def _require_going(run: Run) -> None:
    if run.source != Run.Source.RUNNER or run.state != Run.State.RUNNING:
        raise Conflict(f"Run {run.id} takes no attempts: only one whose `source` is runner does, until it ends.")


def _require_reserved(run: Run, uids: list[str]) -> None:
    """Otherwise an attempt would become a production trace."""
    reserved = reserved_among(run.workspace_id, uids)
    if stray := next((uid for uid in uids if uid not in reserved), None):
        raise Invalid(f"The `trace_id` {stray} was not reserved. Get ids from runs/{run.id}/trace-ids.")


def _check_again(case: Case, trace: record.Trace | None) -> CaseResult:
    attempt, final = read_attempt(case.body)
    result = check_attempt(attempt, tools_by_turn(attempt.replies, trace), final)
    store.set_result(case, result)
    case.body.result = msgspec.json.encode(result)
    case.joined = trace is not None and has_agent_spans(trace)
    case.awaits_judge = bool(open_criteria(result, final))
    return result


def _put_own_score(card: Scorecard, result: CaseResult | None) -> None:
    """`result` is None while the judge has not answered."""
    old = card.scores.get((SCORE_NAME, store.RUNNER_SOURCE))
    if result is None or result.outcome not in SCORE_STATES or (old and old.pushed):
        return
    state, reason = SCORE_STATES[result.outcome], store.preview(result.reason, 1000) or "Every expectation was met."
    if old is None or (old.state, old.reason) != (state, reason):
        card.remove(SCORE_NAME, store.RUNNER_SOURCE)
        value = None if state is State.ERROR else float(state is State.PASSED)
        fields = {"state": state, "score": value, "area": Area.QUALITY, "reason": reason}
        card.put(Score(name=SCORE_NAME, source=store.RUNNER_SOURCE, source_label="The case's expectations", **fields))
