import io
import json
from datetime import datetime
from pathlib import Path
from random import Random

import openpyxl
import pytest

from decimal_web.clock import to_us
from decimal_web.errors import Refusal
from decimal_web.text import convert
from traces.formats.files import json_values
from traces.formats.files.reader import SAMPLE_ROWS, ReadOptions, entries_of_file

SAMPLES = Path(__file__).parents[3] / "samples"
ROW = {"agent_name": "a", "user_input_preview": "Hi ]}", "final_output": 'Say "x\\"'}
LINE = json.dumps(ROW)


def entries(data, **options):
    return entries_of_file(io.BytesIO(data.encode() if isinstance(data, str) else data), convert(options, ReadOptions))


def traces(data, **options):
    read = list(entries(data, **options))
    assert [entry.problem for entry in read if entry.problem] == []
    return [entry.content for entry in read]


def one(column, cell, **options):
    return traces(f'input,{column}\nHi,"{cell}"', **options)[0]


@pytest.mark.parametrize(
    "text",
    [
        f"{LINE}\n{LINE}",
        f"\ufeff// saved today\r\n{LINE},\r\n  \r\n{LINE}\r\n",
        f"# saved today\n{LINE}\n# again\n{LINE}",
        f"```json\n{LINE}\r{LINE}\n```",
        f"[{LINE},{LINE},]",
        f"[{LINE}]\n[{LINE}]",
        json.dumps([ROW, ROW], indent=2),
        json.dumps({"total": 2, "traces": [ROW, ROW], "tags": ["x"]}),
        json.dumps({"filters": {}, "traces": [ROW, ROW]}, indent=2),
        json.dumps(ROW, indent=2) + "\n" + json.dumps(ROW, indent="\t"),
    ],
)
def test_spellings_of_json(text):
    assert traces(text) == traces(f"{LINE}\n{LINE}\n")
    assert [trace.output for trace in traces(text)] == [ROW["final_output"]] * 2


def test_names_and_scores_as_an_editor_leaves_them():
    [trace] = traces(json.dumps({"agent_name": "cafe\u0301 ", "eval_scores": [{"name": " tone", "score": "0.9"}]}))
    assert (trace.agent, trace.scores[0].name, trace.scores[0].score) == ("café", "tone", 0.9)


def test_the_clients_keys_mixed_with_a_tables_lose_no_text():
    [trace] = traces("\ufeff" + json.dumps({"question": "Hi", "final_output": "Hello", "spans": []}), encoding="UTF8")
    assert (trace.input, trace.output) == ("Hi", "Hello")


@pytest.mark.parametrize(("encoding", "separator"), [("cp1252", ";"), ("utf-16", "\t")])
def test_what_excel_saves_on_windows_is_read_once_its_encoding_is_named(encoding, separator):
    data = "Input;Output;Accuracy\r\nGröße?;“Zwölf” €;0,9\r\n".replace(";", separator).encode(encoding)
    with pytest.raises(Refusal, match=f"--encoding.*{encoding}"):
        entries(data)
    [trace] = traces(data, encoding=encoding)
    assert (trace.input, trace.output, trace.scores[0].score) == ("Größe?", "“Zwölf” €", 0.9)


def test_an_array_longer_than_one_read():
    rows = [ROW | {"final_output": f"{number} é" * 3_000} for number in range(60)]
    read = list(entries("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]"))
    assert [(entry.line, entry.content.output) for entry in read] == [
        (line, row["final_output"]) for line, row in enumerate(rows, 2)
    ]


@pytest.mark.parametrize("form", ["{}\n{}\n{}\n{}\n{}", "[{},\n{},\n{},\n{},\n{}]"])
def test_bad_json_costs_only_its_line(form):
    read = list(entries(form.format(LINE, "{oops}", '{"status": "odd"}', "7", LINE)))
    assert [entry.line for entry in read if entry.content] == [1, 5]
    assert [entry.line for entry in read if entry.problem] == [2, 3, 4]


def test_a_bad_item_in_a_long_line_is_named_by_its_position():
    assert list(entries(f"[{LINE},{LINE},7]"))[2].problem.startswith("Item 3: ")


def test_a_file_that_was_cut_short_says_so():
    assert "ends before" in list(entries(f"[{LINE},{LINE[:20]}"))[1].problem
    assert "ends before" in list(entries(f"[{LINE},"))[1].problem


