import logging
from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from decimal_web.accounts.models import Workspace
from decimal_web.work import loop
from evals.alerts import delivery, firing, outages, thresholds, watching
from evals.alerts.models import Delivery
from traces.agents.models import Agent

logger = logging.getLogger(__name__)

LOG_KEPT = timedelta(days=30)


@loop(every=30)
def check_alerts() -> bool:
    workspaces = list(Workspace.objects.all())
    traffic = watching.within_budget([due for workspace in workspaces for due in watching.due_agents(workspace.id)])
    for agent in Agent.objects.filter(id__in=traffic):
        try:
            watching.read_agent(agent, traffic[agent.id])
        except OperationalError, InterfaceError:
            raise
        except Exception:  # One agent, deleted just now perhaps, must not stop the others' alerts.
            logger.exception("The traffic of agent %s could not be tested.", agent.id)
    for workspace in workspaces:
        silent = [] if workspace.is_sample else outages.silent_agents(workspace.id)
        holding = [*silent, *outages.judge_troubles(workspace.id), *thresholds.crossed_thresholds(workspace.id)]
        firing.follow(workspace.id, holding)
    return False


@loop(every=3)
def deliver() -> bool:
    return delivery.send_due()


@loop(every=3600)
def trim_delivery_log() -> bool:
    with transaction.atomic():
        Delivery.objects.filter(created_at__lt=timezone.now() - LOG_KEPT).delete()
    return False
