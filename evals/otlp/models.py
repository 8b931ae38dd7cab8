from django.db import models

from decimal_web.accounts.models import Workspace
from decimal_web.limits import NAME_LENGTH


class WaitingTrace(models.Model):
    """A trace of which more may come. One that arrives whole in one request never has such a row."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    uid = models.CharField(max_length=32)
    claimed_for = models.CharField(max_length=NAME_LENGTH, blank=True, help_text="The agent whose run awaits it.")
    last_us = models.BigIntegerField(help_text="When something of it last came.")
    due_us = models.BigIntegerField(db_index=True, help_text="When the worker looks at it.")
    read_spans = models.IntegerField(default=0, help_text="How many spans it had when it was last assembled.")
    read_bytes = models.BigIntegerField(default=0)
    unread_spans = models.IntegerField(default=0, help_text="How many have come since, copies included.")
    unread_bytes = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "uid"], name="waiting_trace_once")]


class WaitingPieces(models.Model):
    """Spans, log records and scores that are not in their trace's record yet."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    uid = models.CharField(max_length=32)
    data = models.BinaryField(help_text="JSON of `Pieces`.")

    class Meta:
        indexes = [models.Index(fields=["workspace", "uid"], name="waiting_pieces_by_trace")]
