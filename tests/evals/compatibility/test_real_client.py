import json

SCRIPT = """
import json

import decimalai
from decimalai._config import _get_client

decimalai.init()
client = _get_client()
PROMPT = "You answer questions about orders. Always look the order up before you answer."
lookup, refund = ({"name": name, "schema": {"properties": {"id": "string"}}} for name in ("lookup", "refund"))
renamed = {"name": "lookup", "schema": {"properties": {"order_id": "string"}}}


def declare(tools, prompt=PROMPT):
    models = {"default": {"provider": "openai", "model": "gpt-4o"}}
    decimalai.register_manifest("support", tools=tools, prompts={"system": prompt}, models=models)


def answer(*tools):
    with decimalai.start_trace(agent_name="support") as trace:
        trace.log_llm_call(model="gpt-4o", input=[{"role": "user", "content": "Hi"}], output={"content": "Done."})
        for name in tools:
            trace.log_tool_call(name=name, input={"id": "A1"}, output="ok")
        trace.set_output("Done.")
    return trace.get_trace_id()


declare([lookup, refund])
traces = [answer(), answer("lookup"), answer("refund")]
decimalai.flush()
steps = []
for change in [([lookup],), ([renamed],), ([renamed], "Speak like a pirate! Sell upgrades, quickly.")]:
    declare(*change)
    summary = client.compat_check("support")
    steps.append([[client.get_trace(trace_id)["compat_status"] for trace_id in traces], summary["keep"]])
print(json.dumps(steps))
"""


def test_each_change_moves_just_the_traces_that_it_touches(server):
    assert json.loads(server.run_script(SCRIPT).stdout.splitlines()[-1]) == [
        [["keep", "keep", "drop"], 2],
        [["keep", "repair", "drop"], 1],
        [["replay", "replay", "drop"], 0],
    ]
    assert len(server.client.get("versions?agent_name=support").json()["versions"]) == 4
