"""What a trace's model calls cost, at the prices that come with genai-prices. Nothing is fetched.

The library finds a model's prices. Its `calc_price` checks them all over again for each call, which takes longer than
storing a trace does, so the sum is done here.
"""

from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from decimal_web.clock import now_us, to_datetime
from decimal_web.limits import NAME_LENGTH
from traces.record import LlmCall, Trace

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_as_float = cache(float)  # A Decimal becomes one by way of text.


def cost_of(trace: Trace) -> float | None:
    """In US dollars. None when the cost of any call is unknown: a part of the sum would pass for the whole."""
    total = None
    for call in trace.llm_calls:
        cost = call.cost_usd if call.cost_usd is not None else _listed_cost(call, call.start_us or trace.start_us)
        if cost is not None:
            total = cost + (total or 0)
        elif not call.failed or call.input_tokens:  # A request that was refused is not billed.
            return None
    return total


def _listed_cost(call: LlmCall, time_us: int | None) -> float | None:
    if call.input_tokens is None or call.output_tokens is None:
        return None
    if not (model := _find_model(call.model[:NAME_LENGTH], call.provider[:NAME_LENGTH])):
        return None
    varies = isinstance(model.prices, list)  # With the date or the hour.
    prices = vars(model.get_prices(to_datetime(time_us or now_us())) if varies else model.prices)
    if prices and "input_mtok" not in prices and "output_mtok" not in prices:  # It is not billed by the token.
        return None
    cached = min(call.cached_tokens or 0, call.input_tokens) if "cache_read_mtok" in prices else 0
    reasoning = min(call.reasoning_tokens or 0, call.output_tokens) if "output_reasoning_mtok" in prices else 0
    millionths = 0.0
    for key, units in (
        ("input_mtok", call.input_tokens - cached),
        ("cache_read_mtok", cached),
        ("output_mtok", call.output_tokens - reasoning),
        ("output_reasoning_mtok", reasoning),
        ("requests_kcount", 1000),
    ):
        if units > 0 and key in prices:
            millionths += _rate(prices[key], call.input_tokens) * min(units, 10**15)
    return millionths / 1e6


def _rate(price: Any, input_tokens: int) -> float:
    """Some prices rise with the length of the input."""
    if isinstance(price, Decimal):
        return _as_float(price)
    return float(next((tier.price for tier in reversed(price.tiers) if input_tokens > tier.start), price.base))


@lru_cache(maxsize=2048)
def _find_model(name: str, provider: str) -> ModelInfo | None:
    """At the provider's price. A tracer often names the client library and not the provider: then at the maker's."""
    if not name:
        return None
    from genai_prices.data_snapshot import get_snapshot

    prefix, _, bare = name.partition("/")  # As in "anthropic/claude-haiku-4-5".
    for model_ref, provider_id in ((name, provider), (bare, prefix), (name, ""), (name.rpartition("/")[2], "")):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(model_ref, None, provider_id or None, None)[1]
    return None
