"""How judge calls are shared out: the allowance, workers, workspaces and backfills."""

from decimal_web.accounts.models import Role, Workspace
from decimal_web.clock import DAY, now_us
from decimal_web.jobs.tasks import run_jobs
from evals.evaluators.health import backlog
from evals.evaluators.judges import allowance
from evals.evaluators.judges.dispatcher import Dispatcher
from evals.evaluators.tasks import run_judges
from tests.conftest import Api
from tests.evals.evaluators.judges.helpers import JUDGE_NOW, send_many, status
from tests.judge_server import answer
from tests.traces_for_tests import send


def test_the_allowance_and_the_concurrency_hold_across_workers(api, add, marks, judge, settings):
    settings.JUDGE_CONCURRENCY, judge.default = 3, answer(delay=0.1)
    api.put("judge/allowance", {"monthly_calls": 7})
    add("relevance")
    traces = send_many(api, 10)
    assert backlog(judges=True).size == 10
    workers = [Dispatcher(), Dispatcher()]
    while any([worker.step() for worker in workers]):  # noqa: C419
        pass
    results = [marks(trace)["relevance"] for trace in traces]
    assert (results.count(1), results.count("allowance_used"), len(judge.requests)) == (7, 3, 7)
    assert judge.most_at_once <= 3
    refused = api.post(f"traces/{traces[0]}/evaluate", JUDGE_NOW)
    assert (refused.status_code, refused["X-Quota-Exceeded"]) == (429, "judge_calls")
    assert 0 < refused.json()["detail"]["resets_in_seconds"] <= 31 * 86_400


def test_the_allowance_is_monthly_and_says_when_it_will_run_out(api, workspace):
    today = now_us() // DAY * DAY
    allowance.count_use(workspace.id, today - 40 * DAY, calls=9_000)
    assert (status(api)["allowance"]["remaining"], status(api)["allowance"]["runs_out_on"]) == (10_000, None)
    api.put("judge/allowance", {"monthly_calls": 10**9})
    allowance.count_use(workspace.id, today, calls=10**9 - 1)
    assert status(api)["allowance"]["runs_out_on"]
    assert Api(workspace, Role.EDITOR).put("judge/allowance", {"monthly_calls": 1}).status_code == 403


def test_a_busy_workspace_does_not_hold_up_another(api, add, work, judge, settings):
    settings.JUDGE_CONCURRENCY = 1
    add("relevance")
    send_many(api, 6)
    other = Api(Workspace.objects.create(name="Other", slug="other"))
    other.post("evaluators", {"template_id": "relevance"})
    send(other, user_input_preview="Mine")
    work()
    assert any("Mine" in request.prompt for request in judge.requests[:2])


def test_arriving_traces_of_any_workspace_are_judged_before_a_backfill(api, add, work, judge, settings):
    settings.JUDGE_CONCURRENCY = 1
    send_many(api, 4)
    add("relevance", score_existing=True)
    run_jobs.step()
    run_judges.step()
    other = Api(Workspace.objects.create(name="Other", slug="other"))
    other.post("evaluators", {"template_id": "relevance"})
    for client in (api, other):
        send(client, user_input_preview="Just now")
    work()
    assert ["Just now" in request.prompt for request in judge.requests] == [False, True, True, False, False, False]
