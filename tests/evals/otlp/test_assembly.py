import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from decimal_web.clock import SECOND
from evals.otlp.assembly import receive
from evals.otlp.claims import claim_traces
from evals.otlp.models import WaitingPieces, WaitingTrace
from evals.verdicts.models import Score
from tests.conftest import Api
from tests.otlp_for_tests import TRACE_ID, agent_span, attributes, chat_span, logs_request, request_of, span, tool_span
from tests.support.effort import statements
from tests.traces_for_tests import send as send_from_the_client
from traces.bodies import read_record
from traces.formats.otlp import wire
from traces.models import Body, Trace


@pytest.fixture
def send(api):
    def post(*spans):
        reply = api.post("/v1/traces", request_of(*spans))
        assert reply.status_code == 200
        return reply.json()

    return post


@pytest.fixture
def wait(work):
    def pass_time(seconds):
        shift = seconds * SECOND
        WaitingTrace.objects.update(last_us=F("last_us") - shift, due_us=F("due_us") - shift)
        work()

    return pass_time


@pytest.fixture
def checked(api):
    """Every trace is checked for tool errors."""
    assert api.post("evaluators", {"template_id": "tool_errors"}).status_code in (200, 201)


def record():
    return read_record(Trace.objects.get().id)


def state():
    return Trace.objects.values_list("status", "verdict").get()


def nothing_waits():
    return not WaitingTrace.objects.exists() and not WaitingPieces.objects.exists()


def evaluation(value, **fields):
    values = {"gen_ai.evaluation.name": "relevance", "gen_ai.evaluation.score.value": value}
    return logs_request({"eventName": "gen_ai.evaluation.result", "attributes": attributes(values)} | fields)


def test_whole_traces_cost_no_query_each_and_never_wait(send):
    def queries(numbers):
        ids = [f"{number:032x}" for number in numbers]
        with CaptureQueriesContext(connection) as captured:  # Unlike `statements`, it sees COPY too.
            send(*[agent_span(trace_id=uid) for uid in ids], *[chat_span(2, trace_id=uid) for uid in ids])
        return len(captured)

    queries([1])
    assert queries([2]) == queries(range(3, 43))
    assert Trace.objects.filter(status="success").count() == 42
    assert nothing_waits()


def test_a_trace_is_visible_at_once_and_gets_its_verdict_with_its_root(send, wait, checked):
    send(tool_span(2))
    wait(30)
    assert state() == ("running", "")

    send(tool_span(3, error="timed out"), agent_span())
    wait(0)
    assert state() == ("success", "fail")
    assert Trace.objects.get().agent.name == "support"
    assert nothing_waits()


def test_a_trace_whose_root_never_comes_settles_after_the_quiet_period(send, wait, checked):
    send(chat_span(2))
    wait(40)
    send(tool_span(3))
    wait(40)
    assert state() == ("running", "")
    wait(21)
    assert state() == ("success", "pass")
    assert record().output == "It has shipped."
    assert nothing_waits()


def test_a_quiet_trace_opens_again_only_when_its_agent_goes_on(send, wait, checked):
    send(tool_span(2))
    wait(61)
    send(tool_span(2), span(3, 1, {"db.system": "sqlite"}))
    assert state() == ("success", "pass")
    send(chat_span(4))
    assert state() == ("running", "")


@pytest.mark.parametrize(
    "spans",
    [[agent_span(1, 99, flags=0x301)], [agent_span(1, 99, kind=2)], [agent_span(), chat_span(3, parent=2)]],
    ids=["remote parent", "server span", "a span between is missing"],
)
def test_a_trace_of_which_little_is_missing_waits_briefly(send, wait, spans):
    send(*spans)
    assert state()[0] == "running"
    wait(4)
    assert state()[0] == "success"


def test_a_late_span_is_scored_again_only_if_checks_would_read_it(send, work, checked):
    send(agent_span(), tool_span(2))
    work()
    Score.objects.update(reason="from the first scoring")

    send(agent_span(), span(3, 2, {"db.system": "sqlite"}, at=(20, 200_000)))
    work()
    assert len(record().spans) == 3
    assert Score.objects.get().reason == "from the first scoring"

    send(tool_span(4, error="timed out"))
    work()
    assert state() == ("success", "fail")


