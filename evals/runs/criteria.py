"""Puts cases' criteria to the judge, and collects its answers. The judge's own loop makes the calls."""

import msgspec

from decimal_web.storage import workspace_turn
from evals.evaluators.definition import Definition
from evals.evaluators.judges.questions import answers_to, ask
from evals.evaluators.models import Question
from evals.evaluators.outcomes import Result
from evals.runs.attempts import read_attempt
from evals.runs.expectations import Attempt, Finding, open_criteria
from evals.runs.models import Case
from evals.runs.results import TurnResult
from evals.runs.spans import conversation
from evals.runs.store import read_result
from evals.verdicts.terms import State
from traces import record

MOST_AT_ONCE = 64  # Cases for each workspace, so that no question expires in a long queue.
KINDS = {State.PASSED: "", State.FAILED: "judge_no", State.NO_JUDGE: "no_judge"}


def consult_judge() -> bool:
    """Returns whether any case got its answers."""
    waiting = Case.objects.filter(awaits_judge=True)
    answered = False
    for workspace_id in list(waiting.values_list("run__workspace_id", flat=True).distinct()):
        with workspace_turn(workspace_id):
            cases = waiting.filter(run__workspace_id=workspace_id).select_related("body").order_by("id")
            for case in cases[:MOST_AT_ONCE]:
                answered |= _consult(workspace_id, case)
    return answered


def _consult(workspace_id: int, case: Case) -> bool:
    body = case.body
    attempt, final = read_attempt(body)
    criteria = open_criteria(read_result(case), final)
    if body.asked is None:
        body.asked = ask(workspace_id, [_question(attempt, *criterion) for criterion in criteria.values()])
        body.save(update_fields=["asked"])
    answers = answers_to(workspace_id, body.asked)
    if answers is None:
        return False
    body.findings = msgspec.json.encode(final | dict(zip(criteria, map(_finding, answers), strict=True)))
    body.save(update_fields=["findings"])
    Question.objects.filter(id__in=body.asked).delete()
    Case.objects.filter(id=case.id).update(awaits_judge=False, due=True)
    return True


def _question(attempt: Attempt, turn: TurnResult, criterion: str) -> tuple[Definition, record.Trace]:
    trace = record.Trace(
        id=attempt.trace_id,
        input=conversation(attempt, turn.turn_index),
        output=turn.output,
        expected=attempt.turns[turn.turn_index].expected,
        tool_calls=[record.ToolCall(tool.name, tool.args, tool.result) for tool in turn.tool_calls],
    )
    evidence = "{input}" + "{tool_calls}" * bool(trace.tool_calls) + "{expected}" * bool(trace.expected) + "{output}"
    wording = f"Does the agent's answer meet this criterion? It always applies.\n\n{criterion}\n{evidence}"
    return Definition(prompt_template=wording), trace


def _finding(answer: Result) -> Finding:
    return Finding(KINDS.get(answer.state, "judge_no_verdict"), answer.reason)
