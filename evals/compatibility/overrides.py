"""Training verdicts that a person sets by hand, each for one target."""

from decimal_web.accounts.access import Caller
from decimal_web.storage import workspace_turn
from evals.compatibility.models import Override
from evals.compatibility.scoring import Scorer
from evals.verdicts.terms import TrainingVerdict
from traces.agents.models import Version
from traces.models import Trace


def set_override(caller: Caller, trace: Trace, version: Version | None, verdict: TrainingVerdict | None) -> None:
    """Set the trace's verdict for that version, or with None clear it. It holds while the version is the target."""
    with workspace_turn(caller.workspace_id):
        if verdict:
            defaults = {"verdict": verdict, "author": caller.name}
            Override.objects.update_or_create(trace=trace, version=version, defaults=defaults)
        else:
            Override.objects.filter(trace=trace, version=version).delete()
        subject = f"{trace.public_id} for {version.name if version else 'no manifest'}"
        caller.audit(*(("override.set", f"{subject}: {verdict}") if verdict else ("override.cleared", subject)))
        Scorer(trace.agent).rescore([trace.id])


def overrides_of(trace: Trace) -> list[Override]:
    overrides = Override.objects.filter(trace=trace).select_related("version").defer("version__components_json")
    return list(overrides.order_by("-set_at"))
