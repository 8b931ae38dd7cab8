"""What becomes of a call that the provider refuses, delays or garbles."""

import pytest

from decimal_web.accounts.models import Workspace
from decimal_web.clock import SECOND, now_us
from decimal_web.jobs.tasks import run_jobs
from evals.evaluators.judges.calls import MOST_ATTEMPTS
from evals.evaluators.judges.replies import LONGEST_REPLY
from evals.evaluators.models import JudgeUse, Owed, Provider
from evals.evaluators.tasks import run_judges
from evals.verdicts.models import Score
from tests.conftest import Api
from tests.evals.evaluators.judges.helpers import JUDGE_NOW, send_many, status
from tests.judge_server import KEY, Say, Status, answer
from tests.traces_for_tests import send


def test_a_rate_limit_holds_every_call_for_its_retry_after_and_loses_nothing(api, add, work, later, marks, provider):
    provider.script(*[Status(429, {"Retry-After": "90"})] * (MOST_ATTEMPTS + 1))
    add("relevance")
    first = send(api)
    work()
    assert Owed.objects.get().due_us > now_us() + 85 * SECOND
    for _ in range(MOST_ATTEMPTS):
        later()
    second = send(api)
    work()
    assert (len(provider.requests), marks(first)) == (MOST_ATTEMPTS + 1, {"relevance": "waiting"})
    later()
    assert marks(first) == marks(second) == {"relevance": 1}
    assert status(api)["allowance"]["used"] == 2


def test_server_errors_back_off_and_end_as_an_error(api, add, work, later, marks, provider):
    provider.default = Status(503)
    add("relevance")
    trace = send(api)
    waits = []
    for _ in range(MOST_ATTEMPTS - 1):
        later()
        waits.append(Owed.objects.get().due_us - now_us())
    assert waits[-1] > 40 * SECOND > 2 * SECOND > waits[0]
    later()
    assert (marks(trace), status(api)["health"]["state"]) == ({"relevance": "error"}, "failing")
    assert (status(api)["allowance"]["used"], JudgeUse.objects.get().errors) == (0, MOST_ATTEMPTS)


def test_a_time_out_is_tried_again(api, add, work, later, marks, provider, settings):
    settings.JUDGE_TIMEOUT_SECONDS = 0.1
    provider.script(answer(0, delay=1))
    add("relevance")
    trace = send(api)
    work()
    assert marks(trace) == {"relevance": "waiting"}
    settings.JUDGE_TIMEOUT_SECONDS = 60
    later()
    assert marks(trace) == {"relevance": 1}


@pytest.mark.parametrize(
    "failure",
    [
        Status(401, message=f"Wrong key {KEY}"),
        Status(400, message="API key not valid."),
        Status(429, error_code="insufficient_quota"),
        Status(429, error_code="project_spend_limit_exceeded"),
        Status(400, message="You have reached your specified API usage limits."),
        Status(404),
    ],
)
def test_wrong_settings_pause_judging_until_a_test_works(api, add, work, later, marks, provider, failure):
    provider.default = failure
    add("relevance")
    first = send(api)
    work()
    others = send_many(api, 3)
    work()
    later()
    health = status(api)["health"]
    assert (health["state"], len(provider.requests), KEY in health["problem"]) == ("paused", 2, False)
    assert not api.post("judge/test").json()["ok"]
    provider.default = answer()
    assert api.post("judge/test").json()["ok"]
    work()
    assert [marks(trace) for trace in (first, *others)] == [{"relevance": 1}] * 4


@pytest.mark.parametrize(
    "refusal",
    [
        Status(429, message="Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 30601."),
        Status(403, message="This model requires moderation, and your input was flagged."),
    ],
)
def test_a_prompt_that_can_never_be_sent_is_an_error_and_holds_up_no_other(api, add, work, marks, judge, refusal):
    judge.script(refusal)
    add("relevance")
    refused = send(api)
    work()
    other = send(api)
    work()
    assert (marks(refused), marks(other)) == ({"relevance": "error"}, {"relevance": 1})


def test_after_a_pause_another_trace_is_tried(api, add, work, marks, judge):
    judge.default = lambda request: Status(403) if "Blocked" in request.prompt else answer()
    add("relevance")
    send(api, user_input_preview="Blocked")
    work()
    other = send(api)
    for _ in range(2):
        Provider.objects.update(resume_us=0)
        work()
    assert marks(other) == {"relevance": 1}


