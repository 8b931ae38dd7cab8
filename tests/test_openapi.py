"""schemathesis on the project's own OpenAPI document: no 500, and no reply that differs from its schema."""

import os
from urllib.parse import quote

import hypothesis
import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.furnishing import furnish

EXAMPLES = int(os.environ.get("OPENAPI_EXAMPLES", 4))
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]


@pytest.fixture
def values(api, workspace, signed_in, work, judge):
    return furnish(api, workspace, work, "support")


@pytest.fixture
def application(values):
    """With the test's own connection left open. It comes after `values`, whose test client connects these again."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.parametrize("share", range(2))  # In halves, for two cores.
def test_every_operation(application, values, api, share):
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", application)
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 100
    for operation in operations[share::2]:
        exercise(operation, values, api.defaults["HTTP_AUTHORIZATION"])


def exercise(operation, values, authorization):
    @hypothesis.settings(max_examples=EXAMPLES, phases=[hypothesis.Phase.generate])
    @hypothesis.given(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]))
    def check(case):
        case.path_parameters = {name: quote(str(values[name]), safe="") for name in case.path_parameters or {}}
        if isinstance(case.body, dict) and "url" in case.body:  # No made-up host may be looked up.
            case.body["url"] = "http://127.0.0.1/hook"
        with transaction.atomic():
            case.call_and_validate(headers={"Authorization": authorization}, checks=CHECKS)
            transaction.set_rollback(True)

    check()
