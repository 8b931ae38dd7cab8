from typing import Any

from decimal_web import commands
from evals.dashboard.samples import load_now


class Command(commands.Command):
    help = "Load a month of sample traces into a workspace of their own. Running it again adds nothing."
    example = "decimal-web demo && decimal-web serve"

    def handle(self, **options: Any) -> str:
        with commands.progress_bar("Loading the sample data") as move:
            workspace = load_now(lambda done, total: move(completed=done, total=total))
        return (
            f"The workspace {workspace.name} holds {workspace.traces.count():,} traces. "
            "Sign in, and choose it in the workspace menu."
        )
