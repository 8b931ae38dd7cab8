"""What a row in a list says about a trace."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from decimal_web.text import shorten
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.scorecard import Scorecard, scorecards
from traces.models import Trace

RECENT_FAILURES = 10
MOST_PROBLEMS = 3
REASON_LENGTH = 240


class Problem(msgspec.Struct):
    check: str
    reason: str


class TraceLine(NamedTuple):
    trace: Trace
    problems: list[Problem]
    more_problems: int
    passed: list[str]


class RecentFailure(msgspec.Struct):
    trace_id: str
    url: str
    agent_name: str
    started_at: datetime
    input: str
    eval_verdict: str | None
    disputed: bool
    problems: list[Problem]


def lines_of(traces: list[Trace], area: str | None = None) -> list[TraceLine]:
    """Failed grades in `area` come first."""
    return [_line(card, area) for card in scorecards(traces)]


def recent_failures(workspace_id: int, failing: TraceFilter) -> list[RecentFailure]:
    traces = TraceList(workspace_id, failing).page(RECENT_FAILURES).traces
    return [
        RecentFailure(
            trace_id=trace.public_id,
            url=f"{trace.get_absolute_url()}?{failing.query_string}",
            agent_name=trace.agent.name,
            started_at=trace.started_at,
            input=trace.input_preview,
            eval_verdict=trace.verdict or None,
            disputed=trace.disputed,
            problems=problems,
        )
        for trace, problems, *_ in lines_of(traces, failing.area)
    ]


def _line(card: Scorecard, area: str | None) -> TraceLine:
    trace = card.trace
    grades = sorted(card.graded, key=lambda grade: (grade.area != area, grade.score, grade.name))
    problems = [
        Problem(grade.name, shorten(grade.reason, REASON_LENGTH) or f"scored {grade.score:.2g}")
        for grade in grades
        if not grade.passed
    ]
    if trace.status == "error":
        problems.append(Problem("error", trace.error_preview or "The trace ended in an error."))
    if trace.label == "fail" and not problems:
        problems.append(Problem("label", "A person labelled it fail."))
    passed = [grade.name for grade in grades if grade.passed]
    return TraceLine(trace, problems[:MOST_PROBLEMS], len(problems[MOST_PROBLEMS:]), passed)
