import gzip
import json

import pytest
from django.db import OperationalError, connection
from django.test import Client
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from decimal_web.accounts.models import Role
from tests.conftest import Api
from tests.otlp_for_tests import SAMPLES, TRACE_ID, agent_span, logs_request, post_recorded, request_of, tool_span
from traces.models import Trace

PROTOBUF, JSON = "application/x-protobuf", "application/json"


def message_of(reply):
    return Status.FromString(reply.content).message if reply["Content-Type"] == PROTOBUF else reply.json()["message"]


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/logs", "/v1/metrics"])
@pytest.mark.parametrize(("content_type", "empty"), [(PROTOBUF, b""), (JSON, b"{}")])
def test_success_is_an_empty_message_in_the_requests_encoding(workspace, path, content_type, empty):
    headers = {"Content-Encoding": "gzip"}
    reply = Api(workspace, Role.INGEST).post(path, gzip.compress(empty), content_type, headers=headers)
    assert (reply.status_code, reply["Content-Type"], reply.content) == (200, content_type, empty)


@pytest.mark.parametrize("content_type", [PROTOBUF, JSON])
def test_every_error_is_a_status_in_the_requests_encoding(api, workspace, content_type):
    zipped = {"Content-Encoding": "gzip"}
    for reply, status, words in [
        (Client().post("/v1/traces", b"{}", content_type), 401, "Bearer"),
        (Api(workspace, Role.VIEWER).post("/v1/traces", b"{}", content_type), 403, "role"),
        (api.post("/v1/traces", b"\xff\xff", content_type), 400, "This is not"),
        (api.post("/v1/traces", b"{}", content_type, headers=zipped), 400, "gzip"),
        (api.post("/v1/traces", gzip.compress(bytes(65 << 20), 1), content_type, headers=zipped), 413, "64 MiB"),
        (api.put("/v1/traces", b"{}", content_type), 405, "PUT"),
    ]:
        assert (reply.status_code, reply["Content-Type"]) == (status, content_type)
        assert words in message_of(reply)


def test_another_content_type_is_refused(api):
    reply = api.post("/v1/traces", "{}", "text/plain")
    assert (reply.status_code, PROTOBUF in message_of(reply)) == (415, True)


def test_a_busy_database_asks_the_exporter_to_send_again(api):
    def locked(*_):
        raise OperationalError("database is locked")

    with connection.execute_wrapper(locked):
        reply = api.post("/v1/traces", request_of(agent_span()))
    assert (reply.status_code, reply["Retry-After"]) == (503, "2")


def test_bad_spans_are_rejected_by_position_and_the_rest_are_kept(api):
    spans = [agent_span(trace_id="0" * 32), agent_span(), tool_span(2, spanId="not hex")]
    partial = api.post("/v1/traces", request_of(*spans)).json()["partialSuccess"]
    assert partial["rejectedSpans"] == "2"
    assert "Span 1: the trace id" in partial["errorMessage"]
    assert "Span 3: a span id" in partial["errorMessage"]
    assert Trace.objects.get().uid == TRACE_ID

    body = TracesData(resource_spans=[{"scope_spans": [{"spans": [{"trace_id": b"short"}]}]}]).SerializeToString()
    reply = ExportTraceServiceResponse.FromString(api.post("/v1/traces", body, PROTOBUF).content)
    assert reply.partial_success.rejected_spans == 1


def test_a_trace_past_the_size_limit_is_rejected_alone(api):
    spans = [agent_span(trace_id="f" * 32, answer="x" * (17 << 20)), agent_span()]
    assert "16 MiB" in api.post("/v1/traces", request_of(*spans)).json()["partialSuccess"]["errorMessage"]
    assert Trace.objects.get().uid == TRACE_ID


def test_only_genai_log_records_are_kept_and_they_need_a_trace(api):
    records = [{"traceId": "", "body": {"stringValue": "Started."}}, {"traceId": "", "eventName": "gen_ai.choice"}]
    partial = api.post("/v1/logs", logs_request(*records)).json()["partialSuccess"]
    assert (partial["rejectedLogRecords"], "Log record 2" in partial["errorMessage"]) == ("1", True)


def test_odd_text_and_numbers_are_ordinary(api):
    odd = "a\0b \ud83d"
    tool = tool_span(2, name=odd * 100, args={"big": 2**70}, result='{"ratio": NaN}', error=None)
    root = agent_span(question=odd, answer=odd, name=odd * 100, trace_id=TRACE_ID.upper(), unknown=None, events=None)
    resource = {"deployment.environment.name": odd * 100, "service.version": odd * 100}
    assert api.post("/v1/traces", json.dumps(request_of(root, tool, resource=resource))).json() == {}

    trace = api.get(f"traces/{TRACE_ID}").json()
    assert trace["output"] == "a\0b \ufffd"
    assert (trace["tool_calls"][0]["args"], trace["tool_calls"][0]["result"]) == ({"big": 2**70}, {"ratio": "NaN"})


def test_a_trace_without_text_fails_no_check_and_its_page_names_the_setting(api, signed_in, work):
    sample = SAMPLES["genai_openai_no_content"]
    assert api.post("evaluators", {"template_id": "completion"}).status_code in (200, 201)
    post_recorded(api, sample["requests"][0])
    work()
    row = Trace.objects.get()
    assert (row.verdict, row.has_output) == ("", None)
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in signed_in.get(row.get_absolute_url()).text
