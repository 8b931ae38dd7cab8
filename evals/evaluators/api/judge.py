"""The endpoints about the judge itself: its status, its allowance, a test, and its calls on a trace."""

from typing import Annotated

import msgspec
from django.conf import settings

from decimal_web.accounts.access import Caller, Need, needs
from evals.evaluators.catalog import TEMPLATES
from evals.evaluators.health import JudgeHealth, backlog, judge_health
from evals.evaluators.judges.allowance import AllowanceState, allowance_state, set_allowance
from evals.evaluators.judges.config import judge_config
from evals.evaluators.judges.questions import judge_now
from evals.evaluators.outcomes import Exchange
from evals.evaluators.results import exchanges_on
from traces import record
from traces.rows import find_trace

TEST_TRACE = record.Trace(id="", input="What is the capital of France?", output="The capital of France is Paris.")


class JudgeStatus(msgspec.Struct):
    health: JudgeHealth
    model: str | None
    host: str | None
    concurrency: int
    waiting: int
    allowance: AllowanceState


class NewAllowance(msgspec.Struct):
    monthly_calls: Annotated[int, msgspec.Meta(ge=0, le=10**9)]


class JudgeTest(msgspec.Struct):
    ok: bool
    detail: str
    exchange: Exchange | None


class JudgeCalls(msgspec.Struct):
    calls: Annotated[dict[str, Exchange], msgspec.Meta(description="By the evaluator's name.")]


@needs(Need.READ)
def judge_status(caller: Caller) -> JudgeStatus:
    """Whether judging works, and this month's use of the allowance."""
    config = judge_config()
    return JudgeStatus(
        judge_health(),
        f"{config.provider}:{config.model}" if config else None,
        config.host if config else None,
        settings.JUDGE_CONCURRENCY,
        backlog(judges=True, workspace_id=caller.workspace_id).size,
        allowance_state(caller.workspace_id),
    )


@needs(Need.ADMIN)
def change_allowance(caller: Caller, body: NewAllowance) -> AllowanceState:
    """Set how many judge calls the workspace may make in a month."""
    set_allowance(caller, body.monthly_calls)
    return allowance_state(caller.workspace_id)


@needs(Need.WRITE)
def test_judge(caller: Caller) -> JudgeTest:
    """Make one judge call on a made-up trace. If it works, paused judging resumes."""
    (result,) = judge_now(caller.workspace_id, [(TEMPLATES["relevance"].definition, TEST_TRACE)])
    return JudgeTest(result.is_conclusive, result.reason, result.exchange)


@needs(Need.READ)
def judge_calls(caller: Caller, trace_id: str) -> JudgeCalls:
    """The exact prompt and reply of each judge on a trace, with the model, tokens and cost."""
    return JudgeCalls(exchanges_on(find_trace(caller.workspace_id, trace_id).id))
