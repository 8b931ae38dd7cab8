"""Checks that run in the user's own process, which the client names at every start."""

from collections.abc import Sequence
from typing import Annotated

import msgspec

from decimal_web.storage import workspace_turn
from decimal_web.text import Name, shorten
from evals.evaluators.catalog import area_of_grade
from evals.evaluators.models import RegisteredCheck
from traces.agents.lookup import ensure_agent


class CheckToRegister(msgspec.Struct):
    name: Name
    category: Annotated[str, msgspec.Meta(max_length=255)] | None = None
    description: str | None = None
    source_location: Annotated[str, msgspec.Meta(max_length=2000)] | None = None
    agent_name: Name | None = None


def register_checks(workspace_id: int, checks: Sequence[CheckToRegister]) -> list[RegisteredCheck]:
    with workspace_turn(workspace_id):
        agents = {name: ensure_agent(workspace_id, name) for name in {check.agent_name for check in checks} if name}
        return [
            RegisteredCheck.objects.update_or_create(
                workspace_id=workspace_id,
                agent=agents.get(check.agent_name or ""),
                name=check.name,
                defaults={
                    "area": area_of_grade(check.name, check.category or ""),
                    "description": shorten(check.description or "", 2000),
                    "source_location": check.source_location or "",
                },
            )[0]
            for check in checks
        ]
