"""One attempt at a judge call, and what should happen when it fails. Nothing here touches the database."""

import random
import re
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
from evals.evaluators.judges.providers import REFUSED, BrokeOff, Reply, complete
from evals.evaluators.judges.replies import LONGEST_REPLY, read_reply
from evals.evaluators.outcomes import Exchange, Result
from evals.verdicts.terms import State
from traces.costs import cost_of
from traces.record import LlmCall, Trace

LONGEST_BACK_OFF_SECONDS = 64
LONGEST_RETRY_AFTER_SECONDS = 3600
MOST_TOKENS = 10**9
# In the codes and messages of OpenAI and Anthropic, which answer 400 or 429 when the money has run out.
_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|credit_balance|(spend|usage)_limit|credit balance is too low|api usage limits"
)
# About this one prompt: OpenAI's 429 for more tokens than a minute allows, and OpenRouter's 403 for its content.
_PROMPT_REFUSED = re.compile(r"request too large|flagged|guardrail")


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
    if reply.fault == REFUSED:
        result = Result(State.ERROR, shorten(f"{REFUSED} {text}".strip(), 500))
    elif reply.fault:
        result = Result(State.ERROR, reply.fault)
    elif len(reply.text) > LONGEST_REPLY:  # Its beginning may hold a draft, which is not the answer.
        result = Result(State.ERROR, f"The judge's reply is longer than {LONGEST_REPLY:,} characters.")
    else:
        result = read_reply(prompt, text)
    model, sent, got = _storable(reply.model, 255), _tokens(reply.input_tokens), _tokens(reply.output_tokens)
    call = LlmCall(model=model, provider=config.provider, input_tokens=sent, output_tokens=got)
    cost = cost_of(Trace(id="", llm_calls=[call]))
    result.exchange = Exchange(model, prompt.system, prompt.text, text, prompt.cut, sent, got, cost)
    return result


def _failed(config: JudgeConfig, prompt: Prompt, error: Exception) -> Attempt:
    def because(what: str) -> Result:
        said = what.replace(config.api_key, "[the key]") if config.api_key else what
        return Result(State.ERROR, _storable(f"{config.host} {said}", 500))

    client = import_module(config.provider)  # The two clients' errors have the same names.
    if isinstance(error, client.APITimeoutError):
        return Attempt(because("did not answer in time."), Trouble.PASSING)
    if isinstance(error, client.APIConnectionError):
        return Attempt(because("could not be reached."), Trouble.PASSING)
    if isinstance(error, BrokeOff):
        return Attempt(because(f"broke off: {_message_of(error.body)}"), Trouble.PASSING)
    if not isinstance(error, client.APIStatusError):
        return Attempt(because(f"sent a reply that is not in the format of {config.provider}."))
    is_servers_model = config.model_for(prompt.model) == config.model
    return Attempt(
        because(f"answered {error.status_code}: {_message_of(error.body) or error.message}"),
        _trouble(error.status_code, str(error.body).lower(), is_servers_model),
        min(retry_after(error.response.headers), LONGEST_RETRY_AFTER_SECONDS),
    )


def _trouble(status: int, body: str, is_servers_model: bool) -> Trouble | None:
    if status in (403, 429) and _PROMPT_REFUSED.search(body):
        return None
    wrong_key = status == 401 or (status == 400 and "api key" in body)  # Gemini and xAI answer 400.
    # An evaluator that names a model of its own must not pause the others.
    no_such_model = status in (403, 404) and is_servers_model
    if wrong_key or no_such_model or status == 402 or _OUT_OF_CREDIT.search(body):
        return Trouble.SETTINGS
    if status == 429:
        return Trouble.RATE_LIMIT
    return Trouble.PASSING if status in (408, 409) or status >= 500 else None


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


def _tokens(count: object) -> int | None:
    """The clients pass on whatever a server wrote there."""
    return count if type(count) is int and 0 <= count < MOST_TOKENS else None


def _storable(text: str, length: int) -> str:
    return without_nul(shorten(text, length)).encode(errors="replace").decode()
