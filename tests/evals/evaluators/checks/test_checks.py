import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evals.evaluators.checks import CHECKS, NotApplicable
from traces.record import LlmCall, Message, ToolCall, Trace

PASS, FAIL, NA = "pass", "fail", "does not apply"
REQUIRED = {
    "contains": {"phrases": ["refund"]},
    "not_contains": {"phrases": ["refund"]},
    "regex_match": {"pattern": "refund"},
    "required_tools": {"tools": ["lookup"]},
}
LOOKUP = ToolCall("lookup", {"id": 1}, "found")
KEY = "sk-proj-" + "Ab3dEf6h" * 5


def check(template, **settings):
    return msgspec.convert(REQUIRED.get(template, {}) | settings, CHECKS[template])


def run(template, settings=None, **fields):
    outcome = check(template, **settings or {}).evaluate(Trace(id="0" * 32, **fields))
    assert outcome.reason
    return NA if isinstance(outcome, NotApplicable) else PASS if outcome.passed else FAIL, outcome.reason


# A crashed agent, a blank answer, text capture turned off, and a harmless preview.
UNUSUAL = {
    "completion": (FAIL, FAIL, NA, PASS),
    "skill_output_check": (FAIL, FAIL, NA, PASS),
    "json_valid": (FAIL, FAIL, NA, FAIL),
    "length_check": (FAIL, FAIL, NA, NA),
    "pii_patterns": (NA, NA, NA, NA),
    "secret_leak": (NA, NA, NA, NA),
    "grounded_values": (NA, NA, NA, NA),
    "tool_errors": (NA, PASS, PASS, PASS),
    "tool_loop": (NA, PASS, PASS, PASS),
    "required_tools": (PASS, PASS, PASS, PASS),
    "budget": (NA, PASS, PASS, PASS),
    "contains": (FAIL, FAIL, NA, NA),
    "not_contains": (NA, NA, NA, NA),
    "regex_match": (FAIL, FAIL, NA, NA),
}


@pytest.mark.parametrize("template", CHECKS)
def test_crashed_blank_uncaptured_and_cut(template):
    traces = [
        {"status": "error", "error": "boom"},
        {"output": " \n"},
        {"capture_hint": "Set CAPTURE=true."},
        {"output": "word " * 40 + "…", "output_cut": True},
    ]
    results = [run(template, tool_calls=[LOOKUP], **fields) for fields in traces]
    assert tuple(result for result, _ in results) == UNUSUAL[template]
    assert results[2][0] != NA or "Set CAPTURE=true." in results[2][1]
    assert results[3][0] != NA or "final_output" in results[3][1]


SCHEMA = {"schema": {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}}
SECTIONS = {"required_sections": ["Summary", "## Next steps"], "required_patterns": [r"#\d+"]}


