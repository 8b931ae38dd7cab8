import csv
import io
import json
from random import Random

import pytest

from decimal_web.accounts.models import AuditEvent, Role, Workspace
from evals.evaluators.drafts import NewEvaluator
from evals.evaluators.lifecycle import add_evaluator
from evals.verdicts.writer import changing
from tests.conftest import Api
from tests.evals.files.test_import import counts, post_file
from tests.traces_for_tests import push, sdk_sample, send
from traces.rows import find_trace


def export(api, query=""):
    reply = api.get(f"traces/export?{query}")
    assert reply.status_code == 200
    return b"".join(reply.streaming_content).decode()


@pytest.fixture
def other(db):
    return Api(Workspace.objects.create(slug="other"))


@pytest.fixture
def varied(api, caller, work):
    for template in ("completion", "tool_errors"):
        add_evaluator(caller, NewEvaluator(agent_name="support", template_id=template))
    corrected = send(api, scores={"tone": 0.1, "odd": 7}, final_output_preview="a\u2028b\0")
    push(api, corrected, source="custom", tone=0.9)
    push(api, send(api, agent_name="pushed only"), accuracy=0.5)
    api.post(f"traces/{corrected}/annotations", {"label": "thumbs_up"})
    api.post("traces", sdk_sample("trace-langchain"))
    send(api, status="running", started_at=None)
    labelled = find_trace(caller.workspace_id, send(api, status="error"))
    with changing(caller.workspace_id, [labelled.id]) as changes:
        for card in changes:
            card.trace.label, card.trace.version, card.trace.training_override = "pass", "v7", "repair"
            card.save_training_verdict()
    work()


def test_json_lines_come_back_the_same(api, other, varied):
    lines = export(api)
    assert counts(post_file(other, "traces/import", lines).json()) == (5, 0, 0)
    assert sorted(export(other).splitlines()) == sorted(lines.splitlines())
    assert other.get("traces/eval/stats?days=0").json() == api.get("traces/eval/stats?days=0").json()
    scores = [score for line in lines.splitlines() for score in json.loads(line)["scores"]]
    assert {(s["source"], s["direct"], s["pushed"]) for s in scores} >= {
        ("deterministic", True, False),
        ("custom", True, True),
        ("pushed", False, True),
    }
    assert {score["state"] for score in scores} == {"passed", "failed", "not_applicable", "error"}
    assert "thumbs_up" in lines and '"label":"pass"' in lines
    assert counts(post_file(other, "traces/import", lines).json()) == (0, 5, 0)


def test_an_import_is_masked(api, other):
    score = {"name": "tone", "score": 1, "reason": "Names a@example.com"}
    send(api, final_output_preview="Write to a@example.com", eval_scores=[score])
    assert other.put("data-policy", {"mask": ["emails"]}).status_code == 200
    assert counts(post_file(other, "traces/import", export(api)).json()) == (1, 0, 0)
    assert "a@example.com" not in export(other)


def test_an_ingest_key_restores_no_label(api, workspace, varied):
    assert counts(post_file(Api(workspace, Role.INGEST), "traces/import", export(api)).json()) == (0, 0, 5)


def test_an_edited_export_is_refused_or_stored_whole(api, other, varied):
    def places(value):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            if isinstance(item, dict | list) and key not in ("sent", "attributes"):
                yield from places(item)

    random, originals, lines = Random(1), export(api).splitlines(), []
    for _ in range(600):
        line = json.loads(random.choice(originals)) | {"id": random.randbytes(16).hex()}
        holder, key = random.choice(list(places(line)))
        holder[key] = random.choice([None, -1, 2**70, 1e308, "", "x" * 300, "\0", [], {}, True])
        lines.append(json.dumps(line))
    stored, _, refused = counts(post_file(other, "traces/import", "\n".join(lines)).json())
    assert stored > 50 and refused > 50 and stored + refused == 600
    assert len(export(other).splitlines()) == stored


def test_csv_holds_no_formula_and_tells_zero_from_empty(api, other):
    send(api, user_input_preview="=1+1", final_output_preview=' @a;=b\n"c"', agent_name="-x", scores={"+tone": 0})
    send(api)
    text = export(api, "format=csv")
    plain, odd = csv.DictReader(io.StringIO(text))
    assert (odd["input"], odd["output"], odd["agent_name"]) == ("'=1+1", '\' @a;=b\n"c"', "'-x")
    assert (odd["failed_checks"], odd["score:+tone"], plain["score:+tone"]) == ("'+tone", "0.0", "")
    assert export(api, "format=csv&bom=true") == f"\ufeff{text}"

    assert counts(post_file(other, "traces/import", text).json()) == (2, 0, 0)
    again = other.get(f"traces/{odd['id']}").json()
    assert (again["input"], again["agent_name"], again["eval_verdict"], again["latency_ms"]) == (
        "=1+1",
        "-x",
        "fail",
        1000,
    )


def test_filters_apply_and_the_export_is_audited(api, other):
    failed = send(api, scores={"tone": 0})
    send(api, scores={"tone": 1})
    assert [json.loads(line)["id"] for line in export(api, "verdict=fail&q=shipped").splitlines()] == [failed]
    assert AuditEvent.objects.get(action="traces.exported").subject.startswith("jsonl: verdict=fail")
    assert export(other) == ""
    assert api.get("traces/export?format=xml").status_code == 422
