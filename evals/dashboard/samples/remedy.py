"""What the shop's team does about its regression: it writes test cases and a skill, and runs the cases twice."""

from random import Random

from decimal_web.accounts.access import Caller
from decimal_web.clock import HOUR, SECOND
from decimal_web.storage import workspace_turn
from evals.dashboard.samples import support
from evals.datasets import api as datasets
from evals.datasets.rows import row_of_case
from evals.runs import attempts, store
from evals.runs.cases import ExpectedTool, Script, ScriptTurn
from evals.runs.expectations import AgentReply, Attempt
from evals.runs.models import Run
from evals.runs.results import UsedTool
from traces.agents.models import Skill
from traces.agents.skills import NewSkill, create_skill

SKILL = NewSkill(
    name="order-ids",
    description="How to write an order id for the shop's tools.",
    body_markdown="Tools need the whole id, such as `ORD-12345`. Drop the prefix only in what you say to the customer.",
    agent_name=support.NAME,
)
CASES = 24
# Each run's label, its age in hours, and the cases in which the agent drops the prefix.
RUNS = (("prompt v3", 52, range(0, CASES, 3)), ("prompt v3 with order-ids", 49, [9]))


def add_remedy(caller: Caller, end_us: int) -> None:
    """All or nothing, and only once."""
    random = Random("cases")
    orders = [support.new_order(random) for _ in range(CASES)]
    cases = list(map(_case, orders, support.OPENINGS * CASES))
    with workspace_turn(caller.workspace_id):
        if Skill.objects.filter(workspace_id=caller.workspace_id, name=SKILL.name).exists():
            return
        create_skill(caller, SKILL)
        created = datasets.create_dataset(caller, datasets.DatasetRequest(name="Order questions"))
        datasets.add(datasets.find_dataset(caller, created.id.hex), list(map(row_of_case, cases)))
        for label, hours, failing in RUNS:
            start_us = end_us - hours * HOUR
            run = store.start_run(
                caller.workspace_id, support.NAME, Run.Source.RUNNER, label=label, started_us=start_us
            )
            made = []
            for number, trace_id in enumerate(attempts.reserve_traces(run, CASES)):
                reply = _reply(orders[number], number in failing, start_us + number * SECOND, random)
                made.append(Attempt(cases[number].id, trace_id, cases[number].turns, [reply]))
            attempts.add_attempts(run, made)
            store.change_run(run, state=Run.State.FINISHED)


def _case(order: support.Order, opening: str) -> Script:
    lookup = ExpectedTool("lookup_order", {"order_id": order["id"]})
    turn = ScriptTurn(opening.format(**order), expected=support.FOUND.format(**order), tools=[lookup])
    return Script([turn], id=f"{order['item']}, {order['id']}")


def _reply(order: support.Order, drops_prefix: bool, start_us: int, random: Random) -> AgentReply:
    if drops_prefix:
        answer, call = support.NOT_FOUND, UsedTool("lookup_order", {"order_id": order["id"].removeprefix("ORD-")})
    else:
        answer, call = support.FOUND, UsedTool("lookup_order", {"order_id": order["id"]}, order)
    end_us = start_us + round(random.uniform(1.2, 2.6) * SECOND)
    return AgentReply(random.randbytes(8).hex(), start_us, end_us, answer.format(**order), [call])
