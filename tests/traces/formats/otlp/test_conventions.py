import pytest

from traces.formats.otlp.conventions import read_span
from traces.formats.otlp.payloads import answer_in
from traces.record import Span


@pytest.mark.parametrize("text", ["<br>", "Point(x=1, y=2) is how to write it.", "DataFrame(data=x) raises, why?"])
def test_text_that_begins_like_a_repr_is_still_text(text):
    assert answer_in(text) == text


@pytest.mark.parametrize("text", ["<app.Run object at 0x7f>", "<app.Run>", "Run(id=1)", "[Run(id=1, na..."])
def test_a_repr_is_no_answer(text):
    assert answer_in(text) is None


def test_a_langfuse_tool_that_sets_the_traces_output_keeps_its_own():
    values = {
        "langfuse.observation.type": "tool",
        "langfuse.observation.output": "Found",
        "langfuse.trace.output": "Bye",
    }
    assert read_span(Span("ab" * 8, attributes=values)).output == "Found"
