from django.db import models
from django.db.models import Q

from decimal_web.accounts.models import Workspace
from decimal_web.jobs.models import Job
from evals.evaluators.models import Evaluator
from evals.verdicts.models import Annotation
from traces.agents.models import Agent
from traces.models import Trace


class Chosen(models.TextChoices):
    """How a trace came before a person. All but the last are queues."""

    REVIEW = "review", "Needs review"
    DISPUTED = "disputed", "Disputed"
    FLAGGED = "flagged", "Flagged"
    RANDOM = "random", "Random sample"
    MANUAL = "manual", "Picked by hand"


class Asked(models.Model):
    """A trace, the question that a person was asked about it, and how it was chosen."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="+")
    reviewer = models.TextField()
    judge = models.ForeignKey(
        Evaluator, models.CASCADE, null=True, related_name="+", help_text="Null: the whole trace."
    )
    judge_version = models.IntegerField(null=True)
    chosen = models.CharField(max_length=8, choices=Chosen)

    # The traffic that a random trace was drawn from.
    drawn_agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+", help_text="Null: every agent.")
    drawn_up_to = models.BigIntegerField(default=0, help_text="The row id of the newest trace that could be drawn.")
    drawn_among = models.BigIntegerField(default=0)

    class Meta:
        abstract = True


class Label(Asked):
    """A person's pass or fail. A new one for the same trace and question takes the place of the old."""

    passed = models.BooleanField()
    note = models.TextField(blank=True)
    correction = models.ForeignKey(Annotation, models.SET_NULL, null=True, related_name="+")
    # Kept here, because a later version of the judge may score the trace again.
    judge_passed = models.BooleanField(null=True)
    judge_reason = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["judge", "judge_version", "trace"], name="label_once_for_judge"),
            models.UniqueConstraint(fields=["trace"], condition=Q(judge=None), name="label_once"),
        ]

    @property
    def word(self) -> str:
        return "pass" if self.passed else "fail"

    @property
    def corrected_output(self) -> str:
        return str(self.correction.fields["corrected_output"]) if self.correction else ""


class Handout(Asked):
    """A trace that a queue gave to a reviewer. Once labelled or skipped, it is kept for a day, for undo."""

    handed_us = models.BigIntegerField()
    answered_us = models.BigIntegerField(null=True)
    label = models.OneToOneField(Label, models.CASCADE, null=True, related_name="+", help_text="Null for a skip.")


class ReplayAnswer(models.Model):
    """What a draft of a judge said of a labelled trace. It is no score."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+", db_index=False)
    label = models.ForeignKey(Label, models.CASCADE, related_name="+")
    passed = models.BooleanField(null=True, help_text="Null when it gave no score, and the reason says why.")
    reason = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "label"], name="replay_answer_once")]
