from typing import Any

from django.core.management import CommandError, CommandParser

from decimal_web import commands
from decimal_web.accounts.models import Workspace
from evals.verdicts.verify import differences
from traces.models import Trace


class Command(commands.Command):
    help = "Recount every verdict and rollup, and report any difference. It is safe while the server runs."
    example = "decimal-web verify --repair"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--repair", action="store_true", help="mend what differs")

    def handle(self, *, repair: bool, **options: Any) -> str:
        total = Trace.objects.count()
        with commands.progress_bar("Recounting", total) as move:
            found = [
                f"{workspace.slug}: {line}"
                for workspace in list(Workspace.objects.all())
                for line in differences(workspace.id, repair=repair, advance=lambda read: move(advance=read))
            ]
        for line in found:
            self.stdout.write(line)
        if found and not repair:
            raise CommandError(f"Differences found: {len(found):,}. `decimal-web verify --repair` mends them.")
        return f"Differences mended: {len(found):,}." if found else f"No difference in {total:,} traces."
