"""Holds an agent's replies against a case's expectations."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import msgspec

from decimal_web.errors import Invalid
from decimal_web.text import as_text, check_depth, parse_json, shorten
from evals.runs.cases import MOST_TURNS, ExpectedTool, ScriptTurn
from evals.runs.kinds import is_setup_failure
from evals.runs.results import (
    CaseFailure,
    CaseOutcome,
    CaseResult,
    ExpectationResult,
    TurnResult,
    UsedTool,
    outcome_of_failures,
)
from traces.formats.values import LATEST_US

QUOTE_LENGTH = 200
Match = Literal["exact", "contains", "judge", "ignore"]
ReplyFailure = Literal["", "timeout", "agent_error", "connect_failed"]
Moment = Annotated[int, msgspec.Meta(ge=0, le=LATEST_US, description="Microseconds since 1970.")]


class AgentReply(msgspec.Struct, omit_defaults=True):
    """What came back for one turn. `span_id` is the parent that the turn's `traceparent` named."""

    span_id: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{16}$", max_length=16)]
    start_us: Moment
    end_us: Moment
    output: str = ""
    tool_calls: list[UsedTool] = []
    failure: ReplyFailure = ""
    error: str = ""
    log: str = ""


class Attempt(msgspec.Struct, omit_defaults=True):
    """One go at a case. It has fewer replies than turns when the agent broke off."""

    name: Annotated[str, msgspec.Meta(min_length=1)]
    trace_id: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$", max_length=32)]
    turns: Annotated[list[ScriptTurn], msgspec.Meta(min_length=1, max_length=MOST_TURNS)]
    replies: Annotated[list[AgentReply], msgspec.Meta(min_length=1, max_length=MOST_TURNS)]
    attempt: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 1
    match: Annotated[Match, msgspec.Meta(description="How a reply is held against `expected`.")] = "exact"

    def __post_init__(self) -> None:
        if len(self.replies) > len(self.turns):
            raise ValueError("There are more `replies` than `turns`")

    @property
    def reached_agent(self) -> bool:
        return all(reply.failure != "connect_failed" for reply in self.replies)


class Finding(msgspec.Struct):
    """`kind` is that of the failure, and empty when the expectation is met. `text` is what matched, or the reason."""

    kind: str
    text: str


Findings = dict[str, Finding]  # Those that are final, by `finding_key`.


def finding_key(turn_index: int, expectation_index: int) -> str:
    return f"{turn_index}:{expectation_index}"


def findings_from_replies(attempt: Attempt) -> Findings:
    """What the replies alone decide. It is worked out once, before masking can change their text."""
    return {
        finding_key(turn_index, index): finding
        for turn_index, (turn, reply) in enumerate(zip(attempt.turns, attempt.replies, strict=False))
        for index, (_, _, finding) in enumerate(_findings(turn, attempt.match, reply.output, reply.tool_calls))
        if finding and finding.kind != "missing_function_call"  # The call may yet show in the agent's spans.
    }


def open_criteria(result: CaseResult, final: Findings) -> dict[str, tuple[TurnResult, str]]:
    """The criteria that the judge has yet to answer, with their turns, by `finding_key`."""
    return {
        key: (turn, expectation.expected)
        for turn in result.turns
        for expectation in turn.expectations
        if expectation.event_name == "criterion"
        and (key := finding_key(turn.turn_index, expectation.expectation_index)) not in final
    }


def check_attempt(attempt: Attempt, traced: Sequence[list[UsedTool]], final: Findings) -> CaseResult:
    """`traced` holds each reply's tool calls as the agent's spans show them."""
    result = CaseResult(attempt.name, CaseOutcome.SKIPPED, attempt=attempt.attempt)
    for index, (turn, reply) in enumerate(zip(attempt.turns, attempt.replies, strict=False)):
        tools = reply.tool_calls + [tool for tool in traced[index] if not _is_reported(tool, reply)]
        duration_ms = max(0, reply.end_us - reply.start_us) // 1000
        row = TurnResult(index, "passed", turn.input, reply.output, tools, duration_ms=duration_ms)
        failures = [CaseFailure(reply.failure, reply.error, index)] if reply.failure else _check(attempt, row, final)
        if any(not is_setup_failure(failure.kind) for failure in failures):
            row.status = "failed"
        elif failures or any(expectation.passed is None for expectation in row.expectations):
            row.status = "not_run"
        result.turns.append(row)
        result.failures += failures
        result.debug_log += [f"[turn {index + 1}] {line}" for line in reply.log.splitlines()]
    unsent = enumerate(attempt.turns[len(result.turns) :], len(result.turns))
    result.turns += [TurnResult(index, "not_run", turn.input) for index, turn in unsent]
    result.duration_ms = sum(turn.duration_ms for turn in result.turns)
    if result.failures:
        result.outcome = outcome_of_failures(result.failures)
    elif len(attempt.replies) < len(attempt.turns):
        result.outcome, result.skipped = CaseOutcome.SKIPPED, "Not every turn was run."
    elif any(expectation.passed for turn in result.turns for expectation in turn.expectations):
        result.outcome = CaseOutcome.PASSED
    return result


