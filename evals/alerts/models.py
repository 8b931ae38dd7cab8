from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q

from decimal_web.accounts.models import Workspace
from decimal_web.limits import NAME_LENGTH
from evals.alerts.terms import AlertState
from traces.agents.models import Agent


class Alert(models.Model):
    """Its texts hold names and figures, and nothing from a trace."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="alerts")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+")
    kind = models.CharField(max_length=16)
    subject = models.TextField(blank=True, help_text="Tells it from others of its kind.")
    title = models.TextField()
    summary = models.TextField()
    path = models.TextField(help_text="The page with what lies behind it.")
    regression = models.JSONField(null=True, help_text="An `evals.alerts.evidence.Regression`.")
    holds = models.BooleanField(default=True, help_text="Its condition is still watched, so it cannot fire again.")
    fired_at = models.DateTimeField(auto_now_add=True)
    resolved_at = models.DateTimeField(null=True)
    resolution = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "kind", "subject"], condition=Q(holds=True), name="alert_once")
        ]

    def get_absolute_url(self) -> str:
        return f"/alerts/{self.id}"

    @property
    def state(self) -> AlertState:
        return AlertState.RESOLVED if self.resolved_at else AlertState.FIRING


class Watch(models.Model):
    """How an agent's traffic stood when it was last read, so that an unchanged one costs nothing."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    traces = models.BigIntegerField(default=0)
    failures = models.BigIntegerField(default=0)
    quality_millionths = models.BigIntegerField(default=0)
    read_us = models.BigIntegerField(default=0)
    last_trace_us = models.BigIntegerField(default=0)
    silent_from_us = models.BigIntegerField(null=True, help_text="Null when its traffic is too thin to miss.")


class Threshold(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+", help_text="Null for each agent.")
    metric = models.CharField(max_length=16)
    check_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    limit = models.FloatField()


class Channel(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    name = models.CharField(max_length=NAME_LENGTH)
    format = models.CharField(max_length=64)
    url = models.TextField()
    secret = models.TextField(blank=True, help_text="Signs a webhook. Slack's address is its own secret.")

    @property
    def host(self) -> str:
        """All that is shown of the address, whose path may be a secret."""
        return urlsplit(self.url).netloc


class Delivery(models.Model):
    """One message for one channel: the work that is owed, and then its line in the log."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="+")
    message_id = models.CharField(max_length=40)
    event = models.CharField(max_length=16)
    body = models.TextField()
    attempts = models.IntegerField(default=0)
    due_us = models.BigIntegerField(null=True, db_index=True, help_text="Null once delivered or given up.")
    delivered = models.BooleanField(default=False)
    outcome = models.TextField(blank=True, help_text="Of the last attempt.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    @property
    def state(self) -> str:
        return "delivered" if self.delivered else "failed" if self.due_us is None else "waiting"
