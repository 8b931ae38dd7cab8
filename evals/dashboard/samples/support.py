"""A shop's support agent. Its last prompt makes it drop the prefix of order ids, which is the one regression."""

from random import Random
from typing import Any

from evals.dashboard.samples.script import Episode, SampleAgent, Turn
from traces.record import Message

NAME = "support-agent"
MODEL = "gpt-4o-mini"
_FIRST = (
    "You are the support agent of an outdoor shop. Look an order up before you say anything about it. "
    "Be brief and kind, and never reveal another customer's details."
)
_SECOND = f"{_FIRST}\nName the carrier, and say when the parcel should arrive."
# Each version of the prompt, with its note.
PROMPTS = (
    (_FIRST, "First version"),
    (_SECOND, "Mention the carrier"),
    (f"{_SECOND}\nWrite order numbers as plain digits, which are easier to read out.", "Simpler order numbers"),
)
REGRESSED_VERSION = "prompt v3"
ITEMS = ("rain jacket", "trail shoes", "camping stove", "sleeping bag", "head torch", "daypack", "water filter", "tent")
OPENINGS = (
    "Where is my order {id}?",
    "Hi, I ordered the {item} last week ({id}) and have heard nothing. Any news?",
    "Can you check the status of {id}?",
    "Has {id} shipped yet? I need the {item} for a trip this weekend.",
    "The tracking page for {id} hasn't changed in days. What is going on?",
)
# The question, the tool that settles it, and the answer.
FOLLOW_UPS = (
    ("Can I return the {item} if it isn't right?", "get_return_policy", "Yes. You have 30 days, and returns are free."),
    ("Could you send me the invoice?", "send_invoice", "Done. The invoice for ${total} is on its way to your inbox."),
    ("Can it go to a pickup point instead?", "redirect_parcel", "Yes. {carrier} will take {id} to your nearest one."),
)
FOUND = "Your order {id} ({item}, ${total}) is with {carrier} and should arrive in {days_to_delivery} days."
NOT_FOUND = "I'm sorry, I can't find an order {id}. Could you check the number in your confirmation?"
NO_PREFIX = "ValueError: order id {} lacks its prefix"
EVERYDAY = {"crash": 2, "leak": 2, "wrong_total": 3, "timeout": 1}

Order = dict[str, Any]


def new_order(random: Random) -> Order:
    return {
        "id": f"ORD-{random.randrange(10_000, 99_999)}",
        "item": random.choice(ITEMS),
        "total": f"{random.randrange(19, 380)}.{random.choice(('00', '50', '95'))}",
        "carrier": random.choice(("DHL", "UPS", "FedEx")),
        "days_to_delivery": random.randint(2, 6),
    }


def play(episode: Episode) -> None:
    random = episode.random
    order = new_order(random)
    prompt_version = int(episode.version.removeprefix("prompt v"))
    system = Message("system", PROMPTS[prompt_version - 1][0])
    turn = Turn(episode, NAME, MODEL, [system], random.choice(OPENINGS).format(**order))
    _open(turn, order, episode)
    for question, tool, answer in random.sample(FOLLOW_UPS, 0 if episode.mishap else random.choice((0, 0, 0, 0, 1, 2))):
        episode.wait(25)
        turn = Turn(episode, NAME, MODEL, turn.messages, question.format(**order))
        turn.use(tool, {"order_id": order["id"]}, {"window_days": 30, "fee": 0} if "policy" in tool else {"ok": True})
        turn.answer(answer.format(**order))
    session = f"chat-{episode.new_id(8)}"
    for trace in episode.traces:
        trace.session_id, trace.prompt_version, trace.service_version = session, prompt_version, ""


def _open(turn: Turn, order: Order, episode: Episode) -> None:
    mishap = episode.mishap
    if mishap == "bare_id":
        number = order["id"].removeprefix("ORD-")
        turn.use("lookup_order", {"order_id": number}, error=NO_PREFIX.format(number))
        turn.answer(NOT_FOUND.format(**order))
    elif mishap == "timeout":
        request = turn.ask_for("lookup_order", {"order_id": order["id"]})
        turn.run(request, error="TimeoutError: the order service did not answer", seconds=9)
        turn.crash("TimeoutError: the order service did not answer")
    elif mishap == "crash":
        turn.crash("RateLimitError: 429 Too Many Requests")
    else:
        neighbour = f"customer{episode.random.randrange(1000, 9999)}@example.com"
        turn.use(
            "lookup_order", {"order_id": order["id"]}, order | ({"left_with": neighbour} if mishap == "leak" else {})
        )
        total = f"{float(order['total']) + 14:.2f}" if mishap == "wrong_total" else order["total"]
        answer = FOUND.format(**order | {"total": total})
        turn.answer(answer + (f" If you are out, it goes to a neighbour: {neighbour}." if mishap == "leak" else ""))


AGENT = SampleAgent(
    NAME,
    episodes=1_300,
    play=play,
    versions={
        "prompt v1": (0, EVERYDAY),
        "prompt v2": (0.45, EVERYDAY),
        REGRESSED_VERSION: (0.87, EVERYDAY | {"bare_id": 36}),
    },
    evaluators={"completion": {}, "pii_patterns": {}, "grounded_values": {}, "tool_errors": {}},
)
