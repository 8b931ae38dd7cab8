from typing import Any

from django.db import models

from decimal_web.accounts.models import Workspace
from decimal_web.limits import NAME_LENGTH
from evals.verdicts.terms import LLM_JUDGE, SCORED, State
from traces.agents.models import Agent
from traces.models import Trace


class Score(models.Model):
    """Where one check stands on one trace: its score, or the cause of having none. Only the writer saves it."""

    pk = models.CompositePrimaryKey("trace", "name", "source")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="scores", db_index=False)
    name = models.CharField(max_length=NAME_LENGTH)
    source = models.CharField(max_length=NAME_LENGTH)
    state = models.CharField(max_length=16)
    score = models.FloatField(null=True)
    area = models.CharField(max_length=8, blank=True, help_text="Blank on a compatibility score.")
    direct = models.BooleanField(default=True, help_text="Sent with the trace, or made by an evaluator.")
    pushed = models.BooleanField(default=False, help_text="Its value came through a push.")
    evaluator_version = models.IntegerField(null=True)
    source_label = models.CharField(max_length=NAME_LENGTH, blank=True)
    reason = models.TextField(blank=True)

    class Meta:
        # For drawing a judge's traces at random, and for listing rare failures. Other scores pay nothing for them.
        indexes = [
            models.Index(
                fields=["name", "evaluator_version", "trace"],
                name="score_by_judge",
                condition=models.Q(source=LLM_JUDGE),
            ),
            models.Index(fields=["name", "source", "trace"], name="score_failed", condition=models.Q(state="failed")),
        ]

    @property
    def is_scored(self) -> bool:
        return self.state in SCORED

    @property
    def passed(self) -> bool | None:
        return self.state == State.PASSED if self.is_scored else None

    @property
    def category(self) -> str:
        return "quality" if self.area else "compatibility"


class Failure(models.Model):
    """A trace's place in a failure group, which `evals.verdicts.failures` numbers. Only the writer saves it."""

    pk = models.CompositePrimaryKey("trace", "group")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+", db_index=False)
    group = models.BigIntegerField()
    start_us = models.BigIntegerField(help_text="The trace's.")

    class Meta:
        indexes = [models.Index(fields=["group", "start_us", "trace"], name="failure_by_group")]


class Annotation(models.Model):
    """Feedback that an application sent about a trace. It is shown, and moves no verdict."""

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="annotations")
    fields = models.JSONField()
    author = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def as_reply(self) -> dict[str, Any]:
        return {**self.fields, "id": self.id, "author": self.author, "created_at": self.created_at}


class Rollup(models.Model):
    """Sums over the traces that began in one day (UTC) or, for the last two days, one hour too."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    hourly = models.BooleanField()
    bucket_us = models.BigIntegerField()
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    is_evaluation = models.BooleanField()
    environment = models.CharField(max_length=NAME_LENGTH)
    version = models.CharField(max_length=NAME_LENGTH)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["agent", "hourly", "bucket_us"], name="%(class)s_by_agent")]


ROLLUP_KEY = ("workspace_id", "hourly", "bucket_us", "agent_id", "is_evaluation", "environment", "version")
KNOWN_CHECK_KEY = ("agent_id", "name", "source", "area")


class TraceRollup(Rollup):
    """`evals.verdicts.counters` says what each column counts."""

    pk = models.CompositePrimaryKey(*ROLLUP_KEY)
    traces = models.BigIntegerField()
    succeeded = models.BigIntegerField()
    errored = models.BigIntegerField()
    settled = models.BigIntegerField()
    passed = models.BigIntegerField()
    failed = models.BigIntegerField()
    review = models.BigIntegerField()
    unevaluated = models.BigIntegerField()
    disputed = models.BigIntegerField()
    incomplete = models.BigIntegerField()
    failures = models.BigIntegerField()
    machine_evaluated = models.BigIntegerField()
    machine_passed = models.BigIntegerField()
    decided_by_pushes = models.BigIntegerField()
    keep = models.BigIntegerField()
    repair = models.BigIntegerField()
    replay = models.BigIntegerField()
    drop = models.BigIntegerField()
    quality_graded = models.BigIntegerField()
    quality_failed = models.BigIntegerField()
    safety_graded = models.BigIntegerField()
    safety_failed = models.BigIntegerField()
    rag_graded = models.BigIntegerField()
    rag_failed = models.BigIntegerField()
    agentic_graded = models.BigIntegerField()
    agentic_failed = models.BigIntegerField()
    custom_graded = models.BigIntegerField()
    custom_failed = models.BigIntegerField()
    answered = models.BigIntegerField()
    blank = models.BigIntegerField()
    tool_failed = models.BigIntegerField()
    slow = models.BigIntegerField()
    token_heavy = models.BigIntegerField()
    timed = models.BigIntegerField()
    costed = models.BigIntegerField()
    latency_ms = models.BigIntegerField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    cost_nanos = models.BigIntegerField()
    quality_millionths = models.BigIntegerField()


class CheckRollup(Rollup):
    """One column for each state that a check can be in, and the sum of its scores."""

    pk = models.CompositePrimaryKey(*ROLLUP_KEY, "name", "source", "area", "evaluator_version")
    name = models.CharField(max_length=NAME_LENGTH)
    source = models.CharField(max_length=NAME_LENGTH)
    area = models.CharField(max_length=8)
    evaluator_version = models.IntegerField(help_text="0 for a check that is not an evaluator's.")
    passed = models.BigIntegerField()
    failed = models.BigIntegerField()
    waiting = models.BigIntegerField()
    not_applicable = models.BigIntegerField()
    error = models.BigIntegerField()
    paused = models.BigIntegerField()
    filtered_out = models.BigIntegerField()
    sampled_out = models.BigIntegerField()
    no_judge = models.BigIntegerField()
    allowance_used = models.BigIntegerField()
    score_millionths = models.BigIntegerField()

    class Meta(Rollup.Meta):
        indexes = [
            *Rollup.Meta.indexes,
            models.Index(
                fields=["agent", "name", "source", "area", "hourly", "bucket_us"], name="checkrollup_by_check"
            ),
        ]


class KnownCheck(models.Model):
    """A check that an agent has had. Looking each one up is quicker than reading all of a window's rollups."""

    pk = models.CompositePrimaryKey("agent", "name", "source", "area")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=NAME_LENGTH)
    source = models.CharField(max_length=NAME_LENGTH)
    area = models.CharField(max_length=8)


class FailureRollup(Rollup):
    pk = models.CompositePrimaryKey(*ROLLUP_KEY, "group")
    group = models.BigIntegerField()
    traces = models.BigIntegerField()
