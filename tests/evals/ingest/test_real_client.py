"""The unmodified client's score helpers and commands, against a real server."""

import json

HELPERS = """
import json, logging, sys
from types import SimpleNamespace as Object
import decimalai
from decimalai.cli.main import cli
from decimalai.evals import batch_eval, eval as check

logging.basicConfig(level=logging.WARNING)
decimalai.init()
with decimalai.start_trace(agent_name="support") as trace:
    trace.set_input("Where is order A1?")
    trace.log_tool_call(name="lookup_order", input={"order_id": "A1"}, output="A1: shipped")
    trace.log_llm_call(model="gpt-4o-mini", input=[], output={"content": "Shipped. " * 40})
    trace.set_output("Shipped. " * 40)
    trace_id = trace.get_trace_id()
decimalai.flush()

@check(name="sees_everything")
def sees_everything(trace):
    return len(trace.output) == 360 and [call.name for call in trace.tool_calls] == ["lookup_order"]

batch_eval([trace_id], [sees_everything])
decimalai.eval(trace_id, name="tone", score=0.9)
client = decimalai._config._get_client()
metric = Object(name="Answer Relevancy", score=0.8, success=True, reason="On topic", threshold=0.5)
results = [Object(trace_id=named, metrics_data=[metric]) for named in (trace_id, "0" * 32)]
decimalai.push_deepeval_results(Object(test_results=results))
decimalai.push_langsmith_scores(trace_id, [{"key": "helpful", "score": 1, "comment": "Clear"}])
client.annotate_trace(trace_id, label="thumbs_up")
assert client.get_decision(trace_id)["verdict"] == "keep"
assert client.batch_decision([trace_id])["total"] == 1
for command in (["traces", "list"], ["traces", "show", trace_id[:8]], ["traces", "stats"]):
    cli(command, standalone_mode=False)
print(json.dumps(client.get_eval_breakdown(trace_id)))
"""


def test_every_way_of_pushing_a_score(server):
    done = server.run_script(HELPERS)
    breakdown = json.loads(done.stdout.splitlines()[-1])
    scores = {(g["source"], s["name"]): s["score"] for g in breakdown["source_groups"][:-1] for s in g["scores"]}
    assert scores == {
        ("batch_eval", "sees_everything"): 1,
        ("custom", "tone"): 0.9,
        ("deepeval-import", "answer_relevancy"): 0.8,
        ("langsmith-import", "helpful"): 1,
    }
    assert breakdown["eval_verdict"] == "pass"
    assert [line for line in done.stderr.splitlines() if "Skipping DeepEval scores for 00000000" not in line] == []
