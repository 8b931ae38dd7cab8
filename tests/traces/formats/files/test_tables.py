import io
from datetime import datetime

import openpyxl
import pytest

from decimal_web.errors import Invalid
from traces.formats.files.tables import column_key, read_table

KNOWN = {"input", "output"}


def rows_of(data, **options):
    return list(read_table(io.BytesIO(data.encode() if isinstance(data, str) else data), KNOWN, **options).rows)


@pytest.mark.parametrize(
    "text",
    [
        'input,output\nHi,"Café, please"\n',
        "\ufeffINPUT ; Output\r\nHi;Cafe\u0301, please\r\n;\r\n",
        "input\toutput\rHi\tCafé, please",
        'sep=,\nWeekly report; all agents\n\n"input", "output"\n  \n"Hi" , "Café, please"\n',
        '```csv\ninput,output\ninput,output\nHi,"Café, please",\n```\n',
    ],
)
def test_spellings_of_one_table(text):
    assert [row.cells for row in rows_of(text)] == [{"input": "Hi", "output": "Café, please"}]


def test_a_bad_row_is_named_by_its_line_and_costs_no_other():
    rows = rows_of('input,output\n"two\nlines",a\nb,c,d\n"open,e\nf,g\n"So" I said,h\nTotal,\nshort\n')
    assert [(row.line, row.cells.get("input")) for row in rows] == [
        (2, "two\nlines"),
        (4, None),
        (5, None),
        (6, "f"),
        (7, '"So" I said'),
        (8, None),
        (9, "short"),
    ]
    assert "3 cells" in rows[1].problem and "quote" in rows[2].problem and "totals" in rows[5].problem


def test_a_workbook_with_notes_and_a_title():
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on", "this", "file"])
    sheet = book.create_sheet()
    for row in (["Report"], [], ["Input", "Output", "When"], [7.0, True, datetime(2027, 1, 2, 3, 4)]):  # noqa: DTZ001
        sheet.append(row)
    book.save(file := io.BytesIO())
    assert rows_of(file.getvalue()) == [(4, {"input": "7", "output": "true", "when": "2027-01-02T03:04:00"}, "")]


def test_another_encoding_is_refused_until_it_is_named():
    data = "input\nCafé".encode("cp1252")
    with pytest.raises(Invalid, match="not UTF-8"):
        rows_of(data)
    assert rows_of(data, encoding="cp1252")[0].cells == {"input": "Café"}


@pytest.mark.parametrize(("data", "cause"), [(b" \n", "empty"), (b"PK\x03\x04", "xlsx"), (b"\xd0\xcf\x11\xe0", "xls")])
def test_refusals(data, cause):
    with pytest.raises(Invalid, match=cause):
        rows_of(data)


def test_column_keys():
    assert {column_key(name) for name in ("Latency (ms)", "latencyMs", " LATENCY_MS")} == {"latency_ms"}


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("Frage;Antwort;Art\nWo?;Hier;input\n", ["frage", "antwort", "art"]),
        ("input,said,kind\na,b,c\nd,e,output\n", ["input", "said", "kind"]),
        ("Input:,v3\n\ninput,said,kind\na,b,c\n", ["input", "said", "kind"]),
        ('input,output\na,"See\n| input | output | more |"\n', ["input", "output"]),
    ],
)
def test_neither_a_title_nor_a_value_is_taken_for_the_header(text, header):
    assert list(read_table(io.BytesIO(text.encode()), KNOWN).columns) == header


def test_a_markdown_table():
    assert [row.cells["input"] for row in rows_of("input | output\n:--- | ---\nHi | Yo")] == ["Hi"]
