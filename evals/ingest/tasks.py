from decimal_web.clock import DAY, now_us, to_datetime
from decimal_web.work import loop
from evals.ingest.deletion import BATCH, delete_batch
from evals.ingest.models import DataPolicy
from evals.verdicts.filters import TraceFilter


@loop(every=60)
def enforce_retention() -> bool:
    more = False
    for workspace_id, days in DataPolicy.objects.values_list("workspace_id", "retention_days"):
        if days is not None:
            more |= delete_batch(workspace_id, TraceFilter(until=to_datetime(now_us() - days * DAY))) == BATCH
    return more
