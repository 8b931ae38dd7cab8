"""The Celery app. `decimal_web.work` says how tasks use it."""

from celery import Celery
from django.conf import settings

# Celery's Django fix-up would import from the current folder, and reconnect to the database for every task.
app = Celery("decimal_web", fixups=[])
app.config_from_object(settings, namespace="CELERY")
