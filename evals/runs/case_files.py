"""Reads a file of cases: JSON Lines, a JSON list, CSV or a workbook."""

from collections.abc import Iterator
from typing import IO

from decimal_web.errors import Invalid
from evals.runs.cases import ALIASES, CASE_FIELDS, Script, read_case
from traces.formats.files.json_values import Value, is_json, read_values
from traces.formats.files.tables import read_table

PROBLEMS_SHOWN = 10


def read_cases(file: IO[bytes]) -> list[Script]:
    """`file` is seekable. One bad line refuses the file, since a run with a case missing would still look whole."""
    cases, problems = [], []
    lines_by_id: dict[str, int] = {}
    for line, row, problem in read_values(file) if is_json(file, "utf-8") else _table_rows(file):
        try:
            if problem:
                raise Invalid(problem)
            case = read_case(row)
            if case.id and lines_by_id.setdefault(case.id, line) != line:
                raise Invalid(f"The id {case.id!r} is on line {lines_by_id[case.id]} too. Give each case its own.")
            cases.append(case)
        except Invalid as error:
            problems.append(f"Line {line}: {error}")
    if problems:
        more = [f"And {len(problems) - PROBLEMS_SHOWN:,} more."] if len(problems) > PROBLEMS_SHOWN else []
        raise Invalid("\n".join(problems[:PROBLEMS_SHOWN] + more))
    if not cases:
        raise Invalid("The file holds no cases.")
    return cases


def _table_rows(file: IO[bytes]) -> Iterator[Value]:
    file.seek(0)
    table = read_table(file, {*CASE_FIELDS, *ALIASES})
    if not {"input", "turns"} & table.columns.keys():
        names = ", ".join(list(table.columns.values())[:10])
        raise Invalid(f"The file is neither JSON Lines nor a table with an `input` column. Its columns are: {names}.")
    return (Value(*row) for row in table.rows)
