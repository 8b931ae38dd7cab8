from datetime import datetime
from uuid import UUID, uuid4

import msgspec
from django.db import models
from django.db.models import Q

from decimal_web.accounts.models import Workspace
from decimal_web.clock import now_us, to_datetime
from decimal_web.jobs.models import Job
from decimal_web.limits import NAME_LENGTH
from evals.evaluators.definition import Definition, read_definition
from evals.verdicts.terms import LLM_JUDGE, Area
from traces.agents.models import Agent
from traces.models import Trace


def new_uid() -> str:
    return uuid4().hex


class Listed(models.Model):
    """What `GET evaluators` lists. With no agent, it is for every agent."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", null=True)
    uid = models.CharField(max_length=32, default=new_uid)
    name = models.CharField(max_length=NAME_LENGTH)
    description = models.TextField(blank=True)
    area = models.CharField(max_length=8)
    created_us = models.BigIntegerField(default=now_us)

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(fields=["agent", "name"], name="%(class)s_once_for_agent"),
            models.UniqueConstraint(fields=["workspace", "name"], condition=Q(agent=None), name="%(class)s_once"),
        ]

    @property
    def public_id(self) -> str:
        return str(UUID(self.uid))

    @property
    def agent_name(self) -> str | None:
        return self.agent.name if self.agent else None

    @property
    def area_label(self) -> str:
        return Area(self.area).label


class Evaluator(Listed):
    """A check that this server runs. Only `evals.evaluators.lifecycle` changes it."""

    display_name = models.CharField(max_length=NAME_LENGTH)
    eval_type = models.CharField(max_length=16, help_text="The source of its scores: deterministic or llm_judge.")
    enabled = models.BooleanField(default=True)
    version = models.IntegerField()
    definition_json = models.TextField()

    @property
    def definition(self) -> Definition:
        return read_definition(self.definition_json)

    def define(self, definition: Definition) -> None:
        self.definition_json = msgspec.json.encode(definition).decode()
        self.area, self.eval_type = str(definition.area), definition.source

    @property
    def is_judge(self) -> bool:
        return self.eval_type == LLM_JUDGE

    @property
    def job_subject(self) -> str:
        return f"evaluator:{self.id}"


class RegisteredCheck(Listed):
    """A check that runs in the user's own process. The server only knows its name."""

    source_location = models.TextField(blank=True)


class EvaluatorVersion(models.Model):
    """What a score's `evaluator_version` stood for. It outlives its evaluator, as the scores do.

    Numbers run on through evaluators that share a name on one agent, so that a number never has two meanings.
    """

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", null=True)
    evaluator = models.ForeignKey(Evaluator, models.SET_NULL, related_name="versions", null=True)
    name = models.CharField(max_length=NAME_LENGTH)
    number = models.IntegerField()
    definition_json = models.TextField()
    author = models.TextField()
    created_us = models.BigIntegerField(default=now_us)

    @property
    def definition(self) -> Definition:
        return read_definition(self.definition_json)

    @property
    def created_at(self) -> datetime:
        return to_datetime(self.created_us)


class Lane(models.IntegerChoices):
    FREE = 0
    JUDGE = 1
    JUDGE_EXISTING = 2  # Served when no arriving trace waits.


class Owed(models.Model):
    """An evaluator has yet to read a trace. A result counts only while its row exists, and writing it deletes it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+", db_index=False)
    evaluator = models.ForeignKey(Evaluator, models.CASCADE, related_name="+", db_index=False)
    lane = models.SmallIntegerField(choices=Lane)
    owed_us = models.BigIntegerField()
    due_us = models.BigIntegerField(help_text="Not to be taken before. A lease or a back-off moves it on.")
    attempts = models.IntegerField(default=0)
    job = models.ForeignKey(Job, models.CASCADE, related_name="+", null=True, db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trace", "evaluator"], name="owed_once")]
        indexes = [
            models.Index(fields=["lane", "workspace", "due_us"], name="owed_by_turn"),
            models.Index(fields=["job"], name="owed_by_job", condition=Q(job__isnull=False)),
        ]


class Question(models.Model):
    """A judge call that somebody is waiting for. The worker fills in `result`, and the asker deletes the row."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    prompt = models.TextField(help_text="A `judges.prompts.Prompt`, as JSON.")
    result = models.TextField(blank=True, help_text="An `outcomes.Result`, as JSON.")
    due_us = models.BigIntegerField(default=0)
    attempts = models.IntegerField(default=0)
    expires_us = models.BigIntegerField()


class JudgeCall(models.Model):
    """The exact exchange behind a judge's mark on a trace."""

    pk = models.CompositePrimaryKey("trace", "name")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=NAME_LENGTH)
    exchange = models.TextField(help_text="An `outcomes.Exchange`, as JSON.")


class Allowance(models.Model):
    """Set by an admin. A workspace without one has the default."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+", primary_key=True)
    monthly_calls = models.BigIntegerField()


class JudgeUse(models.Model):
    """A workspace's judge calls on one day (UTC)."""

    pk = models.CompositePrimaryKey("workspace", "day_us")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    day_us = models.BigIntegerField()
    calls = models.BigIntegerField(help_text="Those that were answered, or are under way.")
    errors = models.BigIntegerField(help_text="Attempts that gave no usable answer.")
    tokens = models.BigIntegerField()
    costed = models.BigIntegerField(help_text="Calls whose price is known.")
    cost_nanos = models.BigIntegerField()


class Provider(models.Model):
    """One row: how the judge's provider is doing, and which worker may call it now."""

    worker = models.CharField(max_length=32, blank=True)
    lease_us = models.BigIntegerField(default=0)
    model = models.TextField(blank=True, help_text="The last that the server was set to.")
    fingerprint = models.CharField(max_length=16, blank=True, help_text="Of the settings that the rest is about.")
    paused = models.BooleanField(default=False)
    resume_us = models.BigIntegerField(default=0, help_text="No trace is sent before this.")
    failures_in_a_row = models.IntegerField(default=0)
    last_error = models.TextField(blank=True)
