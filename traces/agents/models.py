from django.db import models

from decimal_web.accounts.models import Workspace
from decimal_web.limits import NAME_LENGTH


class Agent(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="agents", db_index=False)
    name = models.CharField(max_length=NAME_LENGTH)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="agent_name_once")]
