import json
import re
from datetime import timedelta

from evals.runs.models import Bookmark
from tests.support.programs import wait_for
from tests.traces_for_tests import send, sent_trace

EVALUATE = """
import json

import decimalai
from agents import Agent, Model, ModelResponse, Usage, set_trace_processors
from decimalai.openai_agents import agent_config
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

set_trace_processors([])  # Nothing goes to OpenAI.
decimalai.init()


class Scripted(Model):
    '''Loads the refund policy when asked for a refund, and is polite when its prompt says so.'''

    async def get_response(self, system_instructions, input, *args, **kwargs):
        last = input[-1]
        if "refund" in last.get("content", "") and "| refunds |" in system_instructions:
            item = ResponseFunctionToolCall(
                type="function_call", call_id="c", name="load_skill", arguments='{"name": "refunds"}'
            )
        else:
            text = "Thank you. " * ("polite" in system_instructions) + last.get("output", "I do not know.")
            told = ResponseOutputText(type="output_text", text=text, annotations=[])
            item = ResponseOutputMessage(id="m", type="message", role="assistant", status="completed", content=[told])
        return ModelResponse(output=[item], usage=Usage(), response_id=None)

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


def thanks(trace):
    return "Thank you" in trace.output


def knows_the_policy(trace):
    return "30 days" in trace.output if "refund" in trace.case["input"] else None


def breaks(trace):
    if "Hello" in trace.case["input"]:
        raise ValueError("A broken check.")
    return True


config = agent_config("support")
agent = Agent(name="support", instructions=config.instructions, tools=config.tools, model=Scripted())
cases = [{"input": text} for text in ("I want a refund", "Can I get a refund?", "Hello")]
reports = []
unknown = [{"prompt_version": 9}, {"exclude_skills": ["x"]}]
for setup in [{}, {"prompt_version": 2}, {"exclude_skills": ["refunds"]}, {}, *unknown]:
    try:
        reports.append(decimalai.evaluate(agent, cases, [thanks, knows_the_policy, breaks], **setup).summary)
    except decimalai.EvaluationNotApplied as refusal:
        reports.append(str(refusal))
decimalai.flush()
print(json.dumps(reports))
"""
CHECK_ROW = re.compile(r'<th scope="row"[^>]*><bdi>(\w+).*?passed#cases">(\d+)<.*?failed#cases">(\d+)<', re.DOTALL)


def test_the_runs_pages_agree_with_the_clients_own_reports(server):
    api = server.client
    api.post("agents", json={"agent_name": "support", "system_prompt": "Be brief."})
    api.post("agents/support/prompt/versions", json={"text": "Be polite."})
    skill = {"name": "refunds", "description": "Money back.", "body_markdown": "Within 30 days."}
    api.post("skills", json=skill | {"agent_name": "support"})

    *reports, no_version, no_skill = json.loads(server.run_script(EVALUATE).stdout.splitlines()[-1])

    assert "1, 2" in no_version
    assert "refunds" in no_skill
    wait_for(lambda: sum(sum(run["cases"].values()) for run in api.get("runs").json()["runs"]) == 18)
    *runs, refused = api.get("runs").json()["runs"][::-1]
    served = "served (prompt v1)"
    assert [run["setup"] for run in runs] == [served, "prompt v2", f"{served} without refunds", served]
    assert (refused["setup"], refused["cases"]["errored"]) == ("setup not applied", 6)
    assert [report["knows_the_policy"]["passed"] for report in reports] == [2, 2, 0, 2]
    for run, report in zip(runs, reports, strict=True):
        page = server.browser.get(run["url"]).text
        shown = {name: (int(passed), int(failed)) for name, passed, failed in CHECK_ROW.findall(page)}
        assert shown == {name: (counts["passed"], counts["failed"]) for name, counts in report.items()}
        assert "no run id" in page
    compared = api.get(f"runs/{runs[1]['id']}/compare", params={"baseline": runs[0]["id"]}).json()
    assert (compared["test"]["improved"], compared["test"]["conclusion"]) == (3, "no clear difference")
    assert api.get("agents/support/prompt").json()["version_number"] == 1


def evaluation(text, **fields):
    return {"source_type": "evaluation", "user_input_preview": text, "scores": {"tone": 1}} | fields


def sizes(api):
    return [sum(run["cases"].values()) for run in api.get("runs").json()["runs"][::-1]]


def test_a_repeated_input_a_long_gap_or_another_agent_starts_a_run(api, work):
    send(api, **evaluation("a", age=timedelta(hours=1)))
    for text in "bc":
        send(api, **evaluation(text))
        send(api, user_input_preview=text)
        work()
    send(api, **evaluation("b"))
    send(api, **evaluation("d", agent_name="other"))
    work()
    assert sizes(api) == [1, 2, 1, 1]


def test_a_run_larger_than_a_batch_stays_whole(api, work):
    api.post("traces/batch", [sent_trace(**evaluation(f"case {n % 210}")) for n in range(215)])
    work()
    assert sizes(api) == [210, 5]


def test_a_trace_without_a_grade_is_skipped_and_one_in_error_is_errored(api, work, signed_in):
    send(api, **evaluation("a", scores={}))
    send(api, **evaluation("b", status="error", error_message="Rate limited."))
    work()
    (run,) = api.get("runs").json()["runs"]
    assert run["cases"] == {"passed": 0, "failed": 0, "skipped": 1, "errored": 1}
    assert run["pass_rate"]["rate"] is None
    page = signed_in.get(api.get(f"runs/{run['id']}/cases").json()["cases"][0]["url"]).text
    assert "Rate limited." in page
    assert "Order A1 has shipped." in page


def test_a_little_production_traffic_causes_no_write(api, workspace, work):
    send(api)
    first = workspace.traces.get().id  # PostgreSQL's ids go on from those of earlier tests.
    Bookmark.objects.create(workspace=workspace, last_trace=first)
    send(api)
    work()
    assert Bookmark.objects.get().last_trace == first