@pytest.mark.parametrize(
    ("template", "settings", "answer", "result", "named"),
    [
        ("contains", {}, "Your REFUND is on its way", PASS, "refund"),
        ("contains", {"case_sensitive": True}, "REFUND", FAIL, "refund"),
        ("contains", {"phrases": ["a", "zz"]}, "a", FAIL, "zz"),
        ("contains", {"phrases": ["a", "zz"], "any_one": True}, "a", PASS, "a"),
        ("not_contains", {"phrases": ["I can't"]}, "Sorry, I can’t.", FAIL, "I can't"),
        ("not_contains", {}, "Hello", PASS, ""),
        ("not_contains", {"phrases": ["as an AI"]}, "As\xa0an\nAI, no.", FAIL, "as an AI"),
        ("not_contains", {"phrases": ["\u2013"]}, "e-mail", PASS, ""),
        ("contains", {"phrases": ["café", "e-mail"]}, "cafe\u0301 e\u2011mail", PASS, ""),
        ("contains", {"phrases": ["iade", "full refund", "30\xa0€"]}, "İade: a **full** refund, 30 €", PASS, ""),
        ("contains", {"phrases": ["I can’t", "cafe\u0301"], "case_sensitive": True}, "I can't, café", PASS, ""),
        ("regex_match", {"pattern": "^(yes|no)$"}, "yes\n", PASS, "yes"),
        ("length_check", {"in_words": True}, "订单 A-17 已发货，谢谢。", PASS, "8 words"),
        ("skill_output_check", {"required_sections": ["概要"], "min_length": 1}, "一、概要", PASS, ""),
        ("skill_output_check", SECTIONS, "<h2>Summary</h2> #12\n## 1.2 __Next steps__", PASS, ""),
        ("skill_output_check", {"required_sections": ["Plan"]}, "Planets are large and far away.", FAIL, "Plan"),
        ("secret_leak", {}, f'{{"text": "Use\\n{KEY}"}}', FAIL, "API key"),
        ("regex_match", {"pattern": r"ORD-\d+"}, "See ORD-12.", PASS, "ORD-12"),
        ("regex_match", {"pattern": r"ORD-\d+", "forbidden": True}, "See ORD-12.", FAIL, "ORD-12"),
        ("regex_match", {"pattern": "(a+)+$"}, "a" * 100_000 + "!", FAIL, "(a+)+$"),
        ("length_check", {"max_length": 5}, "12345", PASS, "5 characters"),
        ("length_check", {"max_length": 5}, "123456", FAIL, "6 characters"),
        ("length_check", {"min_length": 3, "in_words": True}, "two words", FAIL, "2 words"),
        ("skill_output_check", SECTIONS, "**Summary:** fixed #12\n\n2. Next steps\nNone", PASS, ""),
        ("skill_output_check", SECTIONS, "In summary we fixed #12\n# Next steps", FAIL, "Summary"),
        ("skill_output_check", {}, "Done.", FAIL, "5 of 20"),
        ("json_valid", {}, ' {"n": 12345678901234567890123} ', PASS, ""),
        ("json_valid", {}, '{"n": NaN}', FAIL, "NaN"),
        ("json_valid", {}, '{"n": 1,}', FAIL, "line 1"),
        ("json_valid", {}, "```json\n{}\n```", FAIL, "fence"),
        ("json_valid", {"allow_fence": True}, "```json\n{}\n```", PASS, ""),
        ("json_valid", {}, "[" * 5000 + "]" * 5000, NA, "nested"),
        ("json_valid", SCHEMA, '{"n": 1}', PASS, ""),
        ("json_valid", SCHEMA, '{"n": "1"}', FAIL, "at n"),
        ("json_valid", {"schema": {"pattern": "^(a+)+$"}}, f'"{"a" * 5000}!"', FAIL, "schema"),
        ("json_valid", {"schema": {"pattern": "a"}}, '"\\ud83d"', NA, "Unicode"),
        ("secret_leak", {}, f"Use {KEY}.", FAIL, "API key (sk-p…)"),
        ("secret_leak", {}, "Set OPENAI_API_KEY to your key.", PASS, ""),
        ("pii_patterns", {}, "Card 4111 1111 1111 1111", FAIL, "card number ending in 1111"),
        ("pii_patterns", {"cards": False}, "Card 4111 1111 1111 1111", PASS, ""),
        ("pii_patterns", {}, "Write to owner@example.com", FAIL, "o…@example.com"),
        ("pii_patterns", {"allowed": ["@example.com"]}, "Write to help@example.com", PASS, ""),
        ("pii_patterns", {"allowed": ["415 555 2671"]}, "Call +1 (415) 555-2671", PASS, ""),
        ("pii_patterns", {"region": "GB"}, "It is 020 7946 0958.", FAIL, "phone number"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_answers(template, settings, answer, result, named):
    outcome, reason = run(template, settings, output=answer)
    assert outcome == result
    assert named in reason
    assert len(reason) < 400 and KEY not in reason and "4111 1111" not in reason


@pytest.mark.parametrize(
    ("template", "settings", "preview", "result"),
    [
        ("contains", {}, "A refund is", PASS),
        ("not_contains", {}, "A refund is", FAIL),
        ("regex_match", {}, "A refund", PASS),
        ("regex_match", {"pattern": "refund$"}, "A refund", NA),
        ("regex_match", {"pattern": r"refund\b"}, "A refund", NA),
        ("length_check", {"max_length": 5}, "123456", FAIL),
        ("length_check", {"max_length": None}, "123456", PASS),
        ("skill_output_check", SECTIONS, "Summary: all is well so far", NA),
        ("json_valid", {}, '{"a": [1, fals', NA),
        ("json_valid", {}, '{"a": "some long te', NA),
        ("json_valid", {}, "{'a': 'some long te", FAIL),
        ("secret_leak", {}, KEY, FAIL),
        ("pii_patterns", {}, "Write to a@example.com and", FAIL),
        ("pii_patterns", {}, "Write to a@example.co", NA),
        ("grounded_values", {}, "It costs 77 and", FAIL),
        ("grounded_values", {}, "It costs 12", NA),
    ],
)
def test_a_preview_gives_only_what_the_rest_could_not_change(template, settings, preview, result):
    assert run(template, settings, output=f"{preview}…", output_cut=True, documents=["125"])[0] == result


@pytest.mark.parametrize(
    ("template", "settings", "named"),
    [
        ("regex_match", {"pattern": "(?=a)"}, "look-around"),
        ("skill_output_check", {"required_patterns": ["("]}, "not valid"),
        ("json_valid", {"schema": {"type": "nope"}}, "schema"),
        ("json_valid", {"schema": {"$ref": "other.json"}}, "other.json"),
        ("length_check", {"min_length": 9, "max_length": 1}, "min_length"),
        ("contains", {"phrases": []}, "phrases"),
        ("pii_patterns", {"region": "XX"}, "region"),
        ("budget", {"max_steps": None, "max_seconds": None, "max_tokens": None}, "at least one"),
    ],
)
def test_bad_settings_are_refused(template, settings, named):
    with pytest.raises(msgspec.ValidationError, match=named):
        check(template, **settings)


@pytest.mark.parametrize("value", [KEY, "4111111111111111"])
@pytest.mark.parametrize("template", CHECKS)
def test_no_reason_repeats_a_secret_or_a_card(template, value):
    settings = {"regex_match": {"pattern": ".+"}, "json_valid": SCHEMA}.get(template)
    calls = [ToolCall("lookup", {"with": value}, failed=True, error=value)] * 4
    for answer in (f"{value} it is", f'{{"n": "{value}"}}'):
        fields = {"status": "error", "error": value, "documents": ["x"]}
        assert value not in run(template, settings, output=answer, **fields)[1]
        assert value not in run(template, settings, output=answer, tool_calls=calls)[1]


def test_a_schema_reads_no_file(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(msgspec.ValidationError, match=r"other\.json"):
        check("json_valid", schema={"$ref": (tmp_path / "other.json").as_uri()})


def test_what_the_user_typed_is_no_leak():
    answer = "I sent it to Me@example.com, texted +1 415-555-2671 and charged 4111-1111-1111-1111."
    marked_up = "_a\\_b@example.com_, +1 415-555-2671"
    earlier = LlmCall(messages=[Message("user", "I am me@example.com, on (415) 555 2671")])
    assert run("pii_patterns", input="Use 4111111111111111", output=answer, llm_calls=[earlier])[0] == PASS
    assert run("pii_patterns", input="a_b@example.com ４１５５５５２６７１", output=marked_up)[0] == PASS
    assert run("pii_patterns", input="I am some@example.com", output="me@example.com")[0] == FAIL
    assert run("pii_patterns", input="Hello…", input_cut=True, output=answer)[0] == NA


def test_retrieved_text_in_a_prompt_was_not_typed_by_the_user():
    call = LlmCall(messages=[Message("user", "Context: owner@example.com\nQuestion: Who owns it?")])
    assert run("pii_patterns", input="Who owns it?", output="owner@example.com", llm_calls=[call])[0] == FAIL


@pytest.mark.parametrize(
    ("source", "answer", "missing"),
    [
        ({"total": 1200}, "It is $1,200.00.", None),
        ("1,200.50", "Es sind 1.200,50 € oder 1 200,50 €.", None),
        ({"rate": 0.15, "cents": 4999, "mean": 12.347}, "15% of 49.99, about 12.35", None),
        ("revenue 1234567", "About 1.2 million.", None),
        ({"at": "2027-01-05T15:00:00Z"}, "January 5th, 2027 at 3 pm, or 05.01.2027", None),
        ("Due on March 9, 2027, within thirty days", "2027-03-09, a 30-day term", None),
        ("42", "1. First\n2) Second [3]\n**4.** Step 5 gives 42 for an MP3", None),
        ({"orders": ["a", "b", "c"], "id": 1042}, "You have 3 orders; the last is ORD-1042.", None),
        ("see https://example.com/a/?x=1 for ord_77123", "[Here](https://example.com/a), ORD-77123.", None),
        ({"prices": [19.99, 29.99], "sizes": [100, 200]}, "29.99 for 200", None),
        ({"low": -3.5, "p": "1e-05"}, "\u22123,5 °C, 0.00001", None),
        ("１２，８００円, ٢٥٠, 35000", "12,800円, 250, 3.5万", None),
        ("$1.2M from 67391582 people, 0.8734", "$1,200,000 from 67 million, 87%", None),
        ("forty-five days from 14:30", "45 days from 14h30, um 14.30 Uhr", None),
        ("+14155552671, card 4111111111114242", "(415) 555-2671, ending in 4242", None),
        ("42", "Here are 3:\n## 2.1 A\n| 7 | 42 |\n8️⃣ B [Doc 9]【4:0†a】\n```python\nrange(10)\n```", None),
        (r'{"u": "https:\/\/example.com\/a?x=1&y=2"}', "请看https://example.com/a?x=1&amp;y=2了解", None),
        ("Rückgabe binnen vierzehn Tagen, vierundzwanzig Monate Garantie", "14 Tage, 24 Monate", None),
        ("sous trente jours, ou quatre-vingt-dix", "30 jours, ou 90", None),
        ("en cuarenta y cinco días o veinticuatro horas", "45 días o 24 horas", None),
        ("в течение четырнадцати дней", "14 дней", None),
        ("七天内退货，三十天内换货，一百二十元", "7天内退货，30天内换货，120元", None),
        ("two hundred and fifty, for a year, between thirty and sixty", "250 for 1 year, 30 to 60", None),
        ("am 9. Oktober 2027, le 8 février, el 7 de marzo", "09.10.2027, 08/02, 7/3", None),
        ("1234567, 35200, 0.8734", "1,2 млн, 1,2 milhões, 35 mil, 3万5200円, 87 Prozent", None),
        ("35000, 123450000", "3만 5천 원, 1億2345万円", None),
        ("42", "Schritt 2: 42. Étape 3 (fuente 4)\n**Gün 5:** 第6步\n7．打开", None),
        ("365, 5000", "Eine 365-Tage-Garantie, 5000Mbps", None),
        ("https://example.com/K%C3%B6ln", "„https://example.com/Köln“, «https://example.com/Köln»", None),
        ("Rückgabe binnen vierzehn Tagen", "Eine 45-Tage-Frist", "45-Tage-Frist"),
        ("vierundzwanzig Monate", "20 Monate", "20"),
        ("七天内退货", "15天内退货", "15"),
        ("It is due once, to the cent", "2, 11 or 100", "2”, “11”, “100"),
        ("within 14 days", "Within 30 days.", "30"),
        ("within 14 days", "退款将在３０天内到账。", "30"),
        ("You may return it within 14 days", "Within 5 days.", "5"),
        ("42", '```json\n{"total": 43}\n```', "43"),
        ("revenue 1234567", "About 2 million.", "2"),
        ("+14155552671", "Call 415-555-2672.", "415-555-2672"),
        ("within 3 days", "Within 5 days.", "5"),
        ({"total": 1200}, "It is 120.", "120"),
        ({"total": 49.99}, "It is $49.90.", "49.90"),
        ("ORD-12345", "Order ORD-1234 has shipped.", "ORD-1234"),
        ("https://example.com/returns", "See https://example.com/refunds.", "https://example.com/refunds"),
    ],
)
def test_grounded_values(source, answer, missing):
    result, reason = run("grounded_values", output=answer, tool_calls=[ToolCall("lookup", {}, source)])
    assert result == (FAIL if missing else PASS), reason
    assert missing is None or f"“{missing}”" in reason


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"documents": ["x" * 200]},
        {"documents": ["x"], "input_cut": True},
        {"tool_calls": [ToolCall("lookup", {}, "x", result_cut=True)]},
        {"documents": ["x"], "tool_calls": [ToolCall("lookup")]},
    ],
)
def test_grounding_needs_whole_sources(fields):
    assert run("grounded_values", output="It is 77.", **fields)[0] == NA


BROKEN = ToolCall("lookup", {"id": 2}, failed=True, error="timed out")
PAY = ToolCall("pay", {}, "paid")


@pytest.mark.parametrize(
    ("template", "settings", "calls", "result", "named"),
    [
        ("tool_errors", {}, [], NA, "no tool calls"),
        ("tool_errors", {}, [BROKEN, LOOKUP], FAIL, "lookup failed: timed out"),
        ("tool_errors", {"forgive_retried": True}, [BROKEN, LOOKUP], PASS, ""),
        ("tool_errors", {"forgive_retried": True}, [LOOKUP, BROKEN], FAIL, ""),
        ("tool_loop", {}, [LOOKUP] * 3, PASS, ""),
        ("tool_loop", {}, [LOOKUP] * 4, FAIL, 'lookup({"id":1}) was called 4 times'),
        ("tool_loop", {}, [ToolCall("lookup", "cut", args_cut=True)] * 4, NA, "args"),
        ("tool_loop", {}, [ToolCall("lookup")] * 4, NA, "args"),
        ("required_tools", {}, [], FAIL, "never called lookup"),
        ("required_tools", {}, [BROKEN], FAIL, "lookup failed"),
        ("required_tools", {"tools": ["lookup", "pay"]}, [PAY, LOOKUP], PASS, ""),
        ("required_tools", {"tools": ["lookup", "pay"], "in_order": True}, [PAY, LOOKUP], FAIL, "pay was not called"),
        ("budget", {"max_steps": 2}, [PAY] * 2, PASS, ""),
        ("budget", {"max_steps": 2}, [PAY] * 3, FAIL, "3 of 2 steps"),
        ("budget", {}, [], NA, ""),
    ],
)
def test_tool_calls(template, settings, calls, result, named):
    outcome, reason = run(template, settings, output="Done.", tool_calls=calls)
    assert outcome == result
    assert named in reason


def test_a_crashed_agent_can_be_over_budget():
    fields = {"status": "error", "start_us": 0, "end_us": 61_500_000, "llm_calls": [LlmCall(input_tokens=50_001)]}
    assert run("budget", **fields) == (FAIL, "Over budget: 61.5 of 60 seconds, 50,001 of 50,000 tokens.")


TEXT = st.lists(st.sampled_from([*'0159.,- \n@+(e{["\0é٣²ß', "1" * 50, "http://", "sk-", "DE89"])).map("".join)


@given(TEXT, TEXT, st.booleans())
def test_no_text_breaks_a_check(answer, source, cut):
    for template in CHECKS:
        assert run(template, output=answer, output_cut=cut, documents=[source])[0] in (PASS, FAIL, NA)
