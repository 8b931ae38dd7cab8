from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from decimal_web import commands
from decimal_web.errors import NotFound
from decimal_web.prepare import make_data_dir
from evals.operations.backup.archive import count_traces
from evals.operations.backup.restore import restore_backup


class Command(commands.Command):
    help = "Load a backup into an empty database, of either kind. This is also the way from SQLite to PostgreSQL."
    example = "DECIMAL_DATABASE_URL=postgresql://localhost/decimal decimal-web restore decimal-backup.zip"
    needs_database = False  # It migrates only as far as the backup, loads that, and then goes on.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="a file that `decimal-web backup` wrote")
        parser.add_argument("--replace", action="store_true", help="delete what it holds now; stop the server first")

    def handle(self, *args: Any, **options: Any) -> None:
        if not options["file"].is_file():
            raise NotFound(f"There is no file {options['file']}.")
        make_data_dir()
        with commands.progress_bar("Restoring") as progress:
            contents = restore_backup(options["file"], progress, replace=options["replace"])
        self.stdout.write(f"Restored {count_traces(contents):,} traces, and all else.")
