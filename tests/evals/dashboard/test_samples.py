from collections import Counter

from django.contrib.auth.models import User
from django.db.models import Count, Q

from decimal_web.clock import DAY, now_us
from evals.dashboard.samples import load_now, month, start_loading, support
from evals.evaluators.models import Evaluator
from evals.review.models import Label
from evals.verdicts.models import Score
from evals.verdicts.terms import LLM_JUDGE, State
from tests.conftest import Api


def test_the_sample_workspace(db, work):
    member = User.objects.create_user("member@example.com")
    workspace, job = start_loading(member.id)
    work()
    job.refresh_from_db()
    assert (job.state, job.done) == ("finished", job.total)
    assert workspace.is_sample and workspace.members.filter(user=member).exists()

    traces, now = workspace.traces, now_us()
    total = traces.count()
    assert total > 3_000 and total == traces.filter(start_us__range=(now - 30 * DAY, now)).count()
    assert not traces.filter(status="success", is_evaluation=False, cost_nanos=None).exists()
    assert set(traces.values_list("verdict", flat=True)) == {"pass", "review", "fail", ""}
    assert traces.exclude(parent_uid="").exists() and traces.filter(decided_by_pushes=True).exists()
    assert not Score.objects.filter(state__in=(State.WAITING, State.ERROR)).exists()
    assert len(set(Score.objects.filter(state=State.FAILED).values_list("name", flat=True))) >= 8

    versions = traces.filter(is_evaluation=False).exclude(verdict="").values_list("agent__name", "version")
    rates = versions.annotate(rate=100 * Count("id", filter=Q(verdict="pass")) / Count("id"))
    assert [(agent, version) for agent, version, rate in rates if rate < 85] == [
        (support.NAME, support.REGRESSED_VERSION)
    ]
    regressed = traces.filter(version=support.REGRESSED_VERSION)
    assert regressed.earliest("start_us").start_us > now - 6 * DAY
    causes = Counter(regressed.filter(is_failure=True).values_list("failed_tool", flat=True))
    assert causes["lookup_order"] > 0.75 * causes.total()

    api = Api(workspace)
    candidate, baseline = api.get("runs").json()["runs"]
    test = api.get(f"runs/{candidate['id']}/compare?baseline={baseline['id']}").json()["test"]
    assert (test["paired"], test["conclusion"], candidate["scoring"]) == (24, "better", 0)
    assert [api.get(f"runs/{run['id']}").json()["joined"] for run in (candidate, baseline)] == [24, 24]
    [listed] = api.get("judges").json()["judges"]
    judge = api.get(f"judges/{listed['id']}").json()
    assert (judge["correction"]["labels"], judge["correction"]["labels_needed"]) == (150, 0)
    assert set(Label.objects.values_list("reviewer", flat=True)) == {"sample data"}
    assert not Score.objects.filter(source=LLM_JUDGE).exclude(reason__endswith="(Sample data)").exists()
    assert not Evaluator.objects.filter(eval_type=LLM_JUDGE, enabled=True).exists()
    assert [dataset["row_count"] for dataset in api.get("datasets").json()["datasets"]] == [24]
    assert [skill["name"] for skill in api.get("skills").json()["skills"]] == ["order-ids"]

    evaluators = Evaluator.objects.count()
    assert load_now() == workspace
    assert (traces.count(), Evaluator.objects.count()) == (total, evaluators)


def test_only_the_times_depend_on_when_it_is_loaded():
    def story(end_us):
        episodes = [month.play(agent, number, end_us) for agent, number in month.SCHEDULE[::50]]
        return [(trace.id, trace.input, trace.output) for episode in episodes for trace in episode.traces]

    assert story(now_us()) == story(now_us() + 3 * DAY + 12_345)
