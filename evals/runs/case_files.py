"""Reads a file of cases: JSON Lines, a JSON list, CSV or a workbook."""

from collections.abc import Iterator
from typing import IO

from decimal_web.errors import Invalid
from evals.runs.cases import ALIASES, CASE_FIELDS, Script, read_case
from traces.formats.files.json_values import Value, is_json, read_values
from traces.formats.files.tables import read_table
from traces.formats.files.text import WrongEncoding
from traces.formats.files.workbook import is_workbook
from traces.formats.values import json_or_text

PROBLEMS_SHOWN = 10


def read_cases(file: IO[bytes]) -> list[Script]:
    """`file` is seekable. One bad line refuses the file, since a run with a case missing would still look whole."""
    cases, problems = [], []
    lines_by_id: dict[str, int] = {}
    for line, row, problem in _rows(file):
        try:
            if problem:
                raise Invalid(problem)
            case = read_case(row)
            if case.id and case.id in lines_by_id:
                raise Invalid(f"The id {case.id!r} is on line {lines_by_id[case.id]} too. Give each case its own.")
            lines_by_id[case.id] = line
            cases.append(case)
        except Invalid as error:
            problems.append(f"Line {line}: {error}")
    if problems:
        more = [f"And {len(problems) - PROBLEMS_SHOWN:,} more."] if len(problems) > PROBLEMS_SHOWN else []
        raise Invalid("\n".join(problems[:PROBLEMS_SHOWN] + more))
    if not cases:
        raise Invalid("The file holds no cases.")
    return cases


def _rows(file: IO[bytes]) -> Iterator[Value]:
    try:
        yield from read_values(file) if not is_workbook(file) and is_json(file, "utf-8") else _table_rows(file)
    except WrongEncoding:
        raise Invalid("The file is not UTF-8 text. Save it as UTF-8 (in Excel, “CSV UTF-8”) or as xlsx.") from None


def _table_rows(file: IO[bytes]) -> Iterator[Value]:
    table = read_table(file, {*CASE_FIELDS, *ALIASES})
    if not {"input", "turns"} & table.columns.keys():
        names = ", ".join(list(table.columns.values())[:10])
        raise Invalid(f"The file is neither JSON Lines nor a table with an `input` column. Its columns are: {names}.")
    if table.left_out:
        raise Invalid(table.left_out)
    for line, cells, problem in table.rows:
        yield Value(line, cells | {"context": json_or_text(cells.get("context"))}, problem)
