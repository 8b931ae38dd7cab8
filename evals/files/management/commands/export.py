import sys
from enum import EnumType
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec
from django.core.management import CommandParser

from decimal_web import commands
from decimal_web.accounts.access import Caller
from decimal_web.accounts.install import find_workspace
from decimal_web.accounts.models import Role
from decimal_web.text import convert
from evals.files.exporting import Format, export_traces
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from traces.agents.lookup import find_agent

TIMES = {"since", "until"}


class Command(commands.Command):
    help = "Write traces as JSON Lines or CSV. The filters are those of the trace list."
    example = "decimal-web export --output all.jsonl\ndecimal-web export --agent support --verdict fail --format csv"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument("--format", choices=get_args(Format), help="default: csv for a .csv file, else jsonl")
        parser.add_argument("--workspace", help="its name or slug (default: the default workspace)")
        filters = parser.add_argument_group("filters")
        for field, schema in msgspec.json.schema(TraceFilter)["$defs"]["TraceFilter"]["properties"].items():
            option = "--agent" if field == "agent_name" else f"--{field.replace('_', '-')}"
            metavar = "TIME" if field in TIMES else None
            filters.add_argument(
                option, dest=field, metavar=metavar, choices=_choices(field), help=schema.get("description")
            )

    def handle(self, *, output: Path | None, format: Format | None, workspace: str | None, **options: Any) -> None:
        operator = Caller(find_workspace(workspace).id, Role.ADMIN, "the command line")
        given = {field: options[field] for field in TraceFilter.__struct_fields__ if options[field]}
        for field in given.keys() & TIMES:
            given[field] += "T00:00:00Z" if len(given[field]) == len("2027-01-31") else ""
        wanted: TraceFilter = convert(given, TraceFilter, strict=False)
        if wanted.agent_name:
            find_agent(operator.workspace_id, wanted.agent_name)  # A misspelt name would give an empty file.
        format = format or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
        if output is None:
            sys.stdout.buffer.writelines(export_traces(operator, wanted, format))
            return
        count = TraceList(operator.workspace_id, wanted).count()
        with commands.progress_bar("Exporting", count.number if count.exact else None) as move:
            pieces = export_traces(operator, wanted, format, advance=lambda traces: move(advance=traces))
            with output.open("wb") as file:
                file.writelines(pieces)


def _choices(field: str) -> list[str] | None:
    """Of a filter that takes one of a few words."""
    for member in get_args(get_type_hints(TraceFilter)[field]):
        if isinstance(member, EnumType):
            return list(map(str, member))
        if get_origin(member) is Literal:
            return list(get_args(member))
    return None
