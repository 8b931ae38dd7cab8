from django.db import models

from decimal_web.jobs.models import Job
from traces.agents.models import Agent, Version
from traces.models import Trace


class Target(models.Model):
    """What an agent's traces are held against, and how far their scores have followed it."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    pinned = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+")
    scored = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="+", help_text="Scoring began for it.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    finished_at = models.DateTimeField(null=True, help_text="When every trace had been held against `scored`.")


class Override(models.Model):
    """A training verdict set by hand. While its version is the target, the trace's `training_override` repeats it."""

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+", db_index=False)
    version = models.ForeignKey(Version, models.CASCADE, null=True, related_name="+", help_text="Null: no manifest.")
    verdict = models.CharField(max_length=6)
    author = models.TextField()
    set_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trace", "version"], name="override_once")]
