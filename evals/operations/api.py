from django.http import HttpResponse

from decimal_web.accounts.access import Caller, Need, needs


@needs(Need.READ)
def get_metrics(caller: Caller) -> HttpResponse:
    """The workspace's ingest, backlog and judge errors, in Prometheus's text format."""
    from evals.operations.metrics import metrics_reply

    return metrics_reply(caller.workspace_id)
