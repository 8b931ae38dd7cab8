"""What the API takes and gives. `run` and `gate` read the replies with the same types."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from decimal_web.api.replies import Limit, Offset
from decimal_web.limits import NAME_LENGTH
from decimal_web.text import Name
from evals.runs.case_filter import CaseFilter
from evals.runs.comparison import CaseChange, ComparedCase, ComparedCheck
from evals.runs.expectations import Attempt
from evals.runs.facts import CheckState
from evals.runs.figures import RunCheck, RunFailureGroup, RunSummary
from evals.runs.importing import UnreadLine
from evals.runs.models import Run
from evals.runs.paired import PairedTest
from evals.runs.results import CaseResult
from evals.verdicts.rates import Rate

Label = Annotated[str, msgspec.Meta(max_length=NAME_LENGTH)]
RunId = Annotated[int, msgspec.Meta(ge=0, lt=10**18)]
MOST_AT_ONCE = 1_000


class NewRun(msgspec.Struct):
    """`source` is pipecat for a run that takes progress and imported results, or runner for one that takes attempts."""

    agent_name: Name
    label: Label = ""
    source: Literal["pipecat", "runner"] = "pipecat"
    setup: Label = ""
    expected_cases: Annotated[int, msgspec.Meta(ge=0, le=10**9)] | None = None


class RunChange(msgspec.Struct):
    label: Label | None = None
    state: Literal["finished", "stopped"] | None = None


class RunUpload(msgspec.Struct):
    """Give `agent_name`, or the `run_id` of a run that is going."""

    agent_name: Name | None = None
    label: Label = ""
    run_id: RunId | None = None


class RunQuery(msgspec.Struct):
    agent_name: Name | None = None
    label: Label | None = None
    before: Annotated[RunId | None, msgspec.Meta(description="The `next` of the page before.")] = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=100)] = 20


class RunHead(msgspec.Struct, kw_only=True):
    """`scoring` counts the cases that are still owed a check."""

    id: int
    url: str
    title: str
    agent_name: str
    source: str
    state: str
    label: str
    setup: str
    started_at: datetime
    expected_cases: int | None
    unread_lines: int
    cases: dict[str, int]
    pass_rate: Rate
    scoring: int

    @property
    def made_by(self) -> str:
        return Run.Source(self.source).label

    @property
    def total(self) -> int:
        return sum(self.cases.values())


class RunDetail(RunHead, kw_only=True):
    """`joined` counts the runner's cases that the agent's own spans have joined."""

    summary: RunSummary
    checks: list[RunCheck]
    failure_groups: list[RunFailureGroup]
    flaky_cases: int
    joined: int | None


class ImportedRun(RunDetail, kw_only=True):
    """`errors` are the first of the lines that could not be read."""

    added: int
    errors: list[UnreadLine]
    error_count: int


class RunList(msgspec.Struct):
    runs: list[RunHead]
    next: int | None


class TraceReservation(msgspec.Struct):
    count: Annotated[int, msgspec.Meta(ge=1, le=MOST_AT_ONCE)]


class ReservedTraces(msgspec.Struct):
    trace_ids: list[str]


class AttemptBatch(msgspec.Struct):
    attempts: Annotated[list[Attempt], msgspec.Meta(max_length=MOST_AT_ONCE)]


class AddedToRun(msgspec.Struct):
    added: int


class CaseQuery(CaseFilter, kw_only=True):
    limit: Limit = 50
    offset: Offset = 0


class CaseHead(msgspec.Struct, kw_only=True):
    """One attempt at a case. Its name, answer and reason are previews."""

    id: int
    url: str
    name: str
    entry: str
    attempt: int
    outcome: str
    scoring: bool
    flaky: bool
    reason: str
    answer: str
    trace_id: str | None


class CaseDetail(CaseHead, kw_only=True):
    result: CaseResult
    grades: list[CheckState]


class CaseList(msgspec.Struct):
    cases: list[CaseHead]
    total: int


class ComparisonQuery(msgspec.Struct):
    baseline: RunId
    change: CaseChange | None = None
    newly_failing: bool = False
    limit: Limit = 50
    offset: Offset = 0


class RunComparison(msgspec.Struct):
    """`cases` is one page of `total`, with those that changed first. `changes` counts them all."""

    baseline: RunHead
    candidate: RunHead
    test: PairedTest
    explanation: str
    changes: dict[str, int]
    newly_failing: int
    checks: list[ComparedCheck]
    cases: list[ComparedCase]
    total: int
