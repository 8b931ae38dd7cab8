from django.db import models
from django.db.models import Q

from decimal_web.accounts.models import Workspace
from decimal_web.jobs.models import Job
from evals.evaluators.models import Evaluator
from evals.verdicts.models import ROLLUP_KEY, Annotation, Rollup
from traces.agents.models import Agent
from traces.models import Trace


class Chosen(models.TextChoices):
    """How a trace came before a person. All but the last are queues."""

    REVIEW = "review", "Needs review"
    DISPUTED = "disputed", "Disputed"
    FLAGGED = "flagged", "Flagged"
    RANDOM = "random", "Random sample"
    MANUAL = "manual", "Picked by hand"


class Flag(models.Model):
    """A trace that has no label, and an annotation that asks for a look at it."""

    trace = models.OneToOneField(Trace, models.CASCADE, primary_key=True, related_name="+")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(
        Agent, models.CASCADE, null=True, related_name="+", db_index=False, help_text="Null while it is running."
    )
    place = models.BigIntegerField(help_text="The id of its newest such annotation.")

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "place"], name="flag_in_order"),
            models.Index(fields=["agent", "place"], name="flag_by_agent"),
        ]


class Frame(models.Model):
    """The traffic that a judge's version had scored at one moment. Random traces are drawn from it."""

    judge = models.ForeignKey(Evaluator, models.CASCADE, related_name="+")
    judge_version = models.IntegerField()
    made_us = models.BigIntegerField()
    up_to = models.BigIntegerField(help_text="No trace in it has a higher row id.")
    scored = models.JSONField(help_text="By agent id, how many traces it holds.")
    unseen = models.JSONField(help_text="By agent id, how many others the judge might still score.")

    def scored_of(self, agent_id: int | None) -> int:
        return _of_agent(self.scored, agent_id)

    def unseen_of(self, agent_id: int | None) -> int:
        return _of_agent(self.unseen, agent_id)


def _of_agent(counts: dict[str, int], agent_id: int | None) -> int:
    return sum(counts.values()) if agent_id is None else counts.get(str(agent_id), 0)


class FrameRollup(Rollup):
    """The judge's results in its rollups, as they were when the frame was made."""

    pk = models.CompositePrimaryKey("frame_id", *ROLLUP_KEY)
    frame = models.ForeignKey(Frame, models.CASCADE, related_name="rollups", db_index=False)
    passed = models.BigIntegerField()
    failed = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["agent", "frame"], name="framerollup_by_agent")]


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
    frame = models.ForeignKey(Frame, models.CASCADE, null=True, related_name="+")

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
