"""What the shop's team does about its regression: it writes test cases and a skill, and runs the cases twice."""

from random import Random

from decimal_web.accounts.access import Caller
from decimal_web.clock import HOUR, SECOND
from decimal_web.storage import workspace_turn
from decimal_web.text import as_text
from evals.dashboard.samples import support
from evals.datasets import api as datasets
from evals.datasets.rows import row_of_case
from evals.otlp.assembly import receive
from evals.runs import attempts, store
from evals.runs.cases import ExpectedTool, Script, ScriptTurn
from evals.runs.expectations import AgentReply, Attempt
from evals.runs.models import Run
from traces.agents.models import Skill
from traces.agents.skills import NewSkill, create_skill
from traces.formats.otlp.pieces import Pieces
from traces.record import Span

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
    cases = list(map(_case, orders, support.OPENINGS * CASES, strict=False))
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
                reply, spans = _play(orders[number], number in failing, start_us + number * SECOND, random)
                receive(caller.workspace_id, {trace_id: Pieces(spans)})
                made.append(Attempt(cases[number].id, trace_id, cases[number].turns, [reply]))
            attempts.add_attempts(run, made)
            store.change_run(run, state=Run.State.FINISHED)


def _case(order: support.Order, opening: str) -> Script:
    lookup = ExpectedTool("lookup_order", {"order_id": order["id"]})
    turn = ScriptTurn(opening.format(**order), expected=support.FOUND.format(**order), tools=[lookup])
    return Script([turn], id=f"{order['item']}, {order['id']}")


def _play(order: support.Order, drops_prefix: bool, start_us: int, random: Random) -> tuple[AgentReply, list[Span]]:
    """The agent's reply, and the spans that its own tracer sends below the case's."""
    answer = (support.NOT_FOUND if drops_prefix else support.FOUND).format(**order)
    order_id = order["id"].removeprefix("ORD-") if drops_prefix else order["id"]
    looked_up_us, end_us = start_us + SECOND // 4, start_us + round(random.uniform(1.2, 2.6) * SECOND)
    reply = AgentReply(random.randbytes(8).hex(), start_us, end_us, answer)

    def span(kind: str, name: str, since_us: int, until_us: int, values: dict[str, str]) -> Span:
        attributes = {"openinference.span.kind": kind, **values}
        return Span(random.randbytes(8).hex(), name, reply.span_id, "", since_us, until_us, attributes=attributes)

    call = {"tool.name": "lookup_order", "input.value": as_text({"order_id": order_id})}
    lookup = span("TOOL", "lookup_order", start_us, looked_up_us, call)
    if drops_prefix:
        lookup.failed, lookup.error = True, support.NO_PREFIX.format(order_id)
    else:
        lookup.attributes["output.value"] = as_text(order)
    written = {"llm.model_name": support.MODEL, "output.value": answer}
    return reply, [lookup, span("LLM", f"chat {support.MODEL}", looked_up_us, end_us, written)]
