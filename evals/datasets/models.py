from uuid import uuid4

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet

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
    version_count = models.IntegerField(default=0)
    # Of `present_rows`. They are kept up to date, so that neither an addition nor a build counts them all.
    added_cases = models.IntegerField(default=0)
    distinct_cases = models.IntegerField(default=0)
    distinct_chats = models.IntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="dataset_name_once")]

    def get_absolute_url(self) -> str:
        return f"/datasets/{self.uid}"

    @property
    def present_rows(self) -> QuerySet[AddedRow]:
        """Those added by hand that the next version will hold."""
        return self.added_rows.filter(last_version=None)


class StoredRow(models.Model):
    """Its exported lines, compressed. It refers to no trace, and so outlives the one it came from."""

    digest = models.CharField(max_length=32)
    lines = models.BinaryField()

    class Meta:
        abstract = True


class AddedRow(StoredRow):
    """Stored once for all the versions that hold it. Replacing or removing it only ends that range."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="added_rows", db_index=False)
    case_id = models.CharField(max_length=NAME_LENGTH)
    has_chat = models.BooleanField()
    first_version = models.IntegerField()
    last_version = models.IntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["dataset", "id"], name="added_rows_in_order"),
            models.Index(fields=["dataset", "case_id", "last_version"], name="added_rows_by_case"),
            models.Index(fields=["dataset", "digest", "id"], name="added_rows_by_digest"),
        ]


class DatasetVersion(models.Model):
    """One build. Once it is ready it never changes."""

    class State(models.TextChoices):
        BUILDING = "building"
        READY = "ready"
        STOPPED = "stopped"  # Its job was cancelled or failed, and its rows have been deleted.

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="versions", db_index=False)
    uid = models.UUIDField(default=uuid4, db_index=True)
    number = models.IntegerField()
    rule = models.JSONField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=8, choices=State, default=State.BUILDING)
    tally = models.JSONField(default=dict, help_text="An `evals.datasets.selection.Tally`.")
    cursor = models.TextField(blank=True, help_text="How far the build has come in the list of traces.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="dataset_version_once")]
        indexes = [models.Index(fields=["state", "dataset", "number"], name="dataset_versions_by_state")]

    @property
    def status(self) -> str:
        is_abandoned = self.state == self.State.BUILDING and not (self.job and self.job.is_running)
        return self.State.STOPPED.value if is_abandoned else str(self.state)

    @property
    def added_rows(self) -> QuerySet[AddedRow]:
        """Those added by hand that it holds, exact duplicates included."""
        lasting = Q(last_version=None) | Q(last_version__gte=self.number)
        return AddedRow.objects.filter(lasting, dataset_id=self.dataset_id, first_version__lte=self.number)

    @property
    def parts(self) -> tuple[QuerySet[AddedRow], QuerySet[VersionRow]]:
        """All its rows: those added by hand, and then those that its rule admitted."""
        earlier_copy = self.added_rows.filter(digest=OuterRef("digest"), id__lt=OuterRef("id"))
        return self.added_rows.filter(~Exists(earlier_copy)), self.rows.all()


class VersionRow(StoredRow):
    version = models.ForeignKey(DatasetVersion, models.CASCADE, related_name="rows", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "digest"], name="version_row_once")]
        indexes = [models.Index(fields=["version", "id"], name="version_rows_in_order")]
