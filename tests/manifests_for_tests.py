"""Manifests as the client builds them, and traces that carry them."""

from datetime import timedelta

from decimalai.schema.manifest import extract_from_config

from tests.traces_for_tests import send

PROMPT = "You answer questions about orders. Always look the order up before you answer."
REWRITTEN = "Speak like a pirate! Sell upgrades, quickly."
MODEL = {"default": {"provider": "openai", "model": "gpt-4o"}}


def tool(name, *arguments, **fields):
    return {"name": name, "schema": {"properties": dict.fromkeys(arguments, "string")}, **fields}


def manifest(agent_name="support", closed=True, **parts):
    return extract_from_config(agent_name, is_closed_world=closed, **parts).model_dump(mode="json")


def register(api, **parts):
    reply = api.post("manifests", manifest(**parts))
    assert reply.status_code == 200, reply.content
    return reply.json()["manifest_id"]


def register_partial(api, *tool_names, model="gpt-4o"):
    """As the generic tracer does, from the calls of one run."""
    tools = [{"name": name} for name in tool_names]
    return register(api, closed=False, tools=tools, models={model: {"provider": "openai", "model": model}})


def run(api, manifest_id, *tool_names, **fields):
    """Send a trace that starts now, and called these tools."""
    spans = [{"id": name, "span_type": "tool", "name": name, "status": "success"} for name in tool_names]
    return send(api, **{"manifest_id": manifest_id, "spans": spans, "age": timedelta(0)} | fields)