def test_ids_follow_from_content_agent_and_repeats():
    def ids(text, **options):
        return {trace.id for trace in traces(text, **options)}

    first = ids("input,output,latency_ms\na,b,5\na,b,5\nc,d,\n")
    assert len(first) == 3
    assert first < ids("Latency (ms);Answer;Question\n;d;c\n;new;row\n5;b;a\n5;b;a\n")
    assert not first & ids("input,output,latency_ms\na,b,5\n", agent_name="other")


def test_a_table_with_every_kind_of_column():
    [trace] = traces(
        "ID,Bot,Date,Time,Prompt,Response,Accuracy,accuracy reason,tone,is_premium,temperature,"
        "Duration,tokens_in,Context\n"
        '7,support,25/12/2026,2:05 PM,Hi,Hello,80%,Close,fail,1,0.2,1.5,"1,200","[""a"",""b""]"'
    )
    assert (trace.agent, trace.input, trace.output, trace.documents) == ("support", "Hi", "Hello", ["a", "b"])
    assert trace.start_us == to_us(datetime.fromisoformat("2026-12-25T14:05"))
    assert (trace.latency_ms, trace.input_tokens) == (1_500, 1_200)
    assert [(s.name, s.score, s.reason) for s in trace.scores] == [("accuracy", 0.8, "Close"), ("tone", 0, "")]
    assert trace.metadata == {"id": "7", "is_premium": "1", "temperature": "0.2"}


def test_flat_json_is_read_as_a_table():
    row = {"messages": 1, "input": [{"role": "user", "content": "Hi"}], "answer": "Yo", "scores": {"tone": 0.5}}
    [trace] = traces(json.dumps(row), agent_name="bot")
    assert (trace.agent, trace.input, trace.output, trace.scores[0].score) == ("bot", "Hi", "Yo", 0.5)


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-12-25T12:00:00Z", "2026-12-25 14:00+0200", "2026-12-25 12:00:00 UTC", "2026/12/25 12:00"),
        *("25/12/2026 12:00", "12/25/26 12:00 PM", "25.12.2026 12:00", "25 Dec 2026 12:00", "46381.5"),
        *("Fri Dec 25 2026 13:00:00 GMT+0100 (Central European Time)", "1798200000", "1798200000000"),
        *("202612251200", "20261225120000", "2026年12月25日 12:00"),
    ],
)
def test_spellings_of_a_time(cell):
    assert one("time", cell).start_us == to_us(datetime.fromisoformat("2026-12-25T12:00"))


@pytest.mark.parametrize(
    "cell", ["1234.5", "1,234.5", "1.234,5", "1\xa0234,5", "1234,5 ms", "1.2345 s", "１２３４.５", "0:00:01.2345"]
)
def test_spellings_of_a_latency(cell):
    trace = one("latency_ms", cell)
    assert trace.end_us - trace.start_us == 1_234_500


def test_a_key_that_first_appears_far_down_is_still_understood():
    last = traces('{"input": "a"}\n' * SAMPLE_ROWS + '{"input": "a", "error": "boom", "question": "b"}')[-1]
    assert (last.status, last.input, last.metadata) == ("error", "a", {"question": "b"})


def test_an_ambiguous_date_is_asked_about():
    assert "01/02/2027" in entries("input,time\nHi,01/02/2027").layout.problem
    assert one("time", "01/02/2027", date_order="day-first") == one("time", "2027-02-01")
    assert traces("input,time\nHi,01/02/2027\nHi,01/13/2027")[0] == one("time", "2027-01-02")


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("time", "March"),
        ("time", "2026-12-25 12:00 EST"),
        ("status", "odd"),
        ("latency_ms", "-4"),
        ("tokens_in", "1.5"),
    ],
)
def test_a_bad_cell_is_named(column, cell):
    [entry] = entries(f"input,{column}\nHi,{cell}")
    assert entry.line == 2 and cell in entry.problem and column in entry.problem


def test_cells_that_hold_messages():
    question, answer = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}
    read = traces(
        "\n".join(json.dumps({"input": {"messages": [question]}, "output": o}) for o in (answer, {"role": 1}))
    )
    assert [(trace.input, trace.output) for trace in read] == [("Hi", "Yo"), ("Hi", '{"role":1}')]


@pytest.mark.parametrize("second", [1, 4])
def test_ratings_on_another_scale_are_not_scores(second):
    read = entries(f"input,rating\na,1\nb,{second}\nc,5")
    assert "rating" in read.layout.notes[0]
    assert [entry.content.scores for entry in read] == [[]] * 3


