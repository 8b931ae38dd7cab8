"""Calls a provider through its own client. The clients are heavy, so only a worker that judges imports them."""

import threading
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from django.conf import settings

from evals.evaluators.judges.config import JudgeConfig
from evals.evaluators.judges.prompts import Prompt
from evals.evaluators.judges.replies import ANSWER_SCHEMA
from traces.formats.chat_parts import content_text

if TYPE_CHECKING:
    import anthropic
    import openai

MOST_OUTPUT_TOKENS = 4096  # Room for a reasoning model to think first.
NO_KEY = "none"  # A local server wants none, but without one the clients would look in the environment.
# Parameters that some models or servers refuse, each with the words by which a refusal names it.
OPTIONAL: dict[str, dict[str, tuple[str, ...]]] = {
    "openai": {
        "temperature": ("temperature",),
        # vLLM refuses a limit that does not fit in the context beside the prompt.
        "max_completion_tokens": ("max_completion_tokens", "max_tokens", "maximum context length"),
        "response_format": ("response_format", "json_schema"),
    },
    "anthropic": {"output_config": ("output_config", "output format", "structured output")},
}
REFUSED = "The judge refused to answer."
CUT_OFF = "The judge's reply was cut off at its token limit."
# The reasons for stopping, of both providers, after which a reply's text is not to be read.
_FAULTS: dict[str | None, str] = {
    "content_filter": REFUSED,
    "refusal": REFUSED,
    "length": CUT_OFF,
    "max_tokens": CUT_OFF,
    "model_context_window_exceeded": CUT_OFF,
    "schema_enforcement_failed": "The judge's reply did not have the form that was asked for.",
}
_making_client = threading.Lock()


class Reply(NamedTuple):
    text: str
    model: str
    input_tokens: int | None
    output_tokens: int | None
    fault: str | None


class BrokeOff(Exception):
    """OpenRouter answers 200 once the model has begun, and puts a later error in the body."""

    def __init__(self, body: object) -> None:
        self.body = body


@cache
def _refused_by(config: JudgeConfig, model: str) -> set[str]:
    return set()


def complete(config: JudgeConfig, prompt: Prompt) -> Reply:
    """A parameter that the model refuses is left out at once, and from then on if that helped."""
    model = config.model_for(prompt.model)
    send = _ask_openai if config.provider == "openai" else _ask_anthropic
    left_out = set(_refused_by(config, model))
    while True:
        try:
            reply = send(config, model, prompt, left_out)
        except Exception as error:
            if not (refused := _refused_in(error, config.provider) - left_out):
                raise
            left_out |= refused
        else:
            _refused_by(config, model).update(left_out)
            return reply


def _refused_in(error: Exception, provider: str) -> set[str]:
    if getattr(error, "status_code", None) not in (400, 422, 500):  # llama-cpp-python refuses with 500.
        return set()
    message = str(error).lower()
    return {name for name, words in OPTIONAL[provider].items() if any(word in message for word in words)}


def _ask_openai(config: JudgeConfig, model: str, prompt: Prompt, left_out: set[str]) -> Reply:
    schema = {"name": "judgement", "strict": True, "schema": ANSWER_SCHEMA}
    options: dict[str, Any] = {
        "temperature": 0,
        "max_completion_tokens": MOST_OUTPUT_TOKENS,
        "response_format": {"type": "json_schema", "json_schema": schema},
    }
    with _making_client:
        completions = _openai_client(config, settings.JUDGE_TIMEOUT_SECONDS).chat.completions
    reply = completions.create(
        model=model,
        messages=[{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.text}],
        **{name: value for name, value in options.items() if name not in left_out},
    )
    if error := getattr(reply, "error", None):
        raise BrokeOff(error)
    choice, usage = reply.choices[0], reply.usage
    return Reply(
        text=choice.message.refusal or content_text(choice.message.content),  # Mistral's may be a list of parts.
        model=reply.model or model,
        input_tokens=usage.prompt_tokens if usage else None,
        output_tokens=usage.completion_tokens if usage else None,
        fault=REFUSED if choice.message.refusal else _FAULTS.get(choice.finish_reason),
    )


def _ask_anthropic(config: JudgeConfig, model: str, prompt: Prompt, left_out: set[str]) -> Reply:
    options: dict[str, Any] = {"output_config": {"format": {"type": "json_schema", "schema": ANSWER_SCHEMA}}}
    with _making_client:
        messages = _anthropic_client(config, settings.JUDGE_TIMEOUT_SECONDS).messages
    reply = messages.create(
        model=model,
        max_tokens=MOST_OUTPUT_TOKENS,
        system=prompt.system,
        messages=[{"role": "user", "content": prompt.text}],
        **{name: value for name, value in options.items() if name not in left_out},
    )
    return Reply(
        text="".join(block.text for block in reply.content if block.type == "text"),
        model=reply.model or model,
        input_tokens=reply.usage.input_tokens if reply.usage else None,
        output_tokens=reply.usage.output_tokens if reply.usage else None,
        fault=_FAULTS.get(reply.stop_reason),
    )


# The clients do not retry: the queue does, so that a wait holds no slot and survives a restart.


@cache
def _openai_client(config: JudgeConfig, timeout: float) -> openai.OpenAI:
    import openai

    return openai.OpenAI(api_key=config.api_key or NO_KEY, base_url=config.base_url, timeout=timeout, max_retries=0)


@cache
def _anthropic_client(config: JudgeConfig, timeout: float) -> anthropic.Anthropic:
    import anthropic

    key = config.api_key or NO_KEY
    return anthropic.Anthropic(api_key=key, base_url=config.base_url, timeout=timeout, max_retries=0)
