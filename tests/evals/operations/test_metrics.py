from prometheus_client.parser import text_string_to_metric_families

from decimal_web.accounts.models import Workspace
from tests.conftest import Api
from tests.traces_for_tests import send


def scrape(api):
    families = text_string_to_metric_families(api.get("metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_metrics_follow_ingest_and_the_backlog_of_one_workspace(api, work):
    api.post("evaluators", {"template_id": "completion"})
    send(api)
    send(api)
    waiting = scrape(api)
    assert (waiting["decimal_traces",], waiting["decimal_backlog", "deterministic"]) == (2, 2)
    assert waiting["decimal_backlog_age_seconds", "deterministic"] > 0
    assert set(scrape(Api(Workspace.objects.create(slug="other"))).values()) == {0}

    work()

    assert {name: value for name, value in scrape(api).items() if value} == {("decimal_traces",): 2}
