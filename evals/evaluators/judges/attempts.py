"""One attempt at a judge call, and what should happen when it fails. Nothing here touches the database."""

import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from importlib import import_module
from typing import NamedTuple

from decimal_web.text import shorten, without_nul
from evals.evaluators.judges.config import JudgeConfig
from evals.evaluators.judges.prompts import Prompt
from evals.evaluators.judges.providers import Reply, complete
from evals.evaluators.judges.replies import LONGEST_REPLY, read_reply
from evals.evaluators.outcomes import Exchange, Result
from evals.verdicts.terms import State
from traces.costs import cost_of
from traces.record import LlmCall, Trace

LONGEST_BACK_OFF_SECONDS = 64
LONGEST_RETRY_AFTER_SECONDS = 3600
MOST_TOKENS = 10**9


class Trouble(Enum):
    RATE_LIMIT = auto()  # Every call waits, and this one is tried for as long as it takes.
    PASSING = auto()  # This call is tried again, a few times.
    SETTINGS = auto()  # A wrong key, say. Judging pauses, and the work stays owed.


class Attempt(NamedTuple):
    result: Result
    trouble: Trouble | None = None
    retry_after: float = 0

    def is_worth_repeating(self, made: int, most: int) -> bool:
        return self.trouble is Trouble.RATE_LIMIT or (self.trouble is Trouble.PASSING and made < most)

    def seconds_to_wait(self, attempts_before: int) -> float:
        back_off: int = min(2 ** min(attempts_before, 10), LONGEST_BACK_OFF_SECONDS)
        return max(self.retry_after, back_off * random.uniform(0.75, 1))


def attempt(config: JudgeConfig, prompt: Prompt) -> Attempt:
    """Never raises."""
    try:
        return Attempt(_answered(config, prompt, complete(config, prompt)))
    except Exception as error:
        return _failed(config, prompt, error)


def _answered(config: JudgeConfig, prompt: Prompt, reply: Reply) -> Result:
    text = _storable(reply.text, LONGEST_REPLY)
    if reply.refused:
        result = Result(State.ERROR, shorten(f"The judge refused to answer. {text}".strip(), 500))
    elif reply.truncated:
        result = Result(State.ERROR, "The judge's reply was cut off at its token limit.")
    else:
        result = read_reply(prompt, text)
    sent, got = (n if type(n) is int and 0 <= n < MOST_TOKENS else None for n in reply[2:4])
    model = _storable(reply.model, 255)
    call = LlmCall(model=model, provider=config.provider, input_tokens=sent, output_tokens=got)
    cost = cost_of(Trace(id="", llm_calls=[call]))
    result.exchange = Exchange(model, prompt.system, prompt.text, text, prompt.cut, sent, got, cost)
    return result


def _failed(config: JudgeConfig, prompt: Prompt, error: Exception) -> Attempt:
    client = import_module(config.provider)  # The two clients' errors have the same names.
    if isinstance(error, client.APITimeoutError):
        return Attempt(Result(State.ERROR, f"{config.host} did not answer in time."), Trouble.PASSING)
    if isinstance(error, client.APIConnectionError):
        return Attempt(Result(State.ERROR, f"{config.host} could not be reached."), Trouble.PASSING)
    if not isinstance(error, client.APIStatusError):
        reason = f"The reply of {config.host} could not be read as one from {config.provider} ({type(error).__name__})."
        return Attempt(Result(State.ERROR, reason))

    status = error.status_code
    message = _message_of(error.body) or error.message
    message = message.replace(config.api_key, "[the key]") if config.api_key else message
    result = Result(State.ERROR, _storable(f"{config.host} answered {status}: {message}", 500))
    out_of_credit = status == 402 or "insufficient_quota" in str(error.body) or "credit balance" in message
    # An evaluator that names a model of its own must not pause the others.
    no_such_model = status in (403, 404) and config.model_for(prompt.model) == config.model
    wrong_key = status == 401 or (status == 400 and "api key" in message.lower())  # As Gemini and xAI answer.
    if wrong_key or out_of_credit or no_such_model:
        return Attempt(result, Trouble.SETTINGS)
    if status in (408, 409, 429) or status >= 500:
        trouble = Trouble.RATE_LIMIT if status == 429 else Trouble.PASSING
        return Attempt(result, trouble, min(retry_after(error.response.headers), LONGEST_RETRY_AFTER_SECONDS))
    return Attempt(result)


def retry_after(headers: Mapping[str, str]) -> float:
    """In seconds, and 0 when the provider did not say."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0


def _message_of(body: object) -> str:
    while isinstance(body, dict):
        body = body.get("message") or body.get("error")
    return body if isinstance(body, str) else ""


def _storable(text: str, length: int) -> str:
    return without_nul(shorten(text, length)).encode(errors="replace").decode()
