from uuid import uuid4

from django.db import models

from decimal_web.accounts.models import Workspace
from decimal_web.jobs.models import Job
from decimal_web.limits import NAME_LENGTH


class Dataset(models.Model):
    """Rows added by hand and, if it names an agent, those of the agent's traces that its rule admits."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="datasets", db_index=False)
    uid = models.UUIDField(default=uuid4)
    name = models.CharField(max_length=NAME_LENGTH)
    dataset_type = models.CharField(max_length=10, help_text="The shape that an export has unless it asks for one.")
    rule = models.JSONField(help_text="An `evals.datasets.selection.Rule`.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="dataset_name_once")]

    def get_absolute_url(self) -> str:
        return f"/datasets/{self.uid}"


class StoredRow(models.Model):
    """Its exported lines, compressed. It refers to no trace, and so outlives the one it came from."""

    digest = models.CharField(max_length=32)
    lines = models.BinaryField()

    class Meta:
        abstract = True


class AddedRow(StoredRow):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="added_rows", db_index=False)
    case_id = models.CharField(max_length=NAME_LENGTH)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "case_id"], name="added_case_once")]


class DatasetVersion(models.Model):
    """One build. Once it is ready it never changes."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions", db_index=False)
    uid = models.UUIDField(default=uuid4)
    number = models.IntegerField()
    rule = models.JSONField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    is_ready = models.BooleanField(default=False)
    tally = models.JSONField(default=dict, help_text="An `evals.datasets.selection.Tally`.")
    position = models.JSONField(default=dict, help_text="How far the build has come.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="dataset_version_once")]

    @property
    def status(self) -> str:
        if self.is_ready:
            return "ready"
        return "building" if self.job and self.job.is_running else "stopped"


class VersionRow(StoredRow):
    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="rows", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "digest"], name="version_row_once")]
        indexes = [models.Index(fields=["version", "id"], name="version_rows_in_order")]
