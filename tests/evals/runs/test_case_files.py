import io
import json

import pytest

from decimal_web.errors import Invalid
from evals.runs.case_files import read_cases
from evals.runs.cases import ExpectedTool, ScriptTurn, read_case


def read(text):
    return read_cases(io.BytesIO(text.encode()))


def test_json_lines_a_list_and_csv_give_the_same_case():
    row = {"id": "7", "input": "Où?", "contains": ["a", "b"], "tool": {"name": "find", "args": {"id": 1}}}
    csv = 'ID;Input;Must contain;Tool;Tool args\r\n7;Où?;"[""a"", ""b""]";find;"{""id"": 1}"\r\n'
    (case,) = read(f"\ufeff# a comment\n\n{json.dumps(row)}\r\n")
    assert case.turns == [ScriptTurn("Où?", contains=["a", "b"], tools=[ExpectedTool("find", {"id": 1})])]
    assert read(csv) == read(json.dumps([row], indent=2)) == [case]


def test_turns_and_other_fields_survive_a_round_trip():
    case = read_case({"turns": ["Hi", {"input": "Refund?", "criterion": "Is polite"}], "topic": "money", "context": 0})
    assert [turn.criteria for turn in case.turns] == [[], ["Is polite"]]
    assert (case.other, case.context) == ({"topic": "money"}, 0)
    assert read_case(case.as_row()) == case


def test_a_bracketed_text_is_not_a_list():
    assert read("input,contains\nCite it,[1]\n")[0].turns[0].contains == ["[1]"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("input\n", "no cases"),
        ("question,answer\na,b\n", "`input` column"),
        ('{"input": "a"}\n{"input": "b', "Line 2: This is not valid JSON"),
        ('{"input": "a"}\n{"expected": "b"}', "Line 2: `input` is missing"),
        ('{"id": 1, "input": "a"}\n{"id": "1", "input": "b"}', "on line 1 too"),
        ('[{"id": 1, "input": "a"}, {"id": 1, "input": "b"}]', "on line 1 too"),
        ('{"turns": [{"input": "a", "contians": "b"}]}', "Turn 1: `contians` is not a field"),
        ('{"turns": ["a"], "contains": "b"}', "inside a turn"),
        ('{"input": "a", "tool": {"name": "t", "arguments": {}}}', "unknown field `arguments`"),
        ('{"input": "a"}\n1', "must be an object"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(text, message):
    with pytest.raises(Invalid, match=message):
        read(text)


def test_a_cell_holds_its_context_as_json():
    cases = read('input,context\nAnd?,"{""history"": [{""role"": ""user""}]}"\nHi,A note\nYo,')
    assert (cases[0].history, cases[1].context, cases[2].context) == ([{"role": "user"}], "A note", None)


def test_another_encoding_is_refused_with_advice_that_can_be_followed():
    with pytest.raises(Invalid, match=r"Save it as UTF-8 \(in Excel"):
        read_cases(io.BytesIO("input\nCafé".encode("cp1252")))
