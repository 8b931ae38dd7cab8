"""Reads one result of Pipecat's eval harness: a line of `results.jsonl` or `judged.jsonl`, or `asdict` of a result."""

import ast
import re
from typing import Any

from decimal_web.errors import Invalid
from decimal_web.text import as_text, convert
from evals.runs import pipecat_wire as wire
from evals.runs.kinds import is_setup_failure
from evals.runs.results import (
    CaseFailure,
    CaseOutcome,
    CaseResult,
    ExpectationResult,
    Simulation,
    SimulationMetric,
    TurnResult,
    TurnVerdict,
    UsedTool,
    Utterance,
    outcome_of_failures,
)

NAME_KEYS = ("scenario", "scenario_name", "simulation_name")
# The user's words, and the bot's, are in a scripted result only as Python literals in these lines of its debug log.
SAID = re.compile(r"\[ *t(\d+)\] +(--- turn \d+:|event: (?:llm_)?response) +(['\"].*)$")


def is_pipecat_result(row: Any) -> bool:
    return isinstance(row, dict) and bool(_scenario(row)) and ("passed" in row or "succeeded" in row)


def read_result(row: Any) -> CaseResult:
    if not is_pipecat_result(row):
        raise Invalid("This is not a Pipecat result, which has a scenario's name and `passed` or `succeeded`.")
    simulated = "succeeded" in row or "simulation_name" in row or row.get("kind") == "simulation"
    line: wire.Scripted | wire.Simulated = convert(row, wire.Simulated if simulated else wire.Scripted, strict=False)
    result = CaseResult(
        name=_scenario(row),
        outcome=CaseOutcome.SKIPPED,
        entry=line.name or line.bot or "",
        attempt=line.attempt or 1,
        skipped=as_text(line.skipped or None),
        duration_ms=None if line.duration_ms is None else round(line.duration_ms),
        events=line.events_seen or [],
        debug_log=line.debug_log or [],
        metrics_reported=line.bot_metrics or [],
        artifacts=line.artifacts or {},
    )
    if line.error is not None:  # An exception without a message leaves it empty.
        result.error, result.error_kind = as_text(line.error) or "No message.", line.failure_kind or "not_recorded"
    outcome = _read_simulation(line, result) if isinstance(line, wire.Simulated) else _read_script(line, result)
    result.outcome = CaseOutcome.ERRORED if result.error else CaseOutcome.SKIPPED if result.skipped else outcome
    return result


def _scenario(row: dict[str, Any]) -> str:
    return next((row[key] for key in NAME_KEYS if row.get(key) and isinstance(row[key], str)), "")


def _read_script(line: wire.Scripted, result: CaseResult) -> CaseOutcome:
    result.failures = [
        CaseFailure(f.kind or "unknown", f.reason or "", f.turn_index, f.expectation_index, f.event_name or "")
        for f in line.failures or []
    ]
    result.turns = [_turn(turn, index) for index, turn in enumerate(line.turns or [])]
    unchecked = {(f.turn_index, f.expectation_index) for f in result.failures if is_setup_failure(f.kind)}
    for turn in result.turns:
        for expectation in turn.expectations:
            if (turn.turn_index, expectation.expectation_index) in unchecked:
                expectation.passed = None
    _add_words(result)
    flawless = not result.failures and all(turn.status != "failed" for turn in result.turns)
    return CaseOutcome.PASSED if line.passed and flawless else outcome_of_failures(result.failures)


def _turn(turn: wire.Turn, position: int) -> TurnResult:
    expectations = [
        ExpectationResult(e.event_name or "", e.passed, as_text(e.matched), expectation_index=e.expectation_index)
        for e in turn.expectations or []
    ]
    return TurnResult(
        turn_index=position if turn.turn_index is None else turn.turn_index,
        status="passed" if turn.status == "passed" else "failed" if turn.status == "failed" else "not_run",
        output=next((e.matched.strip() for e in expectations if e.matched and e.event_name.endswith("response")), ""),
        expectations=expectations,
        duration_ms=round(turn.duration_ms or 0),
    )


def _add_words(result: CaseResult) -> None:
    turns = {str(turn.turn_index): turn for turn in result.turns}
    for match in filter(None, map(SAID.search, result.debug_log)):
        try:
            words = ast.literal_eval(match[3])
        except ValueError, SyntaxError, MemoryError, RecursionError:
            continue
        if isinstance(words, str) and (turn := turns.get(match[1])):
            words = words.encode(errors="replace").decode()  # An escape can spell half an emoji.
            if match[2].startswith("---"):
                turn.input = words
            else:
                turn.output = words or turn.output


def _read_simulation(line: wire.Simulated, result: CaseResult) -> CaseOutcome:
    messages = line.messages or []
    if isinstance(line.conversation, str):
        result.entry = result.entry or line.conversation
    elif line.conversation:
        messages = line.conversation
    metrics = [_metric(metric) for metric in line.metrics or []]
    result.simulation = Simulation(
        goal=line.success or "",
        goal_met=None if result.error or result.skipped else line.succeeded,
        reason=line.reason or "",
        confidence=line.confidence,
        ended_by=line.ended_by or "",
        caller_opinion=as_text((line.end_call or {}).get("reason")),
        metrics=metrics,
        conversation=[_utterance(message) for message in messages],
    )
    return CaseOutcome.PASSED if line.succeeded and all(metric.passed for metric in metrics) else CaseOutcome.FAILED


def _metric(metric: wire.Metric) -> SimulationMetric:
    return SimulationMetric(
        name=metric.name,
        passed=metric.passed,
        criterion=metric.criterion or "",
        score=metric.score,
        min_score=metric.min_score,
        value=metric.value,
        reason=metric.reason or "",
        failure_kind="" if metric.passed else metric.failure_kind or "unknown",
        verdicts=[
            TurnVerdict(v.turn, v.verdict or ("yes" if v.passed else "no"), v.passed, v.reason or "", v.text or "")
            for v in metric.verdicts or []
        ],
    )


def _utterance(message: wire.Message) -> Utterance:
    if message.role == "tool_call":
        return Utterance(message.role, tool=UsedTool(message.name or "", message.arguments))
    return Utterance(message.role, as_text(message.content))
