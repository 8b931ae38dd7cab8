from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from decimal_web import commands
from decimal_web.errors import Conflict, NotFound
from evals.operations.backup.archive import count_traces
from evals.operations.backup.write import write_backup


class Command(commands.Command):
    help = "Write all workspaces to one file, while the server runs. `restore` loads it into SQLite or PostgreSQL."
    example = "decimal-web backup decimal-backup.zip"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="the file to create")

    def handle(self, *args: Any, **options: Any) -> None:
        path: Path = options["file"]
        if path.exists():
            raise Conflict(f"{path} exists already. Name a new file.")
        if not path.parent.is_dir():
            raise NotFound(f"There is no folder {path.parent}.")
        with commands.progress_bar("Backing up") as progress:
            contents = write_backup(path, progress)
        self.stdout.write(f"Wrote {count_traces(contents):,} traces, and all else, to {path}.")
