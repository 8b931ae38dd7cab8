"""Turns invoices into JSON."""

import json

from evals.dashboard.samples.script import Episode, SampleAgent, Turn
from traces.record import Message

NAME = "invoice-extractor"
PROMPT = "Extract the number, the currency and the total from the invoice. Reply with JSON and nothing else."
SERVICES = ("Cloud hosting", "Office cleaning", "Freight", "Translation", "Laptop repair", "Catering")
SCHEMA = {
    "type": "object",
    "required": ["number", "currency", "total"],
    "properties": {"number": {"type": "string"}, "currency": {"type": "string"}, "total": {"type": "number"}},
}


def play(episode: Episode) -> None:
    random = episode.random
    number, currency = f"INV-{random.randrange(1_000, 9_999)}", random.choice(("EUR", "USD", "GBP"))
    total = random.randrange(4_000, 900_000) / 100
    invoice = f"Invoice {number}\n{random.choice(SERVICES)}, payable within 30 days\nTotal due: {currency} {total:,.2f}"
    turn = Turn(episode, NAME, "gpt-4o", [Message("system", PROMPT)], invoice)
    fields = {"number": number, "currency": currency, "total": total}
    if episode.mishap == "no_currency":
        del fields["currency"]
    answer = json.dumps(fields)
    turn.answer(f"```json\n{answer}\n```" if episode.mishap == "fence" else answer)
    if random.random() < 0.1:
        turn.trace.environment = "staging"


AGENT = SampleAgent(
    NAME,
    episodes=500,
    play=play,
    versions={"3.1.0": (0, {"fence": 2, "no_currency": 1})},
    evaluators={"json_valid": {"schema": SCHEMA}, "not_contains": {"phrases": ["I'm sorry", "as an AI"]}},
)
