from typing import Any

from decimal_web import commands
from decimal_web.accounts.install import ensure_default_workspace


class Command(commands.Command):
    help = "Migrate the database and create the default workspace. `serve` does this by itself."
    example = "decimal-web setup"

    def handle(self, *args: Any, **options: Any) -> None:
        ensure_default_workspace()
        self.stdout.write("The database is ready.")
