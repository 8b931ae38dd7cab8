"""A workspace's masking and retention."""

from typing import Annotated

import msgspec
from django.db import transaction

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.storage import select_in
from evals.ingest.models import DataPolicy
from traces.formats.masking import Kind, Masker
from traces.formats.patterns import compiled

Pattern = Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]
Days = Annotated[int, msgspec.Meta(ge=1, le=36_500)]


class Policy(msgspec.Struct):
    mask: list[Kind] = []
    mask_patterns: Annotated[list[Pattern], msgspec.Meta(max_length=50)] = []
    retention_days: Days | None = None

    def __post_init__(self) -> None:
        for pattern in self.mask_patterns:
            compiled(pattern)


def masked[T](workspace_id: int, value: T) -> T:
    """Records, their parts or JSON, as the workspace wants them stored."""
    # Most workspaces have no policy, and asking in raw SQL costs a tenth of what the ORM does.
    if not select_in(DataPolicy, ("workspace_id",), workspace_id, "workspace_id", [workspace_id]):
        return value
    policy = DataPolicy.objects.get(workspace_id=workspace_id)
    return Masker(policy.mask, policy.mask_patterns).mask(value) if policy.mask or policy.mask_patterns else value


@needs(Need.ADMIN)
def get_policy(caller: Caller) -> Policy:
    """What is masked as traces arrive, and how long traces are kept."""
    stored = DataPolicy.objects.filter(workspace_id=caller.workspace_id).values(*Policy.__struct_fields__).first()
    return msgspec.convert(stored or {}, Policy)


@needs(Need.ADMIN)
def set_policy(caller: Caller, body: Policy) -> Policy:
    """Set masking, for traces from now on, and retention, which deletes older traces for good."""
    with transaction.atomic():
        DataPolicy.objects.update_or_create(workspace_id=caller.workspace_id, defaults=msgspec.structs.asdict(body))
        masks = ", ".join([*body.mask, f"{len(body.mask_patterns)} patterns"])
        caller.audit("data_policy.changed", f"masks {masks}; keeps traces for {body.retention_days or 'all'} days")
    return body