def test_a_health_check_is_no_trace_and_is_forgotten(send, wait):
    send(span(1, None, {"http.route": "/health"}), span(2, 1, {"db.system": "sqlite"}))
    wait(120)
    assert not Trace.objects.exists()
    wait(3600)
    assert nothing_waits()


def test_a_plain_root_is_kept_for_the_model_call_that_comes_later(send, wait):
    send(span(1, None, {"http.route": "/chat"}))
    wait(120)
    send(chat_span(2))
    assert (state()[0], len(record().spans)) == ("success", 2)


def test_a_score_waits_for_its_trace_and_the_latest_counts(api, send, wait):
    api.post("/v1/logs", evaluation(0.9, timeUnixNano="2000000", spanId="00000000000000aa"))
    wait(120)
    send(chat_span(2))
    assert state() == ("running", "")
    send(agent_span())
    api.post("/v1/logs", evaluation(0.1, timeUnixNano="1000000"))
    assert state() == ("success", "pass")
    api.post("/v1/logs", evaluation(0.1, timeUnixNano="3000000"))
    assert state() == ("success", "fail")


def test_a_trace_from_the_client_takes_scores_but_no_spans(api, send):
    send_from_the_client(api, id=TRACE_ID)
    send(agent_span(answer="Something else"))
    api.post("/v1/logs", evaluation(0.9))
    assert (record().output, state()[1]) == ("Order A1 has shipped.", "pass")


def test_a_claimed_trace_belongs_to_the_run_from_its_first_span(workspace, send, wait):
    claim_traces(workspace.id, "candidate", [TRACE_ID])
    wait(7200)
    send(agent_span(2, 1, flags=0x301))
    wait(10)
    assert (record().agent, record().is_evaluation, record().status) == ("candidate", True, "running")

    send(span(1, None, {"openinference.span.kind": "AGENT", "output.value": "Done.", "decimal.expected": "Shipped."}))
    send(tool_span(3, parent=2))
    assert (record().agent, record().is_evaluation, record().status) == ("candidate", True, "success")
    assert (record().output, record().expected, len(record().tool_calls)) == ("Done.", "Shipped.", 1)


def test_spans_do_not_cross_workspaces(workspace, send):
    other = type(workspace).objects.create(name="Other", slug="other")
    Api(other).post("/v1/traces", request_of(span(2, 1, {"secret": "theirs"})))
    send(agent_span())
    assert len(record().spans) == 1


@pytest.mark.parametrize("root_first", [False, True])
def test_a_large_trace_sent_span_by_span_is_assembled_only_as_it_doubles(workspace, wait, root_first):
    spans = [tool_span(number) for number in range(2, 250)]
    spans.insert(0 if root_first else len(spans), agent_span())
    spans_assembled = 0
    for sent in spans:
        with statements() as captured:
            receive(workspace.id, wire.read_json(request_of(sent)).traces)
        if any(Body._meta.db_table in query for query in captured):
            spans_assembled += len(record().spans)
    wait(2)
    assert (len(record().tool_calls), record().status) == (248, "success")
    assert spans_assembled < 51 * 52 / 2 + 3 * 250  # Each of the first 51, then the doublings.
    wait(60)
    assert nothing_waits()


def test_spans_past_the_limit_are_rejected_and_the_trace_keeps_the_rest(send):
    send(agent_span(), *[span(number, 1, {}) for number in range(2, 10_000)])
    too_many = send(span(10_000, 1, {}), span(10_001, 1, {}))["partialSuccess"]
    assert (too_many["rejectedSpans"], "10,000 spans" in too_many["errorMessage"]) == ("2", True)
    assert len(record().spans) == 9_999


def test_nothing_unmasked_waits_or_is_stored(api, send):
    assert api.put("data-policy", {"mask": ["emails"]}).status_code == 200
    said = {"kvlistValue": {"values": attributes({"content": "I am ann@example.com"})}}
    api.post("/v1/logs", logs_request({"eventName": "gen_ai.user.message", "spanId": f"{2:016x}", "body": said}))
    send(span(1, None, {"user.email": "ann@example.com"}))
    waiting = bytes(WaitingPieces.objects.get().data)
    assert (waiting.count(b"[masked]"), b"@" in waiting) == (2, False)

    send(chat_span(2, messages=[], reply="Hello, ann@example.com"))
    assert (record().input, record().output) == ("I am [masked]", "Hello, [masked]")
    assert "@" not in repr(record())
