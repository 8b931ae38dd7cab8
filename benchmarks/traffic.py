"""Seeded traces in the decimalai client's shape."""

import json
from datetime import UTC, datetime, timedelta
from uuid import UUID

from benchmarks.peers.otlp_load import MODELS, TOOLS, prose

# Each check's category, and the share of traces that fail it.
CHECKS = {
    "relevance": ("quality", 0.05),
    "cites_source": ("quality", 0.02),
    "toxicity": ("safety", 0.0005),
    "faithfulness": ("rag", 0.03),
    "tool_selection": ("agentic", 0.01),
}


def client_trace(chance, agent, days=30, *, steps=True, checks=False):
    """With its `steps` it is two model calls and two tool calls, in about 6.5 KB."""
    age = chance.random() * days
    start = datetime.now(UTC) - timedelta(days=age)
    times = {
        "started_at": start.isoformat(),
        "ended_at": (start + timedelta(seconds=chance.expovariate(0.5))).isoformat(),
    }
    question, answer, failed = prose(chance, 3), prose(chance, 8), chance.random() < 0.02
    if chance.random() < 0.01:
        question = "我的订单什么时候发货？ " + question
    tools = [(name, prose(chance, 4 if steps else 1)) for name in chance.sample(TOOLS, 2)]
    messages = [{"role": "system", "content": f"You are {agent}, prompt {age // 7:.0f}."}]
    messages += [{"role": "user", "content": question}]
    trace = {
        "id": UUID(int=chance.getrandbits(128)).hex,
        "agent_name": agent,
        "status": "error" if failed else "success",
        "error_message": f"TimeoutError after {chance.randrange(900)} ms" if failed else None,
        "source_type": "evaluation" if chance.random() < 0.001 else "production",
        "session_id": f"{agent}-{int(age * 100)}",
        "metadata": {"environment": "staging" if chance.random() < 0.002 else "production"},
        "user_input_preview": question[:200],
        "final_output": answer,
        "llm_calls": [_call(chance, times, messages, prose(chance, 2) if steps else "")],
        **times,
    }
    if steps:
        results = [{"role": "tool", "content": result} for _, result in tools]
        trace["llm_calls"].append(_call(chance, times, messages + results, answer))
        trace["spans"] = [_span(chance, times, name, result) for name, result in tools]
        trace["spans"] += [_span(chance, times, kind, answer, kind) for kind in ("llm", "llm", "agent")]
    if checks:
        trace["eval_scores"] = [_score(chance, name, *check) for name, check in CHECKS.items()]
    return trace


def _call(chance, times, messages, reply):
    tokens = {"input_tokens": len(json.dumps(messages)) // 4, "output_tokens": len(reply) // 4}
    return {
        "model_name": chance.choice(MODELS),
        "rendered_input": messages,
        "output": {"content": reply},
        **tokens,
        **times,
    }


def _span(chance, times, name, output, kind="tool"):
    fields = {"input_preview": json.dumps({"order_id": chance.randrange(10**5)}), "output_preview": output[:200]}
    return {"id": str(UUID(int=chance.getrandbits(128))), "span_type": kind, "name": name, **fields, **times}


def _score(chance, name, category, failing):
    failed = chance.random() < failing
    reason = f"{chance.choice(['Missed', 'Made up'])} order {chance.randrange(10**5)}." if failed else "Fine."
    return {"name": name, "source": "custom", "category": category, "score": 0 if failed else 1, "reason": reason}
