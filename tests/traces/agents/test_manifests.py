from datetime import timedelta

import pytest

from decimal_web.accounts.models import Workspace
from tests.conftest import Api
from tests.manifests_for_tests import MODEL, PROMPT, REWRITTEN, manifest, register, register_partial, run, tool
from tests.traces_for_tests import sdk_sample
from traces.agents.manifests import MOST_PARTIAL_VERSIONS_A_DAY
from traces.agents.models import Agent, Manifest, Version
from traces.models import Trace


def current():
    return Agent.objects.get(name="support").current_version.name


def listed(api):
    return [(m["version_label"], m["status"]) for m in api.get("manifests?agent_name=support").json()["manifests"]]


def test_a_manifest_is_stored_once_and_found_by_the_beginning_of_its_id(api):
    sent = sdk_sample("manifest")
    first = api.post("manifests", sent).json()
    again = api.post("manifests", sent | {"id": "another"}).json()
    assert (first["is_new"], again["is_new"], again["manifest_id"]) == (True, False, sent["id"])
    assert api.get(f"manifests/{sent['id'][:12]}").json()["components"] == sent["components"]
    assert api.get("manifests/1760").status_code == 404

    other_agent = api.post("manifests", sent | {"agent_name": "other"}).json()
    assert other_agent["manifest_id"] != sent["id"]
    stranger = Api(Workspace.objects.create(name="Other", slug="other"))
    assert stranger.get(f"manifests/{sent['id']}").status_code == 404
    assert stranger.get("manifests").json()["total"] == 0


def test_an_ambiguous_prefix_is_refused(api):
    for digit in "12":
        api.post("manifests", {"id": f"aaaaaaaa-0000-0000-0000-00000000000{digit}", "manifest_hash": digit})
    assert api.get("manifests/aaaaaaaa").status_code == 422


def test_registering_an_old_manifest_again_is_a_rollback(api):
    register(api, tools=[tool("a")])
    register(api, tools=[tool("b")])
    assert listed(api) == [("v2", "active"), ("v1", "superseded")]
    register(api, tools=[tool("a")])
    assert listed(api) == [("v2", "superseded"), ("v1", "active")]


def test_only_a_new_production_trace_shows_a_rollback(api):
    old, _ = register(api, tools=[tool("a")]), register(api, tools=[tool("b")])
    run(api, old, age=timedelta(hours=1))
    run(api, old, source_type="evaluation")
    run(api, old, agent_name="other")
    assert current() == "v2"
    run(api, old)
    assert current() == "v1"


def test_a_trace_from_the_future_does_not_freeze_the_current_version(api):
    old, new = register(api, tools=[tool("a")]), register(api, tools=[tool("b")])
    run(api, old, age=-timedelta(days=30))
    run(api, new)
    assert current() == "v2"


def test_partial_manifests_of_an_unchanged_agent_are_one_version(api):
    for names in (["a"], ["b"], [], ["a", "c"]):
        run(api, register_partial(api, *names), *names)
    run(api, register_partial(api, "a", model="gpt-4o-2024-08-06"))
    assert (Manifest.objects.count(), Version.objects.count()) == (5, 1)
    assert set(Trace.objects.values_list("version", flat=True)) == {"v1"}


@pytest.mark.parametrize(
    "change",
    [
        {"prompts": {"system": REWRITTEN}},
        {"tools": [tool("a", "another_argument")]},
        {"models": {"default": {"provider": "anthropic", "model": "claude"}}},
    ],
)
def test_a_partial_manifest_that_contradicts_the_version_begins_another(api, change):
    parts = {"tools": [tool("a")], "prompts": {"system": PROMPT}, "models": MODEL}
    register(api, closed=False, **parts)
    register(api, closed=False, **parts | change)
    assert current() == "v2"


def test_a_partial_manifest_follows_the_declaration_that_it_fits(api):
    register(api, tools=[tool("a"), tool("b")], models=MODEL)
    only_a, only_b = register_partial(api, "a"), register_partial(api, "b")
    declared = register(api, tools=[tool("a", "id")], models=MODEL)
    run(api, only_a, "a")
    run(api, only_b, "a")  # The tracer still holds the manifest of an earlier run.
    assert list(Trace.objects.values_list("version", flat=True)) == ["v4", "v4"]
    assert api.get(f"manifests/{declared}").json()["status"] == "active"
    run(api, only_b, "b")
    assert current() == "v1"


def test_a_call_of_a_tool_or_model_that_was_never_declared_leaves_the_declaration_current(api):
    for prompt, version in [(PROMPT, "v1"), (REWRITTEN, "v3")]:
        register(api, prompts={"system": prompt}, models=MODEL)
        run(api, register_partial(api, "helper", model="small"), "helper")
        assert current() == version


def test_a_declaration_may_have_the_hash_of_a_partial_manifest(api):
    assert register(api, closed=False, tools=[tool("a")]) == register(api, tools=[tool("a")])
    assert Agent.objects.get().current_version.is_closed_world


def test_a_label_used_twice_names_two_versions(api):
    register(api, tools=[tool("a")], version_label="prod")
    register(api, tools=[tool("b")], version_label="prod")
    assert current() == "prod (2)"


def test_a_prompt_that_varies_does_not_make_versions_without_end(api):
    for number in range(MOST_PARTIAL_VERSIONS_A_DAY + 3):
        register(api, closed=False, prompts={"system": f"Help customer {number}."})
    assert Version.objects.count() == MOST_PARTIAL_VERSIONS_A_DAY


def test_odd_components_are_stored_and_compared(api):
    odd = {"model": {"a": 1}, "provider": 5, "temperature": 10**400, "secret_refs": [{}], "content": [1, "\0\ud83d"]}
    for mark in "ab":
        kinds = ("model", "environment", "prompt", "tool", "behavioral_policy", "output_schema", "new")
        components = [
            {"component_type": kind, "component_name": "x\0", "content_hash": mark, "schema_json": odd | {"id": mark}}
            for kind in kinds
        ]
        reply = api.post("manifests", manifest() | {"manifest_hash": mark, "components": components})
    assert api.get(f"manifests/{reply.json()['manifest_id']}/diff").json()["diff"]["changed_surfaces"]
    assert "components[0]" in api.post("manifests", {"components": [{}]}).json()["detail"]