def test_a_mapping_overrides_the_names():
    [trace] = traces("Frage,input,ok\nHi,x,1", mapping={"Frage": "input", "input": "ignore", "ok": "score"})
    assert (trace.input, trace.metadata, trace.scores[0].score) == ("Hi", {}, 1)


def test_damaged_files_are_refused_or_read_and_never_crash():
    table = "question,answer,time,status,score,latency,tokens_in,cost,scores\n"
    table += '"a, b",c,25/12/2026 10:00,ok,0.5,12 ms,3,0.1,"{""x"": 1}"\nd,e,1798200000,500,pass,1e3,4,$2,[]\n'
    book = openpyxl.Workbook()
    book.active.append(["input", "output"])
    book.save(xlsx := io.BytesIO())
    client = (SAMPLES / "sdk/traces-batch-raw.json").read_bytes()
    seeds = [table.encode(), f"{LINE}\n".encode() * 2, client, xlsx.getvalue(), b'[{"input": "a", "time": 1}]']
    pieces = [*(bytes([byte]) for byte in b'"{}[],;:\n\t\0\xff9-.e'), b"9" * 400, b"\\ud83d", b"NaN", b"[" * 2_000]
    random, outcomes = Random(1), set()
    for _ in range(1_000):
        data = bytearray(random.choice(seeds))
        for _ in range(random.randint(1, 4)):
            at = random.randrange(len(data))
            data[at : at + random.choice((0, 1, 5))] = random.choice(pieces)
        try:
            outcomes |= {bool(entry.problem) for entry in entries(bytes(data))}
        except Refusal:
            outcomes.add("refused")
    assert outcomes == {True, False, "refused"}


@pytest.mark.parametrize("cell", ["Tue, 01/12/2026 10:00", "10:00 AM 01-12-2026", "01 12 2026 10:00"])
def test_no_spelling_hides_that_a_date_is_ambiguous(cell):
    assert "two ways" in entries(f'input,time\nHi,"{cell}"').layout.problem
    assert one("time", cell, date_order="day-first") == one("time", "2026-12-01 10:00")


@pytest.mark.parametrize(
    "text",
    [
        "input,finished_at,latency_ms\nHi,2026-12-01 10:00:02,2000",
        "input,Date,Start,End\nHi,2026-12-01,10:00,10:00:02",
        "input,Date,Time (UTC),Response time (secs)\nHi,2026-12-01,10:00,2",
    ],
)
def test_spellings_of_a_start_and_an_end(text):
    assert traces(text) == traces("input,start,end\nHi,2026-12-01T10:00,2026-12-01T10:00:02")


def test_words_for_nothing_are_no_name_and_no_error():
    assert traces("input,agent,session,error\nHi,NULL,N/A,No error") == traces("input\nHi")
    assert one("error", "failed").status == "error"


@pytest.mark.parametrize(
    "row",
    [
        {"agent": "a", "question": "Hi", "final_output": "Yo", "date": "2026-12-01", "accuracy": 1},
        {
            "bot": "a",
            "input": "Hi",
            "output": "Yo",
            "ts": "2026-12-01",
            "eval_scores": [{"name": "accuracy", "score": 1}],
        },
    ],
)
def test_one_of_the_clients_keys_does_not_hide_a_tables(row):
    clean = "agent_name,user_input_preview,final_output,started_at,accuracy\na,Hi,Yo,2026-12-01,1"
    assert traces(json.dumps(row)) == traces(clean)


def test_sheets_that_are_not_read_are_named():
    book = openpyxl.Workbook()
    for month in ("January", "February"):
        sheet = book.create_sheet(month)
        sheet.append(["input", "output"])
        sheet.append([month, "Yo"])
    book.save(file := io.BytesIO())
    assert "Only the sheet “January” is read, and not “February”" in entries(file.getvalue()).layout.notes[0]


def test_an_item_of_endless_brackets_is_given_up(monkeypatch):
    monkeypatch.setattr(json_values, "VALUES_PER_REQUEST", 100)
    file = io.BytesIO(b'[{"a": 1}, {"b": [' + b"{}," * 100 + b"{}]}]")
    first, second = json_values.read_values(file)
    assert (first.value, "which is the limit" in second.problem) == ({"a": 1}, True)


@pytest.mark.parametrize("text_key", ["input", "user_input_preview"])
def test_a_quoted_score_is_read_in_either_kind_of_json(text_key):
    (trace,) = traces(json.dumps({text_key: "Hi", "eval_scores": [{"name": "tone", "score": "0.5"}]}))
    assert [(score.name, score.score) for score in trace.scores] == [("tone", 0.5)]
