import shutil
import sys
from argparse import BooleanOptionalAction
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, get_args

from django.core.management import CommandError, CommandParser
from django.template.defaultfilters import pluralize

from decimal_web import commands
from decimal_web.accounts.access import Caller
from decimal_web.accounts.install import find_workspace
from decimal_web.accounts.models import Role
from decimal_web.errors import Invalid, Refusal
from decimal_web.text import convert
from evals.files.importing import Importer, ImportReport
from evals.files.sources import Source
from traces.formats.files.cells import DateOrder
from traces.formats.files.columns import Field
from traces.formats.files.reader import ReadOptions


class Command(commands.Command):
    help = (
        "Import traces from JSON, JSON Lines, OTLP JSON, CSV, TSV or xlsx files. Importing a file again adds nothing. "
        "Bad rows are reported by line and the rest are kept; the exit status is then 1."
    )
    example = "decimal-web import traces.jsonl\ndecimal-web import chats.csv --agent support --map Frage=input"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--agent", metavar="NAME", help="for rows that name no agent")
        parser.add_argument("--workspace", help="its name or slug (default: the default workspace)")
        parser.add_argument(
            "--map", action="append", default=[], metavar="COLUMN=FIELD", help=f"the fields are {', '.join(Field)}"
        )
        parser.add_argument("--date-order", choices=get_args(DateOrder), help="for dates such as 01/02/2027")
        parser.add_argument("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
        parser.add_argument("--judge", action=BooleanOptionalAction, help="spend judge calls, or not (default: ask)")
        parser.add_argument(
            "--dry-run", action="store_true", help="show how each file would be read, and store nothing"
        )

    def handle(self, *, files: list[Path], workspace: str | None, judge: bool | None, **given: Any) -> None:
        operator = Caller(find_workspace(workspace).id, Role.ADMIN, "the command line")
        options = _read_options(given)
        troubled = 0
        for path in files:
            try:
                with _seekable(path) as file:
                    troubled += not self._import(
                        operator, Source(file, path.name, options), path, judge, given["dry_run"]
                    )
            except (Refusal, OSError) as error:
                troubled += 1
                self.stderr.write(_printable(f"{path}: {error}"))
        if troubled:
            raise CommandError(f"Files with errors: {troubled} of {len(files)}.")

    def _import(self, operator: Caller, source: Source, path: Path, judge: bool | None, dry_run: bool) -> bool:
        """Whether all of it was read."""
        self._say(f"{path} holds {source.preview.description}.")
        for column in source.preview.columns:
            self._say(f"  {column.name} -> {column.field}")
        for note in source.preview.notes:
            self._say(f"  Note: {note}")
        if source.preview.problem:
            raise Invalid(f"{source.preview.problem} See --map, --date-order and --agent in `decimal-web import -h`.")
        if judge is not False and (calls := source.judge_calls(operator.workspace_id)):
            self._say(f"Judging the new traces takes {calls:,} judge call{pluralize(calls)}.")
            judge = judge or dry_run or _ask()
        if dry_run:
            return True
        importer = Importer(operator.workspace_id, judge=bool(judge))
        with commands.progress_bar("Importing", 100) as move:
            try:
                importer.report = source.import_all(importer, lambda percent: move(completed=percent))
            except Refusal as refusal:
                raise Invalid(
                    f"{refusal} {importer.report.imported_count:,} traces were imported before that."
                ) from None
            move(completed=100)
        operator.audit("traces.imported", _printable(path.name))
        self._report(path, importer.report)
        return not importer.report.error_count

    def _report(self, path: Path, report: ImportReport) -> None:
        for error in report.errors:
            self.stderr.write(_printable(f"{path}, line {error.line}: {error.detail}"))
        if report.set_aside_count:
            self.stderr.write(f"Scores that are not from 0 to 1, and were set aside: {report.set_aside_count:,}.")
        if more := report.error_count - len(report.errors):
            self.stderr.write(f"And {more:,} more.")
        self._say(
            f"Imported: {report.imported_count:,}. Already there: {report.duplicate_count:,}. "
            f"Bad rows: {report.error_count:,}." + (f" The run is at {report.run_url}." if report.run_url else "")
        )

    def _say(self, text: str) -> None:
        self.stdout.write(_printable(text))


def _read_options(given: dict[str, Any]) -> ReadOptions:
    pairs = [choice.rpartition("=") for choice in given["map"]]
    if not all(column and field in set(Field) for column, _, field in pairs):
        raise Invalid(f"--map takes COLUMN=FIELD, and the fields are {', '.join(Field)}.")
    options = {"agent_name": given["agent"], "date_order": given["date_order"], "encoding": given["encoding"]}
    read: ReadOptions = convert(options | {"mapping": {column: field for column, _, field in pairs}}, ReadOptions)
    return read


@contextmanager
def _seekable(path: Path) -> Iterator[IO[bytes]]:
    """A pipe is copied, because a file is read more than once."""
    with path.open("rb") as file, TemporaryFile() as copy:
        if not file.seekable():
            shutil.copyfileobj(file, copy)
        yield file if file.seekable() else copy


def _ask() -> bool:
    if not sys.stdin.isatty():
        raise Invalid("Nothing was imported. Pass --judge to spend those calls, or --no-judge to import without them.")
    return input("Spend them? No imports the traces without judging them. [y/N] ").strip().lower() in ("y", "yes")


def _printable(text: str) -> str:
    """A file's text must not drive the terminal, nor hold what the terminal's encoding cannot show."""
    shown = "".join(character if character.isprintable() else " " for character in text)
    return shown.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)
