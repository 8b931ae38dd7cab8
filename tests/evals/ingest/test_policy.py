import json
from datetime import timedelta

import msgspec

from evals.ingest import deletion
from evals.verdicts.models import Failure, Score
from evals.verdicts.verify import differences
from tests.traces_for_tests import push, sdk_sample, send, sent_trace
from traces.bodies import read_record
from traces.models import Body, Trace

PRIVATE = ["someone@example.com", "4111 1111 1111 1111", "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8", "CUST-123456"]
POLICY = {"mask": ["emails", "cards", "secrets"], "mask_patterns": [r"CUST-\d{6}"]}


def test_masking_reaches_every_text_before_it_is_stored(api):
    api.put("data-policy", POLICY)
    text = f"Use {', '.join(PRIVATE)} today"
    lines = "\n".join(["Use", *PRIVATE])
    args = {"name": text, "id": text, text: 4111111111111111}
    tool = {"tool_name": "pay", "status": "success", "args": args, "result": [text]}
    trace_id = send(
        api,
        user_input_preview=text,
        final_output_preview=text,
        error_message=text,
        metadata={"status": text},
        session_id=PRIVATE[0],
        spans=[{"name": text, "input_preview": text, "attributes": {"role": text, "json": json.dumps({"a": lines})}}],
        llm_calls=[{"rendered_input": [{"content": text}], "output": {"content": text}, "tool_calls": [tool]}],
        eval_scores=[{"name": "tone", "score": 0, "reason": text}],
    )
    api.post(f"traces/{trace_id}/eval-scores", {"source": "x", "scores": [{"name": "a", "score": 1, "reason": text}]})
    api.post(f"traces/{trace_id}/annotations", {"notes": text})

    stored = msgspec.json.encode(read_record(Trace.objects.get().id)).decode() + api.get(f"traces/{trace_id}").text
    assert [secret for secret in [*PRIVATE, "4111111111111111"] if secret in stored + str(Trace.objects.values())] == []
    assert api.get(f"traces/{trace_id}").json()["output"] == "Use [masked], [masked], [masked], [masked] today"
    assert api.get("traces", {"q": "someone"}).json()["total"] == 0


def test_masking_reaches_the_prompt_in_a_manifest(api):
    api.put("data-policy", POLICY)
    prompt = {"component_type": "prompt", "component_name": "system", "schema_json": {"content": f"Help {PRIVATE[0]}"}}
    manifest_id = api.post("manifests", {"agent_name": "support", "components": [prompt]}).json()["manifest_id"]
    assert api.get(f"manifests/{manifest_id}").json()["components"][0]["schema_json"] == {"content": "Help [masked]"}


def test_masking_sees_through_escapes_and_knows_a_secret_by_its_key(api):
    api.put("data-policy", POLICY)
    login = {"user": "ann", "password": "hunter2hunter2"}
    spans = [{"input_preview": repr(["\n".join(["Use", *PRIVATE])]), "output_preview": json.dumps(login)}]
    trace = api.get(f"traces/{send(api, spans=spans, metadata=login)}").json()
    assert trace["spans"][0]["input_preview"] == repr(["Use" + "\n[masked]" * 4])
    assert json.loads(trace["spans"][0]["output_preview"]) == trace["metadata"] == login | {"password": "[masked]"}


def test_masking_keeps_ids_times_and_conversations_apart(api):
    api.put("data-policy", {"mask": ["emails"], "mask_patterns": [r"\d+"]})
    sent = sdk_sample("trace-generic")
    api.post("traces", sent)
    trace = api.get(f"traces/{sent['id']}").json()
    assert (trace["input"], trace["total_tokens"]) == ("Where is order A[masked]?", 1000)
    assert trace["llm_calls"][0]["started_at"] == sent["llm_calls"][0]["started_at"]
    for session in ("a@example.com", "b@example.com", "a@example.com"):
        send(api, session_id=session)
    assert Trace.objects.filter(agent__name="support").values("session_id").distinct().count() == 2


def test_nothing_is_masked_or_deleted_by_default(api, work):
    trace_id = send(api, final_output_preview=PRIVATE[0], age=timedelta(days=3000))
    work()
    assert api.get(f"traces/{trace_id}").json()["output"] == PRIVATE[0]


def test_a_bad_pattern_is_refused_by_name(api):
    assert "(a" in api.put("data-policy", {"mask_patterns": ["(a"]}).json()["detail"]


def test_retention_deletes_older_traces_and_their_share_of_the_figures(api, workspace, work):
    kept = send(api, age=timedelta(days=29), scores={"a": 1})
    send(api, age=timedelta(days=31), scores={"a": 0})
    api.put("data-policy", {"retention_days": 30})
    work()
    assert [trace["id"] for trace in api.get("traces").json()["traces"]] == [kept]
    assert (api.get("traces/eval/stats").json()["pass_rate"], differences(workspace.id)) == (1, [])


def test_deleting_a_trace_a_conversation_and_an_agent(api, workspace, work, monkeypatch):
    monkeypatch.setattr(deletion, "BATCH", 2)
    api.post("evaluators", {"agent_name": "support", "template_id": "completion"})
    ids = api.post("traces/batch", [sent_trace(session_id=f"s{n % 2}", scores={"a": 0}) for n in range(9)]).json()
    other = send(api, agent_name="other")
    push(api, ids["trace_ids"][0], b=1)

    def left():
        assert differences(workspace.id) == []
        assert api.get("traces", {"q": "shipped"}).json()["total"] == Body.objects.count()
        return api.get("traces").json()["total"]

    api.delete(f"traces/{ids['trace_ids'][0]}")
    assert left() == 9
    api.delete("conversations?session_id=s1")
    work()
    assert left() == 5
    api.delete("agents?agent_name=support")
    work()
    assert (left(), Score.objects.count(), Failure.objects.count()) == (1, 0, 0)
    assert [agent["agent_name"] for agent in api.get("agents").json()["agents"]] == ["other"]
    assert api.get(f"traces/{other}").status_code == 200
    assert api.get("audit-log").json()["events"][0]["action"] == "agent.deleted"
