import json

SCRIPT = """
import json

import decimalai
from agents import Agent, Model, ModelResponse, Runner, Usage, set_trace_processors
from decimalai.openai_agents import agent_config
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

set_trace_processors([])
decimalai.init()


class Echo(Model):
    '''Asks for the skill `tone`, whether or not it is offered, and answers with all that it was told.'''

    async def get_response(self, system_instructions, input, *args, **kwargs):
        if "output" in input[-1]:
            text = system_instructions + input[-1]["output"]
            told = ResponseOutputText(type="output_text", text=text, annotations=[])
            item = ResponseOutputMessage(id="m", type="message", role="assistant", status="completed", content=[told])
        else:
            item = ResponseFunctionToolCall(
                type="function_call", call_id="c", name="load_skill", arguments='{"name": "tone"}'
            )
        return ModelResponse(output=[item], usage=Usage(), response_id=None)

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


config = agent_config("support")
agent = Agent(name="support", instructions=config.instructions, tools=config.tools, model=Echo())


def answer(**setup):
    try:
        with config.override(**setup):
            return Runner.run_sync(agent, "Hello").final_output
    except Exception as error:
        return f"{type(error).__name__}: {error}"


setups = [{"prompt_version": 2}, {"exclude_skills": ["tone"]}, {"prompt_version": 9}, {"exclude_skills": ["x"]}]
print(json.dumps([*(answer(**setup) for setup in setups), Runner.run_sync(agent, "Hello").final_output]))
"""


def test_the_client_is_given_each_setup_or_refused(server):
    server.client.post("agents", json={"agent_name": "support", "system_prompt": "First prompt."})
    server.client.post("agents/support/prompt/versions", json={"text": "Second prompt."})
    for name in ("refunds", "tone"):
        skill = {"name": name, "description": "Use it.", "body_markdown": f"Text of {name}.", "agent_name": "support"}
        server.client.post("skills", json=skill)

    other, without, no_version, no_skill, served = json.loads(server.run_script(SCRIPT).stdout.splitlines()[-1])

    assert other.startswith("Second prompt.") and "Text of tone." in other
    assert "| refunds |" in without and "| tone |" not in without and "Text of tone." not in without
    assert no_version.startswith("EvaluationNotApplied") and "1, 2" in no_version
    assert no_skill.startswith("EvaluationNotApplied") and "refunds, tone" in no_skill
    assert served.startswith("First prompt.") and "Text of tone." in served
    versions = server.client.get("versions?agent_name=support").json()["versions"]
    traces = {version["name"]: version["results"]["traces"] for version in versions if version["kind"] == "prompt"}
    assert traces == {"prompt v2": 0, "prompt v1": 1}
