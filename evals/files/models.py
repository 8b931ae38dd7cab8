from django.db import models

from decimal_web.accounts.models import Workspace
from decimal_web.jobs.models import Job
from decimal_web.limits import NAME_LENGTH


class Upload(models.Model):
    """A file on its way in. It waits in the database, which is all that web and worker machines share."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    name = models.CharField(max_length=NAME_LENGTH)
    size = models.BigIntegerField()
    options = models.JSONField(default=dict, help_text="`traces.formats.files.reader.ReadOptions`")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="Its latest import.")
    has_content = models.BooleanField(default=True, help_text="False once its chunks have been deleted.")
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return f"/import/{self.id}"


class Chunk(models.Model):
    """A compressed piece of an upload."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="chunks", db_index=False)
    number = models.IntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "number"], name="chunk_once")]
