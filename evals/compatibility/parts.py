"""The compatibility rules: a score for each part of its agent that a trace used. They need no database."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from decimal_web.limits import NAME_LENGTH
from decimal_web.text import shorten, without_nul
from evals.compatibility.changes import prompt_change
from traces import record
from traces.agents.components import SKILL_LOADER, Component, Components, models_of, of_type

GONE, MAJOR, SCHEMA, LESSER, UNCHANGED = 0.0, 0.1, 0.3, 0.7, 1.0
PROMPT_OPENING = 40
MOST_PARTS = 200  # A trace may hold only so many scores. The lowest are kept, which decide its verdict.
# An agent mostly has one of each, so one under another name is the same part.
_RENAMEABLE = ("prompt", "workflow", "output_schema")
_ALWAYS_USED = ("workflow", "guardrail", "context_config", "behavioral_policy", "environment")
_NOUNS = {"subagent": "sub-agent", "context_config": "context"}


class Setup(NamedTuple):
    name: str
    components: Components
    is_full_set: bool


class PartScore(NamedTuple):
    name: str
    score: float
    reason: str


class Comparison:
    """The setup that some traces ran on, held against the target. Each part is judged once."""

    def __init__(self, old: Setup, target: Setup) -> None:
        self._old, self._target = old, target
        self._judged: dict[tuple[str, str], PartScore] = {}
        self._always = [key for key in old.components if key[0] in _ALWAYS_USED]
        self._prompts = of_type(old.components, "prompt")
        self.subagents = [part.component_name for part in of_type(old.components, "subagent")]
        self._models = [self._judge_models()] if of_type(old.components, "model") else []
        declared = of_type(old.components, "output_schema")
        newly_required = of_type(target.components, "output_schema") if old.is_full_set else []
        self._outputs = [("output_schema", part.component_name) for part in declared or newly_required]

    def scores(self, trace: record.Trace, child_agents: Collection[str] = ()) -> list[PartScore]:
        scores = list(self._models) if trace.llm_calls else []
        for key in dict.fromkeys(self._parts_used(trace, child_agents)):
            if key not in self._judged:
                self._judged[key] = self._judge(*key)
            scores.append(self._judged[key])
        if len(scores) > MOST_PARTS:
            return sorted(scores, key=lambda part: part.score)[:MOST_PARTS]
        return scores or [PartScore("manifest", UNCHANGED, "The trace used no part that its manifest lists.")]

    def _parts_used(self, trace: record.Trace, child_agents: Collection[str]) -> Iterator[tuple[str, str]]:
        # A model asks for a handoff as for a tool, but a manifest lists it as a sub-agent.
        handoffs = {span.id for span in trace.spans if "to_agent" in span.attributes}
        called = (call.name for call in trace.tool_calls if call.id not in handoffs)
        yield from (("tool", name) for name in called if name != SKILL_LOADER)
        if trace.skills:
            yield from (("skill", name) for name in (*trace.skills.loaded, *trace.skills.active))
        yield from (("prompt", prompt.component_name) for prompt in self._prompts_used(trace))
        if self.subagents:
            names = _agents_in(trace).union(child_agents)
            yield from (("subagent", name) for name in self.subagents if name in names)
        if trace.output:
            yield from self._outputs
        yield from self._always

    def _prompts_used(self, trace: record.Trace) -> list[Component]:
        """Of several, those whose opening shows in a model call. Where none shows, all of them."""
        if len(self._prompts) < 2:
            return self._prompts
        sent = [message.content for call in trace.llm_calls for message in call.messages]
        openings = [(part, part.detail("content").partition("{")[0][:PROMPT_OPENING].strip()) for part in self._prompts]
        shown = {opening for _, opening in openings if opening and any(opening in text for text in sent)}
        return [part for part, opening in openings if not shown or not opening or opening in shown]

    def _judge(self, kind: str, name: str) -> PartScore:
        score, finding = self._finding(kind, name)
        noun = _NOUNS.get(kind) or kind.replace("_", " ")
        return PartScore(shorten(without_nul(f"{kind}:{name}"), NAME_LENGTH), score, f"The {noun} {name!r} {finding}.")

    def _finding(self, kind: str, name: str) -> tuple[float, str]:
        old, new = self._old.components.get((kind, name)), self._counterpart(kind, name)
        span = f"between {self._old.name} and {self._target.name}"
        if self._old.name == self._target.name or (old and new and old.same_as(new)):
            return UNCHANGED, "is unchanged"
        if new is None:
            if self._is_gone(kind, old):
                return failing_score(kind, is_gone=True), f"is not in {self._target.name}"
            return UNCHANGED, "is not known to have been removed"
        if old is None and kind == "output_schema":
            return SCHEMA, f"was introduced {span}"
        if old is None or old.is_name_only or new.is_name_only:
            return UNCHANGED, "is still there, and no change to it is known"
        if kind == "prompt":
            severity, size = prompt_change(old, new)
            return MAJOR if severity == "major" else LESSER, f"{size} {span}, which is {severity}"
        if kind == "tool":
            if any(old.detail(field) != new.detail(field) for field in ("input_schema_hash", "output_schema_hash")):
                return SCHEMA, f"has another schema in {self._target.name} than in {self._old.name}"
            return LESSER, f"changed {span}, but not in its schema"
        # As `agentversion` has it, another graph is major, and a sub-agent's change is so only when it is removed.
        return {"workflow": MAJOR, "output_schema": SCHEMA}.get(kind, LESSER), f"changed {span}"

    def _counterpart(self, kind: str, name: str) -> Component | None:
        if same_name := self._target.components.get((kind, name)):
            return same_name
        others = of_type(self._target.components, kind)
        is_renamed = kind in _RENAMEABLE and len(others) == len(of_type(self._old.components, kind)) == 1
        return others[0] if is_renamed else None

    def _is_gone(self, kind: str, old: Component | None) -> bool:
        """A declaration often leaves out a whole kind of part that a tracer sees, such as skills that are served."""
        if not self._target.is_full_set:
            return False
        if self._old.is_full_set:
            return old is not None
        return kind == "tool" or bool(of_type(self._target.components, kind))

    def _judge_models(self) -> PartScore:
        old, new = self._old.components, self._target.components
        before, after = models_of(old), models_of(new)
        if after and not before <= after:
            listed = f"{', '.join(sorted(after))}, and {self._old.name} used {', '.join(sorted(before))}"
            return PartScore("model", LESSER, f"{self._target.name} uses {listed}.")
        if any(key[0] == "model" and not old[key].same_as(new[key]) for key in old.keys() & new.keys()):
            return PartScore("model", LESSER, f"The model has other settings in {self._target.name}.")
        return PartScore("model", UNCHANGED, "The model is unchanged.")


def failing_score(kind: str, *, is_gone: bool) -> float:
    """The lowest score that a kind of part can get, when the target lacks it and when it has it."""
    if kind in ("tool", "skill") and is_gone:
        return GONE
    if kind in ("prompt", "workflow", "subagent"):
        return MAJOR
    return SCHEMA if kind in ("tool", "output_schema") else LESSER


def _agents_in(trace: record.Trace) -> set[str]:
    """The names under which a sub-agent may show: a span's, a tool's, a model call's agent, or a handoff's end."""
    names = {span.name for span in trace.spans} | {call.name for call in trace.tool_calls}
    names |= {str(call.sent.get("agent_name")) for call in trace.llm_calls}
    names |= {str(span.attributes["to_agent"]) for span in trace.spans if "to_agent" in span.attributes}
    return names | {name.removeprefix("transfer_to_") for name in names}
