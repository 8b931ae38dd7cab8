from django.db import transaction

from decimal_web.accounts.models import Workspace
from decimal_web.clock import now_us
from decimal_web.work import loop
from evals.verdicts.models import CheckRollup, FailureRollup, TraceRollup
from evals.verdicts.rollups import HOURS_KEPT


@loop(every=3600)
def drop_old_hours() -> bool:
    for model in (TraceRollup, CheckRollup, FailureRollup):
        with transaction.atomic():
            old = {"hourly__in": [True], "bucket_us__lt": now_us() - HOURS_KEPT}
            model.objects.filter(workspace__in=Workspace.objects.all(), **old).delete()
    return False
