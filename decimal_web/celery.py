"""The Celery app. `decimal_web.work` says how tasks use it."""

from celery import Celery

app = Celery("decimal_web")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
