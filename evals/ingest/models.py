from django.db import models

from decimal_web.accounts.models import Workspace
from traces.models import Trace


class DataPolicy(models.Model):
    """What a workspace masks as traces arrive, and how long it keeps them. Without a row: nothing, and for good."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="+")
    mask = models.JSONField(default=list)
    mask_patterns = models.JSONField(default=list)
    retention_days = models.IntegerField(null=True)


class JoinedTrace(models.Model):
    """The id of a trace that became part of another. Its sender may still push scores and feedback under it."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    uid = models.CharField(max_length=32)
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "uid"], name="joined_trace_once")]
