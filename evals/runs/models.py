from django.db import models
from django.db.models import Q

from decimal_web.accounts.models import Workspace
from decimal_web.limits import NAME_LENGTH
from traces.agents.models import Agent
from traces.models import Trace


class Run(models.Model):
    class Source(models.TextChoices):
        RUNNER = "runner", "decimal-web run"
        PIPECAT = "pipecat", "Pipecat"
        EVALUATE = "evaluate", "evaluate()"

    class State(models.TextChoices):
        RUNNING = "running"
        FINISHED = "finished"
        STOPPED = "stopped"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="runs")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="runs")
    source = models.CharField(max_length=8, choices=Source)
    state = models.CharField(max_length=8, choices=State, default=State.RUNNING)
    label = models.CharField(max_length=NAME_LENGTH, blank=True)
    setup = models.CharField(max_length=NAME_LENGTH, blank=True, help_text="What was run, in words.")
    fingerprint = models.CharField(max_length=32, blank=True, help_text="Of an imported file, or an evaluate() setup.")
    expected_cases = models.IntegerField(null=True)
    unread_lines = models.IntegerField(default=0, help_text="Lines of an imported file that were not results.")
    started_us = models.BigIntegerField()
    updated_us = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["agent", "fingerprint"], name="run_by_fingerprint")]

    def get_absolute_url(self) -> str:
        return f"/runs/{self.id}"

    @property
    def title(self) -> str:
        return f"Run {self.id}" + (f": {self.label or self.setup}" if self.label or self.setup else "")


class Case(models.Model):
    """One attempt at a case: all that figures and lists need. Its texts are previews. It goes when its trace does."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="cases", db_index=False)
    key = models.BigIntegerField(help_text="The same for repeats of a case, in any run.")
    attempt = models.IntegerField()
    outcome = models.CharField(max_length=7)
    scoring = models.BooleanField(default=False, help_text="A check is still owed, so the outcome may change.")
    joined = models.BooleanField(null=True, help_text="Whether the agent's spans joined it. Only the runner's cases.")
    due = models.BooleanField(default=False, help_text="Its expectations must be held against its trace again.")
    awaits_judge = models.BooleanField(default=False, help_text="The judge has yet to answer its criteria.")
    facts = models.TextField(help_text="JSON of `evals.runs.facts.Facts`.")
    grades = models.TextField(default="[]", help_text="JSON: the name, source and state of its trace's checks.")
    uid = models.CharField(max_length=32, help_text="The id that its trace has, or would have.")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="cases", null=True)
    name = models.CharField(max_length=NAME_LENGTH)
    entry = models.CharField(max_length=NAME_LENGTH, blank=True)
    own_reason = models.TextField(blank=True)
    grade_reason = models.TextField(blank=True)
    answer = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "uid"], name="case_once")]
        indexes = [
            models.Index(fields=["run", "key", "outcome", "scoring"], name="case_by_key"),
            models.Index(fields=["id"], name="case_due", condition=Q(due=True)),
            models.Index(fields=["id"], name="case_awaits_judge", condition=Q(awaits_judge=True)),
        ]

    def get_absolute_url(self) -> str:
        return f"/runs/{self.run_id}/cases/{self.id}"

    @property
    def reason(self) -> str:
        return " ".join(filter(None, (self.own_reason, self.grade_reason)))


class CaseBody(models.Model):
    """The whole of a case, as JSON."""

    # The column is `id`, by which `storage.update` finds a row.
    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="body", db_column="id")
    result = models.BinaryField()
    attempt = models.BinaryField(null=True, help_text="What the runner sent, from which the result follows.")
    asked = models.JSONField(null=True, help_text="The ids of the questions that the judge has been given.")
    findings = models.BinaryField(help_text="What is final of its expectations, the judge's answers included.")


class Progress(models.Model):
    """One of Pipecat's progress records, as a line to show."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="progress")
    received_us = models.BigIntegerField()
    case = models.CharField(max_length=NAME_LENGTH, blank=True)
    status = models.CharField(max_length=NAME_LENGTH)
    turn = models.IntegerField(help_text="From 1; 0 before the first.")
    event_name = models.TextField(blank=True)
    text = models.TextField(blank=True)


class Bookmark(models.Model):
    """The id up to which a workspace's traces have been looked through for those of evaluate()."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="run_bookmark")
    last_trace = models.BigIntegerField()
