"""The fixed words of scores and verdicts."""

from enum import StrEnum


class Area(StrEnum):
    QUALITY = "quality"
    SAFETY = "safety"
    RAG = "rag"
    AGENTIC = "agentic"
    CUSTOM = "custom"

    @property
    def label(self) -> str:
        return "RAG" if self is Area.RAG else self.capitalize()


AREA_BITS: dict[str, int] = {area: 1 << index for index, area in enumerate(Area)}


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    REVIEW = "review"


class TrainingVerdict(StrEnum):
    KEEP = "keep"
    REPAIR = "repair"
    REPLAY = "replay"
    DROP = "drop"


class State(StrEnum):
    """Where a check stands on a trace. The first two are scores, and the rest are the causes of having none."""

    PASSED = "passed"
    FAILED = "failed"
    WAITING = "waiting"
    NOT_APPLICABLE = "not_applicable"
    ERROR = "error"
    PAUSED = "paused"
    FILTERED_OUT = "filtered_out"
    SAMPLED_OUT = "sampled_out"
    NO_JUDGE = "no_judge"
    ALLOWANCE_USED = "allowance_used"

    @property
    def label(self) -> str:
        return _STATE_LABELS.get(self) or self.replace("_", " ")


_STATE_LABELS = {State.NOT_APPLICABLE: "does not apply", State.NO_JUDGE: "no judge configured"}
SCORED = frozenset({State.PASSED, State.FAILED})
PASS_MARK = 0.5

BUILT_IN = "built_in"
DETERMINISTIC = "deterministic"
LLM_JUDGE = "llm_judge"
COMPAT_ENGINE = "compat_engine"
EVALUATOR_SOURCES = (DETERMINISTIC, LLM_JUDGE)
SERVER_SOURCES = (BUILT_IN, *EVALUATOR_SOURCES, COMPAT_ENGINE)
SOURCE_LABELS = {
    BUILT_IN: "Built-in",
    DETERMINISTIC: "Free checks",
    LLM_JUDGE: "LLM judges",
    COMPAT_ENGINE: "Compatibility",
    "custom": "Your own checks",
    "builtin": "The client's checks",
    "sdk": "Sent with the trace",
    "evaluate": "evaluate()",
    "batch_eval": "batch_eval()",
    "deepeval-import": "DeepEval",
    "langsmith-import": "LangSmith",
}
