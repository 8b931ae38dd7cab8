"""The base of every `decimal-web` command."""

import argparse
import os
import signal
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, InterfaceError

from decimal_web.errors import Refusal
from decimal_web.prepare import prepare


class Command(BaseCommand):
    """Set `help` (its first sentence goes into the list of commands) and `example`, and write `handle`.

    A Refusal ends the command with its message and `error_status`.
    """

    example: str
    needs_database = True
    error_status = 1
    requires_system_checks = []

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(
            "decimal-web",
            subcommand.replace("_", "-"),
            epilog="example:\n" + textwrap.indent(self.example, "  "),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.description = textwrap.fill(self.help, 80, break_on_hyphens=False)
        parser.set_defaults(settings=None, pythonpath=None, traceback=False, no_color=False, force_color=False)
        return parser

    def add_base_argument(self, parser: CommandParser, *args: Any, **kwargs: Any) -> None:
        """Leave out the options that Django gives to every command."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.needs_database:
                prepare()
            return super().execute(*args, **options)
        except BrokenPipeError:  # The reader, such as `head`, has had enough.
            os._exit(128 + signal.SIGPIPE)
        except (Refusal, OSError) as error:
            raise CommandError(error, returncode=self.error_status) from error
        except (DatabaseError, InterfaceError) as error:
            raise CommandError(f"The database cannot be used: {error}", returncode=self.error_status) from error

    def run_from_argv(self, argv: list[str]) -> None:
        self._called_from_command_line = True
        options = vars(self.create_parser(argv[0], argv[1]).parse_args(argv[2:]))
        try:
            self.execute(*options.pop("args", ()), **options)
        except CommandError as error:
            self.stderr.write(f"Error: {error}")
            sys.exit(error.returncode)
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)


@contextmanager
def progress_bar(title: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A bar on stderr. Move it by calling what this yields, with `advance=`, `completed=` or `total=`."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda **change: bar.update(task, **change)