def _is_reported(tool: UsedTool, reply: AgentReply) -> bool:
    return any(
        (tool.name, tool.args or {}) == (reported.name, _json(reported.args) or {}) for reported in reply.tool_calls
    )


def _check(attempt: Attempt, row: TurnResult, final: Findings) -> list[CaseFailure]:
    failures = []
    findings = _findings(attempt.turns[row.turn_index], attempt.match, row.output, row.tool_calls)
    for index, (name, expected, found_now) in enumerate(findings):
        finding = final.get(finding_key(row.turn_index, index), found_now)
        passed = None if finding is None or is_setup_failure(finding.kind) else not finding.kind
        matched = finding.text if finding and passed else ""
        row.expectations.append(ExpectationResult(name, passed, matched, expected, index))
        if finding and finding.kind:
            failures.append(CaseFailure(finding.kind, finding.text, row.turn_index, index, name))
    return failures


def _findings(
    turn: ScriptTurn, match: Match, output: str, calls: list[UsedTool]
) -> Iterator[tuple[str, str, Finding | None]]:
    """Each expectation's name, what it asks for, and what was found: None where that is for the judge to say."""
    said = _plain(output)
    blank = None if said else Finding("no_content", "The reply is blank.")
    for text in turn.contains:
        yield "contains", text, blank or _contains(said, text)
    for text in turn.not_contains:
        found = Finding("text_present", f"The reply holds {_quoted(text)}.")
        yield "not_contains", text, blank or (found if _plain(text) in said else Finding("", ""))
    unused = list(calls)
    for tool in sorted(turn.tools, key=lambda tool: -len(tool.args)):  # The most exacting choose their calls first.
        yield "tool", _signature(tool.name, tool.args), _take_call(tool, unused, calls)
    if turn.expected and match in ("exact", "contains"):
        finding = _same_answer(output, turn.expected) if match == "exact" else _contains(said, turn.expected)
        yield "expected", turn.expected, blank or finding
    if turn.expected and match == "judge":
        yield "criterion", "The answer agrees in substance with the expected answer.", blank
    for criterion in turn.criteria:
        yield "criterion", criterion, blank


def _plain(text: str) -> str:
    """Without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def _quoted(text: str) -> str:
    return f"“{shorten(text, QUOTE_LENGTH)}”"


def _contains(said: str, text: str) -> Finding:
    return Finding("", text) if _plain(text) in said else Finding("text_mismatch", f"The reply lacks {_quoted(text)}.")


def _same_answer(output: str, expected: str) -> Finding:
    if _plain(output).removesuffix(".") == _plain(expected).removesuffix(".") or _same(_json(output), _json(expected)):
        return Finding("", shorten(output, QUOTE_LENGTH))
    return Finding("answer_mismatch", f"Expected {_quoted(expected)}, but the reply is {_quoted(output)}.")


def _json(value: Any) -> Any:
    """What text stands for, if it is JSON."""
    try:
        parsed = parse_json(value) if isinstance(value, str) else value
        check_depth(parsed)
    except Invalid:
        return value
    return parsed


def _same(left: Any, right: Any) -> bool:
    """As JSON values: 1 is 1.0, but is not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same, left, right, strict=True))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _signature(name: str, args: Any) -> str:
    return shorten(f"{name}({as_text(args or None)})", QUOTE_LENGTH)


def _take_call(tool: ExpectedTool, unused: list[UsedTool], calls: list[UsedTool]) -> Finding:
    """A call meets one expectation only."""
    named = [call for call in unused if call.name == tool.name]
    for call in named:
        args = _json(call.args)
        given = args if isinstance(args, dict) else {}
        if all(name in given and _same(given[name], value) for name, value in tool.args.items()):
            unused.remove(call)
            return Finding("", _signature(call.name, args))
    if named:
        seen = _signature(tool.name, named[0].args)
        return Finding("function_args_mismatch", f"Expected {_signature(tool.name, tool.args)}, but saw {seen}.")
    others = shorten(", ".join(call.name for call in calls), QUOTE_LENGTH)
    seen = f"The agent called {others}." if calls else "Neither the reply nor the agent's spans show any tool call."
    return Finding("missing_function_call", f"A call of {tool.name} is missing. {seen}")
