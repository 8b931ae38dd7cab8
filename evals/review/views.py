"""The review queue, the judges' pages, and the pieces that other pages load."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from decimal_web.accounts.access import Caller, Need, needs
from evals.evaluators.forms import draft_from
from evals.evaluators.judges.rubric import RUBRICS
from evals.review import api, judges, labels, replays
from evals.review.correction import correction_of
from evals.review.groups import Window, failure_groups
from evals.review.models import Chosen, Handout, Label
from evals.review.queues import Queue, QueueChoice, queue_sizes
from evals.review.replies import Agreement
from evals.verdicts.filters import TraceFilter
from evals.verdicts.scorecard import scorecards
from traces.bodies import read_record
from traces.rows import find_trace

GROUPS_SHOWN = 6


class Answer(labels.LabelDetails, kw_only=True):
    action: Literal["pass", "fail", "skip", "undo", "restore"]
    trace_id: Annotated[str, msgspec.Meta(max_length=36)] = ""


class LabelForm(labels.LabelDetails, kw_only=True):
    action: Literal["pass", "fail", "clear"]
    judge_id: labels.JudgeId | None = None


class ReplaySource(msgspec.Struct):
    saved: bool = False  # The judge as it is, and not a posted Edit form.


class GroupCount(Window, kw_only=True):
    limit: Annotated[int, msgspec.Meta(ge=1, le=api.MOST_GROUPS)] = GROUPS_SHOWN


@needs(Need.READ)
def review_page(request: HttpRequest, caller: Caller, query: QueueChoice) -> HttpResponse:
    if query.queue == "random" and not query.judge_id:
        return redirect("judges")
    return render(request, "review/queue.html", _queue_context(Queue(caller, query), query))


@needs(Need.WRITE)
def answer(request: HttpRequest, caller: Caller, query: QueueChoice, form: Answer) -> HttpResponse:
    queue, undone = Queue(caller, query), None
    if form.action == "undo":
        undone = queue.undo()
    elif form.action == "restore":
        queue.restore_skipped()
    elif form.action == "skip":
        queue.skip(find_trace(caller.workspace_id, form.trace_id))
    else:
        labels.give_label(
            caller, find_trace(caller.workspace_id, form.trace_id), form.as_label(form.action, query.judge_id)
        )
    return render(request, "review/item.html", _queue_context(queue, query) | {"undone": undone})


def _queue_context(queue: Queue, choice: QueueChoice) -> dict[str, Any]:
    handout = queue.next() if queue.caller.can_write else None
    context = _tabs(queue.workspace_id, choice.agent_name) | {
        "queue": queue,
        "current": queue.name,
        "address": f"/review?{urlencode(msgspec.to_builtins(choice))}".rstrip("?"),
        "last": queue.last_answer(),
    }
    if queue.judge:
        drawn = Label.objects.filter(judge=queue.judge, judge_version=queue.judge.version, chosen=Chosen.RANDOM)
        definition = queue.judge.definition
        context |= {"drawn": drawn.count(), "rubric": not definition.prompt_template and RUBRICS[definition.template]}
    return context | (_item(handout) if handout else {"skipped": queue.skipped()})


def _item(handout: Handout) -> dict[str, Any]:
    trace, record = handout.trace, read_record(handout.trace_id)
    item = {"trace": trace, "record": record}
    if handout.judge:  # No score may reach this page before the answer.
        return item
    (card,) = scorecards([trace])
    grades = sorted(card.graded, key=lambda score: (bool(score.passed), score.name))
    return item | {"grades": grades, "annotations": trace.annotations.order_by("-id")[:10]}


def _tabs(workspace_id: int, agent_name: str | None) -> dict[str, Any]:
    sizes = queue_sizes(workspace_id, TraceFilter(agent_name=agent_name))
    queues = [chosen for chosen in Chosen if chosen != Chosen.MANUAL]
    return {"tabs": [(chosen, sizes.get(chosen, "")) for chosen in queues], "agent_name": agent_name}


@needs(Need.WRITE)
def label_trace(caller: Caller, trace_id: str, form: LabelForm) -> HttpResponse:
    if form.action == "clear":
        api.delete_label(caller, trace_id, api.LabelQuestion(form.judge_id))
    else:
        api.put_label(caller, trace_id, form.as_label(form.action, form.judge_id))
    return HttpResponse(headers={"HX-Refresh": "true"})


@needs(Need.READ)
def judge_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    standings = judges.standings(list(judges.judges_of(caller.workspace_id)))
    return render(request, "review/judges.html", {"standings": standings})


@needs(Need.READ)
def judge_page(request: HttpRequest, caller: Caller, judge_id: str, query: Window) -> HttpResponse:
    judge = judges.find_judge(caller.workspace_id, judge_id)
    (standing,) = judges.standings([judge])
    context = {
        "evaluator": judge,
        "standing": standing,
        "statistics": Agreement.of(standing.confusion),
        "correction": correction_of(judge, query.scope),
        "window": query,
        "disagreements": judges.disagreements(judge)[: api.MOST_DISAGREEMENTS],
    }
    return render(request, "review/judge.html", context)


@needs(Need.WRITE)
def start_replay(request: HttpRequest, caller: Caller, judge_id: str, query: ReplaySource) -> HttpResponse:
    judge = judges.find_judge(caller.workspace_id, judge_id)
    draft = judge.definition if query.saved else draft_from(request.POST, judge)
    return replay_progress(request, caller, judge_id, replays.start_replay(caller, judge, draft).id)


@needs(Need.READ)
def replay_progress(request: HttpRequest, caller: Caller, judge_id: str, job_id: int) -> HttpResponse:
    job = replays.find_replay(judges.find_judge(caller.workspace_id, judge_id), job_id)
    context = {"job": job, "judge_id": judge_id, "replay": replays.replay_results(job)}
    return render(request, "review/replay.html", context)


@needs(Need.READ)
def groups_card(request: HttpRequest, caller: Caller, query: GroupCount) -> HttpResponse:
    groups = failure_groups(caller.workspace_id, query.scope, query.limit + 1)
    more = len(groups) > query.limit and query.limit < api.MOST_GROUPS
    context = {"groups": groups[: query.limit], "more": more, "scope": query.scope}
    return render(request, "review/groups.html", context)
