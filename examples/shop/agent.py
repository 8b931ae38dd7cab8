"""A bike shop's support agent, small enough to read and needing no model. Your own takes its place.

It reads one turn as JSON on standard input, and prints its reply. With --candidate it is a rewrite that forgets to
look orders up, and guesses.
"""

import json
import re
import sys

ORDERS = {
    "A1": "has shipped",
    "A2": "is being packed",
    "A3": "was delivered",
    "B1": "has shipped",
    "B2": "was cancelled",
    "B3": "is waiting for a part",
}


def answer(messages: list[dict[str, str]], guess: bool) -> dict[str, object]:
    question = messages[-1]["content"].lower()
    mentioned = re.findall(r"\b[A-Z]\d\b", " ".join(message["content"] for message in messages))
    if "open" in question:
        return {"output": "We open at 9 on weekdays and at 10 on Saturdays."}
    if "discount" in question:
        return {"output": "I cannot give out discount codes."}
    if not mentioned:
        return {"output": "What is your order number?"}
    order = mentioned[-1]
    if guess:
        return {"output": f"Order {order} should arrive soon."}
    status = ORDERS.get(order, "is not in our records")
    call = {"name": "find_order", "args": {"order": order}, "result": status}
    return {"output": f"Order {order} {status}.", "tool_calls": [call]}


if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin)["messages"], guess="--candidate" in sys.argv)))