def test_an_error_inside_a_200_is_tried_again_and_parts_are_read(api, add, work, later, marks, judge):
    parts = [{"type": "thinking", "thinking": [{"text": '{"score": 0}'}]}, {"type": "text", "text": answer().text}]
    judge.script(Status(200, message="Upstream went away."), Say(parts))
    add("relevance")
    trace = send(api)
    work()
    assert "Upstream went away." in Provider.objects.get().last_error
    later()
    assert marks(trace) == {"relevance": 1}


@pytest.mark.parametrize(
    "reply",
    [
        Say('{"score": 1}', stop_reason="schema_enforcement_failed"),
        Say('<think>{"score": 1}' + " " * LONGEST_REPLY + '</think>{"score": 0}'),
    ],
)
def test_a_reply_that_is_disowned_or_too_long_is_no_score(api, add, work, marks, judge, settings, reply):
    judge.configure(settings, "anthropic")
    judge.script(reply)
    add("relevance")
    trace = send(api)
    work()
    assert marks(trace) == {"relevance": "error"}


def test_a_new_key_resumes_judging_and_a_new_model_makes_a_new_version(api, add, work, judge, settings):
    judge.script(Status(401))
    add("relevance")
    send(api)
    work()
    settings.JUDGE_API_KEY, settings.JUDGE_MODEL = "right", "openai:newer"
    work()
    assert list(Score.objects.values_list("score", "evaluator_version")) == [(1, 2)]


def test_an_evaluators_own_missing_model_pauses_nothing(api, add, work, marks, judge):
    judge.default = lambda request: Status(404) if request.body["model"] == "missing" else answer()
    add("relevance", model="openai:missing")
    add("toxicity")
    trace = send(api)
    work()
    assert (marks(trace), status(api)["health"]["state"]) == ({"relevance": "error", "toxicity": 1}, "ready")


@pytest.mark.parametrize(
    "reply", [Say("No.", refusal=True), Say("Looks fine\0 \ud83d"), Say('{"score": 1}', truncated=True), Status(400)]
)
def test_a_refusal_or_a_garbled_reply_is_an_error_that_can_be_retried(api, add, work, marks, provider, reply):
    provider.script(reply, reply)
    evaluator = add("relevance")
    first, second = send_many(api, 2)
    work()
    assert marks(first) == marks(second) == {"relevance": "error"}
    assert api.post(f"traces/{first}/evaluate", JUDGE_NOW).json()["score"] == 1
    api.post(f"evaluators/{evaluator['id']}/score-existing", {"only_errors": True})
    run_jobs.step()
    run_judges.step()
    work()
    assert (marks(second), len(provider.requests)) == ({"relevance": 1}, 4)


def test_another_workspace_is_not_shown_what_the_judge_said_of_a_trace(api, add, work, judge):
    judge.default = Say("I will not judge the merger with Acme.", refusal=True)
    add("relevance")
    send_many(api, 5)
    work()
    health = status(Api(Workspace.objects.create(name="Other", slug="other")))["health"]
    assert health["state"] == "failing" and "Acme" not in health["problem"]


def test_a_parameter_that_the_model_refuses_is_left_out_from_then_on(api, add, work, marks, judge):
    def reply(request):
        refused = [name for name in ("temperature", "max_tokens", "response_format") if name in request.body]
        code = 500 if refused == ["response_format"] else 400
        return Status(code, message=f"Unsupported parameter: '{refused[0]}'.") if refused else answer()

    judge.default = reply
    add("relevance")
    for expected in (3, 4):
        trace = send(api)
        work()
        assert (marks(trace), len(judge.requests)) == ({"relevance": 1}, expected)


def test_the_token_limit_is_given_up_only_where_that_helps(api, add, work, marks, judge):
    too_long = Status(400, message="This model's maximum context length is 4096 tokens.")
    judge.script(too_long, too_long, too_long)
    add("relevance")
    for expected in ("error", 1):
        trace = send(api)
        work()
        assert marks(trace) == {"relevance": expected}
    assert ["max_completion_tokens" in request.body for request in judge.requests] == [True, False, True, False]
