"""The kinds of failure and the endings of a simulation, in plain words. Any other kind is kept under its own name."""

from typing import NamedTuple


class Meaning(NamedTuple):
    title: str
    explanation: str


AGENT_FAILURES = {
    "timeout": Meaning("timed out", "What was expected did not come in the time allowed."),
    "judge_no": Meaning("the judge said no", "The judge found that the reply or tool call misses the criterion."),
    "judge_continue": Meaning("the judge was still waiting", "Time ran out before a reply that the judge accepted."),
    "no_content": Meaning("empty reply", "The reply held no text to check."),
    "text_mismatch": Meaning("missing text", "The reply lacks text that it must hold."),
    "text_present": Meaning("forbidden text", "The reply holds text that it must not."),
    "text_unmatched": Meaning("pattern not matched", "The reply does not match a pattern that it must."),
    "answer_mismatch": Meaning("wrong answer", "The reply is not the expected answer."),
    "missing_function_call": Meaning("missing tool call", "The agent never called the expected tool."),
    "function_args_mismatch": Meaning("wrong tool arguments", "The agent called the tool with other arguments."),
    "unexpected_event": Meaning("forbidden event", "Something happened that the case rules out."),
    "send_after_timeout": Meaning("the cue never came", "The event that the turn was to follow did not happen."),
    "bot_ended": Meaning("the agent hung up", "The agent ended the call before the turn was complete."),
    "agent_error": Meaning("the agent crashed", "The agent answered with an error status, or its command failed."),
    "goal_missed": Meaning("goal not met", "The judge found that the conversation did not reach its goal."),
    "out_of_range": Meaning("out of range", "A measurement lies outside the bounds set for it."),
    "function_calls": Meaning("wrong tool calls", "The agent's tool calls differ from the expected list."),
}
SETUP_FAILURES = {
    "connect_failed": Meaning("no connection", "The agent could not be reached or started."),
    "closed_before_ready": Meaning("closed before ready", "The agent accepted the connection, then dropped it."),
    "handshake_timeout": Meaning("never ready", "The agent accepted the connection, but never said it was ready."),
    "audio_unsupported": Meaning("audio is off", "The case uses audio, which the agent's transport has turned off."),
    "no_judge": Meaning("no judge", "The case has a criterion, but no judge is set up."),
    "judge_no_verdict": Meaning("the judge gave no verdict", "The judge failed to answer. That is the judge's fault."),
    "error": Meaning("harness error", "The test harness broke, or could not take a measurement."),
    "not_recorded": Meaning("error", "The case did not run to its end. Its own message says why."),
}
ENDINGS = {
    "end_call": Meaning("the caller hung up", "The simulated caller chose to end the call."),
    "bot": Meaning("the agent hung up", "The agent closed the connection."),
    "max_turns": Meaning("turn limit", "The caller used all the turns allowed."),
    "max_duration": Meaning("time limit", "The call lasted as long as is allowed."),
    "silence": Meaning("silence", "Neither side said anything for too long."),
    "error": Meaning("error", "The call broke off before it could end."),
}


def is_setup_failure(kind: str) -> bool:
    return kind in SETUP_FAILURES


def failure_meaning(kind: str) -> Meaning:
    unknown = Meaning(kind.replace("_", " "), "A kind that this server does not know. Each case gives its reason.")
    return AGENT_FAILURES.get(kind) or SETUP_FAILURES.get(kind) or unknown


def ending_meaning(ending: str) -> Meaning:
    return ENDINGS.get(ending) or Meaning(ending.replace("_", " "), "An ending that this server does not know.")


def trouble_title(kind: str, turn: int | None) -> str:
    """Such as "turn 2: missing tool call". `turn` counts from 1."""
    return (f"turn {turn}: " if turn else "") + failure_meaning(kind).title
