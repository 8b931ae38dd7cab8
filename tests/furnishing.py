"""Fills a workspace with one of everything, with the given text wherever a user can type."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT

from decimal_web.accounts.models import Member
from evals.alerts.models import Alert, Channel
from tests.traces_for_tests import SAMPLES, sent_trace
from traces.agents.models import Agent


def furnish(api, workspace, work, text):
    """Returns a value for each parameter that a route can need. A judge must be configured."""

    def call(method, path, body=None, *options):
        reply = getattr(api, method)(path, body or {}, *options)
        assert reply.status_code == 200, (path, reply.content)
        return reply.json()

    def upload(path, name, content, **fields):
        return call("post", path, {"file": SimpleUploadedFile(name, content), **fields}, MULTIPART_CONTENT)

    agent = {"agent_name": text}
    call("patch", "workspace", {"name": text})
    if Agent.objects.filter(workspace=workspace, name=text).exists():
        call("post", f"agents/{text}/prompt/versions", {"text": text})
    else:
        call("post", "agents", agent | {"system_prompt": text, "description": text})
    skill = call("post", "skills", agent | {"name": text, "description": text, "body_markdown": text})
    component = {"component_type": "tool", "component_name": text, "content_hash": "1"}
    manifest = call(
        "post", "manifests", agent | {"manifest_hash": "1", "version_label": text, "components": [component]}
    )
    shared = agent | {"name": text, "display_name": text, "description": text}
    check = call("post", "evaluators", shared | {"template_id": "contains", "settings": {"phrases": [f"{text}!"]}})
    judge = call("post", "evaluators", shared | {"name": "judge", "prompt_template": f"{{output}} {text}"})
    call("post", "evaluators/register", {"evaluators": [shared | {"name": f"own {text}"}]})

    tool = {"tool_name": text, "status": "error", "args": {text: text}, "result": text}
    trace = sent_trace(
        **agent,
        **dict.fromkeys(("user_input_preview", "final_output_preview", "error_message", "session_id"), text),
        manifest_id=manifest["manifest_id"],
        metadata={"environment": text, text: text},
        spans=[{"id": "1", "name": text, "span_type": text, "output_preview": text, "attributes": {text: text}}],
        llm_calls=[{"model_name": text, "rendered_input": [{"role": text, "content": text}], "tool_calls": [tool]}],
        eval_scores=[{"name": text, "source": text, "score": 0, "reason": text}],
        skills_loaded_by_agent=[text],
    )
    trace_id = call("post", "traces", trace)["id"]
    call("post", f"traces/{trace_id}/annotations", {"notes": text, "tags": [text], "flagged_for_review": True})
    work()
    call("put", f"traces/{trace_id}/label", {"label": "fail", "note": text, "corrected_output": text})
    call("post", "manifests", agent | {"manifest_hash": "2", "is_closed_world": True, "components": []})

    results = (SAMPLES / "pipecat" / "scripted.results.jsonl").read_text().splitlines()
    renamed = "\n".join(json.dumps(json.loads(line) | {"scenario": text}) for line in results[:3])
    run = upload("runs/import", "results.jsonl", renamed.encode(), **agent, label=text)
    dataset = call("post", "datasets", agent | {"name": text})
    call("post", f"datasets/{dataset['id']}/traces", {"trace_ids": [trace_id]})
    version = call("post", f"datasets/{dataset['id']}/build", {})
    waiting = upload("imports", "rows.jsonl", json.dumps({"input": text, "output": text}).encode(), **agent)
    threshold = call("post", "alerts/thresholds", agent | {"metric": "pass_rate", "limit": 0.5})
    work()

    # Private addresses are refused without connecting, so nothing is ever sent to this one.
    channel = Channel.objects.create(workspace=workspace, name=text, url="http://127.0.0.1/hook", format="webhook")
    alert = Alert.objects.create(workspace=workspace, kind="threshold", title=text, summary=text, path="/evaluate")
    reply = {"span_id": "1" * 16, "start_us": 1, "end_us": 2}
    return {
        "agent_id": Agent.objects.get(workspace=workspace, name=text).id,
        "agent_name": text,
        "alert_id": alert.id,
        "attempts": [{"name": "x", "trace_id": "1" * 32, "turns": [{"input": "x"}], "replies": [reply]}],
        "changes": [{"op": "set_prompt_text", "text": "x"}],
        "case_id": api.get(f"runs/{run['id']}/cases").json()["cases"][0]["id"],
        "channel_id": channel.id,
        "dataset_id": dataset["id"],
        "evaluator_id": check["id"],
        "job_id": version["job_id"],
        "judge_id": judge["id"],
        "key_id": call("post", "keys", {"role": "viewer", "name": text})["id"],
        "manifest_id": manifest["manifest_id"],
        "member_id": Member.objects.filter(workspace=workspace).latest("id").id,
        "name": text,
        "run_id": run["id"],
        "session_id": text,
        "skill": skill["skill_id"],
        "threshold_id": threshold["id"],
        "trace": [trace_id],
        "trace_id": trace_id,
        "trace_ids": [trace_id],
        "upload_id": waiting["id"],
        "version_id": version["id"],
    }
