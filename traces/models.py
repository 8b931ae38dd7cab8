from datetime import datetime
from uuid import UUID

from django.db import models
from django.db.models import Q

from decimal_web.accounts.models import Workspace
from decimal_web.clock import to_datetime
from decimal_web.limits import NAME_LENGTH
from traces.agents.models import Agent
from traces.record import OPEN_STATUSES

# The index of unusual traces holds these too, so that several filters at once are counted without reading rows.
_FILTERED = (
    *("status", "verdict", "compat_status", "areas_failed", "is_failure", "disputed"),
    *("is_evaluation", "environment"),
)


def _in_time_order(name: str, *fields: str, only: Q | None = None, holding: tuple[str, ...] = ()) -> models.Index:
    """SQLite uses a partial index only for a query that repeats its condition."""
    return models.Index(fields=[*fields, "start_us", "id", *holding], name=name, condition=only)


class Trace(models.Model):
    """The narrow row that lists filter and sort on. Only `evals.verdicts.writer` writes it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="traces", db_index=False)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="traces", db_index=False)
    uid = models.CharField(max_length=32)
    start_us = models.BigIntegerField()
    received_us = models.BigIntegerField()
    status = models.CharField(max_length=10)
    is_evaluation = models.BooleanField()

    # What was concluded. These come early, because SQLite reads a row from its start.
    computed_verdict = models.CharField(max_length=6, blank=True, help_text="From the scores alone.")
    label = models.CharField(max_length=4, blank=True, help_text="A person's pass or fail.")
    verdict = models.CharField(max_length=6, blank=True, help_text="The label, else the computed verdict.")
    decided_by_pushes = models.BooleanField(default=False)
    disputed = models.BooleanField(default=False)
    incomplete = models.BooleanField(default=False)
    is_failure = models.BooleanField(default=False, help_text="Listed under recent failures.")
    is_unusual = models.BooleanField(default=False, help_text="One index serves all the filters that are rare.")
    areas_graded = models.SmallIntegerField(default=0, help_text="One bit for each area.")
    areas_failed = models.SmallIntegerField(default=0)
    training_verdict = models.CharField(max_length=6, blank=True, help_text="Blank until it has been asked for.")
    training_override = models.CharField(max_length=6, blank=True)
    compat_status = models.CharField(max_length=6, blank=True, help_text="The override, else the training verdict.")

    # What the built-in checks and the Home tab read.
    latency_ms = models.BigIntegerField(null=True)
    input_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    total_tokens = models.BigIntegerField(null=True)
    cost_nanos = models.BigIntegerField(null=True, help_text="Billionths of a US dollar, so that sums are exact.")
    has_output = models.BooleanField(null=True, help_text="Null when the tracer captured no text.")
    failed_tool = models.CharField(max_length=NAME_LENGTH, blank=True, help_text="The first tool that failed.")

    source_type = models.CharField(max_length=NAME_LENGTH)
    environment = models.CharField(max_length=NAME_LENGTH)
    version = models.CharField(max_length=NAME_LENGTH, blank=True)
    session_id = models.CharField(max_length=NAME_LENGTH, blank=True)
    parent_uid = models.CharField(max_length=32, blank=True)
    manifest_uid = models.CharField(max_length=32, blank=True)
    routing_id = models.CharField(max_length=NAME_LENGTH, blank=True)
    error_preview = models.TextField(blank=True, help_text="The trace's error, else the failed tool's.")
    input_preview = models.TextField(blank=True)
    output_preview = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "uid"], name="trace_uid_once")]
        indexes = [
            _in_time_order("trace_by_time", "workspace"),
            _in_time_order("trace_by_agent", "agent"),
            _in_time_order("trace_unusual", "agent", only=Q(is_unusual=True), holding=_FILTERED),
            _in_time_order("trace_failures", "workspace", only=Q(is_failure=True)),
            _in_time_order("trace_review", "workspace", only=Q(verdict="review")),
            _in_time_order("trace_disputed", "workspace", only=Q(disputed=True)),
            _in_time_order("trace_by_session", "workspace", "session_id", only=~Q(session_id="")),
            _in_time_order("trace_by_parent", "workspace", "parent_uid", only=~Q(parent_uid="")),
            _in_time_order("trace_by_manifest", "workspace", "manifest_uid", only=~Q(manifest_uid="")),
        ]

    def get_absolute_url(self) -> str:
        return f"/traces/{self.public_id}"

    @property
    def public_id(self) -> str:
        return str(UUID(self.uid))

    @property
    def started_at(self) -> datetime:
        return to_datetime(self.start_us)

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES

    @property
    def cost_usd(self) -> float | None:
        return None if self.cost_nanos is None else self.cost_nanos / 1e9


class Body(models.Model):
    """The whole record of a trace. `traces.bodies` packs and reads it."""

    trace = models.OneToOneField(Trace, models.CASCADE, primary_key=True, related_name="+")
    format = models.SmallIntegerField()
    data = models.BinaryField()


class JoinedTrace(models.Model):
    """The id of a trace that became part of another. That one answers to both ids."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    uid = models.CharField(max_length=32)
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "uid"], name="joined_trace_once")]
