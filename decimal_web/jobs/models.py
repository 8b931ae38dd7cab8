from django.db import models

from decimal_web.accounts.models import Workspace


class Job(models.Model):
    """Long work that a person started, with its progress. A worker does it one short step at a time."""

    class State(models.TextChoices):
        RUNNING = "running"
        FINISHED = "finished"
        CANCELLED = "cancelled"
        FAILED = "failed"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="jobs")
    step = models.CharField(max_length=200, help_text="The dotted path of the function that does a step.")
    subject = models.CharField(max_length=100, blank=True, help_text="For finding it again, such as 'evaluator:7'.")
    title = models.TextField()
    data = models.JSONField(default=dict, help_text="The step's own settings, position and results.")
    total = models.BigIntegerField(default=0)
    done = models.BigIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING, db_index=True)
    error = models.TextField(blank=True)
    due_us = models.BigIntegerField(default=0, help_text="Not to be claimed before. A claim moves it on, as a lease.")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING
