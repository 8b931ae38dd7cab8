"""What a trace's model calls cost."""

from traces.record import Trace


def cost_of(trace: Trace) -> float | None:
    """In US dollars, or None when it is unknown."""
    costs = [call.cost_usd for call in trace.llm_calls if call.cost_usd is not None]
    return sum(costs) if costs and len(costs) == len(trace.llm_calls) else None
