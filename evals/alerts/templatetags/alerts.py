"""What other pages show of alerts: `{% load alerts %}`."""

from django import template

from decimal_web.accounts.access import Caller
from evals.alerts.api import AlertList, AlertQuery, list_alerts
from evals.alerts.terms import AlertState
from evals.verdicts.filters import TraceFilter

register = template.Library()

IN_BANNER = 3


@register.simple_tag
def firing_alerts(caller: Caller, scope: TraceFilter) -> AlertList:
    return list_alerts(caller, AlertQuery(state=AlertState.FIRING, agent_name=scope.agent_name, limit=IN_BANNER))
