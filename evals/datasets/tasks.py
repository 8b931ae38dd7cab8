from decimal_web.work import loop
from evals.datasets.builds import clear_stopped_build


@loop(every=10)
def clear_stopped_builds() -> bool:
    return clear_stopped_build()
