from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from decimal_web.clock import to_us
from traces.costs import cost_of
from traces.record import LlmCall, Trace

WHEN = datetime(2026, 6, 1, 18, tzinfo=UTC)


def cost(*calls):
    return cost_of(Trace("0" * 32, start_us=to_us(WHEN), llm_calls=list(calls)))


def call(model="gpt-4o", provider="", **fields):
    return LlmCall(model=model, provider=provider, **{"input_tokens": 1000, "output_tokens": 100} | fields)


@pytest.mark.parametrize("input_tokens", [1000, 300_000])
def test_the_sum_is_the_librarys_own(input_tokens):
    usage = Usage(input_tokens=input_tokens, cache_read_tokens=400, output_tokens=100, output_reasoning_tokens=30)
    compared = 0
    for provider in providers:
        for model in (
            provider.models if provider.id in ("openai", "anthropic", "google", "deepseek", "perplexity") else ()
        ):
            ours = cost(call(model.id, provider.id, input_tokens=input_tokens, cached_tokens=400, reasoning_tokens=30))
            if ours is not None and model.is_match(model.id):
                theirs = calc_price(usage, model.id, provider_id=provider.id, genai_request_timestamp=WHEN)
                assert ours == pytest.approx(float(theirs.total_price)), model.id
                compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    ("model", "provider"),
    [("gpt-4o-2024-08-06", ""), ("openai/gpt-4o", ""), ("gpt-4o", "strands-agents"), ("GPT-4o", "az.ai.openai")],
)
def test_a_model_is_found_under_the_names_that_tracers_give(model, provider):
    assert cost(call(model, provider)) == pytest.approx(0.0035)


def test_an_unknown_cost_is_not_zero_nor_a_part_of_the_sum():
    assert cost() is None
    assert cost(call("our-own-model")) is None
    assert cost(call(), call("our-own-model")) is None
    assert cost(call(output_tokens=None)) is None


def test_a_reported_cost_is_used_and_a_refused_request_is_free():
    refused = call(input_tokens=None, output_tokens=None, failed=True)
    assert cost(call("our-own-model", cost_usd=0.5), refused, call()) == pytest.approx(0.5035)
