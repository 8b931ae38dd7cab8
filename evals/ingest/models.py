from django.db import models

from decimal_web.accounts.models import Workspace


class DataPolicy(models.Model):
    """What a workspace masks as traces arrive, and how long it keeps them. Without a row: nothing, and for good."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="+")
    mask = models.JSONField(default=list)
    mask_patterns = models.JSONField(default=list)
    retention_days = models.IntegerField(null=True)
