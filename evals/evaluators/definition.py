"""What an evaluator does, and which traces it is aimed at. Any change to this makes a new version."""

import hashlib
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from decimal_web.errors import Invalid
from decimal_web.text import Name, as_text
from evals.evaluators.checks import CHECKS, Check
from evals.evaluators.outcomes import Result
from evals.verdicts.terms import DETERMINISTIC, LLM_JUDGE, Area, State
from traces.record import Trace

Share = Annotated[float, Meta(ge=0, le=1)]
RubricText = Annotated[str, Meta(max_length=20_000)]
ModelName = Annotated[str, Meta(max_length=255)]


class EvaluatorFilters(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A trace must meet all that are given."""

    status: Literal["success", "error", "degraded"] | None = None
    environment: Name | None = None
    kind: Literal["production", "evaluation"] | None = None
    tool: Annotated[Name, Meta(description="A tool that the trace called.")] | None = None
    model: Annotated[Name, Meta(description="A model that the trace called.")] | None = None
    metadata: Annotated[dict[Name, str | int | float | bool], Meta(max_length=20)] = {}

    def unmet(self, trace: Trace) -> str:
        """The first filter that the trace does not meet, in words. Empty when it meets them all."""
        if self.status and trace.status != self.status:
            return f"whose status is {self.status}"
        if self.environment and trace.environment != self.environment:
            return f"from the environment {self.environment}"
        if self.kind and trace.is_evaluation != (self.kind == "evaluation"):
            return f"from {self.kind}"
        if self.tool and all(call.name != self.tool for call in trace.tool_calls):
            return f"that called the tool {self.tool}"
        if self.model and all(call.model != self.model for call in trace.llm_calls):
            return f"that called the model {self.model}"
        for key, value in self.metadata.items():
            # The client's tracers send metadata only as the session's.
            found = trace.metadata.get(key, (trace.sent.get("session_metadata") or {}).get(key))
            if as_text(found) != as_text(value):
                return f"whose metadata has {key} = {as_text(value)}"
        return ""


class Definition(msgspec.Struct, kw_only=True):
    template: str = ""  # Empty for the user's own rubric.
    area: Area = Area.CUSTOM
    settings: dict[str, Any] = {}
    prompt_template: str = ""  # On a judge template, it takes the place of the template's wording.
    threshold: float | None = None
    model: str = ""
    sampling_rate: float = 1.0
    filters: EvaluatorFilters = msgspec.field(default_factory=EvaluatorFilters)

    @property
    def source(self) -> str:
        return DETERMINISTIC if self.template in CHECKS else LLM_JUDGE

    @property
    def is_judge(self) -> bool:
        return self.source == LLM_JUDGE

    @property
    def aim(self) -> list[str]:
        """Its sampling rate and filters, in a few words each."""
        filters = msgspec.to_builtins(self.filters)
        named = {**filters.pop("metadata", {}), **filters}
        sampling = [f"{self.sampling_rate * 100:g}% of traces"] if self.sampling_rate < 1 else []
        return sampling + [f"{name}: {as_text(value)}" for name, value in named.items()]

    def check(self) -> Check:
        try:
            return msgspec.convert(self.settings, CHECKS[self.template])
        except msgspec.ValidationError as error:
            cause = str(error).replace("`$.", "`")
            if " field `" in cause:
                cause += f". It has these settings: {', '.join(CHECKS[self.template].__struct_fields__) or 'none'}."
            raise Invalid(f"In the `settings` of {self.template}: {cause}") from None

    def skip(self, trace: Trace) -> Result | None:
        """Why the evaluator does not read this trace, or None when it does."""
        if trace.capture_hint and not (trace.spans or trace.llm_calls or trace.tool_calls):
            return Result(State.NOT_APPLICABLE, trace.capture_hint)  # It holds a result, and nothing to check.
        if unmet := self.filters.unmet(trace):
            return Result(State.FILTERED_OUT, f"It reads only traces {unmet}.")
        if not is_sampled(trace.id, self.sampling_rate):
            return Result(State.SAMPLED_OUT, f"It reads {self.sampling_rate * 100:g}% of traces, and not this one.")
        return None


def is_sampled(trace_uid: str, rate: float) -> bool:
    """By the id alone, so evaluators at one rate read the same traces, and a higher rate only adds to them."""
    return rate >= 1 or int.from_bytes(hashlib.sha256(trace_uid.encode()).digest()[:6]) < rate * 2**48


@lru_cache(maxsize=2048)
def read_definition(stored: str) -> Definition:
    return msgspec.json.decode(stored, type=Definition)
