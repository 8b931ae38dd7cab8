"""Adds, edits, pauses and removes evaluators. Each change takes the workspace's turn, as ingest and the workers do."""

from itertools import count

from decimal_web.accounts.access import Caller
from decimal_web.errors import NotFound
from decimal_web.jobs.models import Job
from decimal_web.limits import NAME_LENGTH
from decimal_web.storage import workspace_turn
from evals.evaluators.clearing import clear_marks
from evals.evaluators.drafts import EvaluatorEdit, NewEvaluator
from evals.evaluators.existing import stop_scoring_existing
from evals.evaluators.models import Evaluator, Owed
from evals.evaluators.versions import save_new_version
from evals.verdicts.terms import SCORED, State
from traces.agents.lookup import ensure_agent
from traces.agents.models import Agent


def add_evaluator(caller: Caller, new: NewEvaluator) -> Evaluator:
    """It reads the traces that arrive from now on. `existing.score_existing` gives it the earlier ones."""
    template, definition = new.template, new.definition
    wanted_name = new.name or template.name
    with workspace_turn(caller.workspace_id):
        agent = ensure_agent(caller.workspace_id, new.agent_name) if new.agent_name else None
        name, ending = _free_name(caller.workspace_id, agent, wanted_name)
        title = f"{template.title} {ending.lstrip('-')}".strip() if wanted_name == template.id else name
        evaluator = Evaluator(
            workspace_id=caller.workspace_id,
            agent=agent,
            name=name,
            display_name=(new.display_name or "").strip() or title,
            description=new.description or (template.description if template.id else ""),
            enabled=new.enabled is not False,
        )
        evaluator.define(definition)
        save_new_version(evaluator, caller.name)
        shared = Evaluator.objects.filter(workspace_id=caller.workspace_id, agent=None, name=name).first()
        if agent and shared:
            Owed.objects.filter(evaluator=shared, trace__agent=agent).delete()
            clear_marks(shared, [State.WAITING], only_agent_id=agent.id)
        caller.audit("evaluator.added", _subject(evaluator))
    return evaluator


def edit_evaluator(caller: Caller, evaluator: Evaluator, edit: EvaluatorEdit) -> None:
    """`evaluator` is brought up to date. What it is still owed is read by the new version."""
    with workspace_turn(caller.workspace_id):
        _reload(evaluator)
        definition = edit.applied_to(evaluator.definition)
        before = (evaluator.version, evaluator.display_name, evaluator.description)
        evaluator.display_name = (edit.display_name or "").strip() or evaluator.display_name
        if edit.description is not None:
            evaluator.description = edit.description
        if definition != evaluator.definition:
            evaluator.define(definition)
            save_new_version(evaluator, caller.name)
            stop_scoring_existing(evaluator)
        if before != (evaluator.version, evaluator.display_name, evaluator.description):
            caller.audit("evaluator.edited", _subject(evaluator))
        if edit.enabled is not None and edit.enabled != evaluator.enabled:
            evaluator.enabled = edit.enabled
            caller.audit("evaluator.resumed" if edit.enabled else "evaluator.paused", _subject(evaluator))
            if not edit.enabled and _cancel_work(evaluator):
                clear_marks(evaluator, [State.WAITING], pause=True)
        evaluator.save()


def remove_evaluator(caller: Caller, evaluator: Evaluator, *, delete_scores: bool = False) -> Job | None:
    """Its causes of having no score always go. Returns the job that is still clearing traces, if there is one."""
    with workspace_turn(caller.workspace_id):
        _reload(evaluator)
        _cancel_work(evaluator)
        job = clear_marks(evaluator, [state for state in State if delete_scores or state not in SCORED])
        caller.audit("evaluator.removed", _subject(evaluator) + (", with its scores" if delete_scores else ""))
        evaluator.delete()
    return job


def _reload(evaluator: Evaluator) -> None:
    try:
        evaluator.refresh_from_db()
    except Evaluator.DoesNotExist:
        raise NotFound(f"The evaluator {evaluator.name} has been removed.") from None


def _cancel_work(evaluator: Evaluator) -> bool:
    """Whether any arriving trace was waiting for it."""
    stop_scoring_existing(evaluator)
    return Owed.objects.filter(evaluator=evaluator).delete()[0] > 0


def _free_name(workspace_id: int, agent: Agent | None, wanted: str) -> tuple[str, str]:
    """The name, and the ending that made it unique."""
    taken = set(Evaluator.objects.filter(workspace_id=workspace_id, agent=agent).values_list("name", flat=True))
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    names = ((wanted[: NAME_LENGTH - len(ending)] + ending, ending) for ending in endings)
    return next(pair for pair in names if pair[0] not in taken)


def _subject(evaluator: Evaluator) -> str:
    return f"{evaluator.name} (version {evaluator.version}) on {evaluator.agent_name or 'every agent'}"
