"""A trace's model calls, each once however many spans describe it."""

from collections import deque

from traces.formats.otlp.reading import AGENT, LLM, merge_calls
from traces.formats.otlp.tree import Node
from traces.record import LlmCall

ModelCall = tuple[Node, LlmCall]
_MOST_AT_ONCE = 64  # How far back a double is looked for, which keeps the work linear.


def read_model_calls(nodes: list[Node]) -> list[ModelCall]:
    calls = {node: _call(node) for node in nodes if node.kind == LLM}
    if not calls:
        # An agent's totals repeat its calls'. They count only where the calls have no spans, as with a hosted agent.
        outermost = [node for node in nodes if node.kind == AGENT and not node.owner]
        return [(node, _call(node)) for node in outermost if node.reading.call and node.reading.call.input_tokens]
    _drop_wrappers(calls)
    if len({node.span.scope for node in calls}) > 1 or any(call.id for call in calls.values()):
        _drop_doubles(calls)
    return list(calls.items())


def _call(node: Node) -> LlmCall:
    call, span = node.reading.call or LlmCall(), node.span
    call.span_id, call.start_us, call.end_us, call.failed = span.id, span.start_us, span.end_us, span.failed
    if call.cached_tokens and call.cached_tokens > (
        call.input_tokens or 0
    ):  # Anthropic's counts, passed on as they are.
        call.input_tokens = (call.input_tokens or 0) + call.cached_tokens
    # Some tracers record the system prompt once, on the agent's span.
    told = node.owner.reading.call if node.owner and node.owner.kind == AGENT else None
    if told and told.messages and call.messages and told.messages[0].role == "system" != call.messages[0].role:
        call.messages = [told.messages[0], *call.messages]
    return call


def _drop_wrappers(calls: dict[Node, LlmCall]) -> None:
    """A framework's model span may wrap the client library's, or several of them when it tries again."""
    wrapped: dict[Node, list[Node]] = {}
    for node in calls:
        if node.owner and node.owner.kind == LLM:
            wrapped.setdefault(node.owner, []).append(node)
    for wrapper, inner in wrapped.items():
        if sum(not node.span.failed for node in inner) <= 1:
            merge_calls(calls[inner[-1]], calls[wrapper])
    for wrapper in wrapped:
        del calls[wrapper]


def _drop_doubles(calls: dict[Node, LlmCall]) -> None:
    """Two instrumentations may each record a call, in different branches."""
    recent: deque[tuple[Node, set[str]]] = deque(maxlen=_MOST_AT_ONCE)
    for node, call in list(calls.items()):
        for earlier, scopes in recent:
            if earlier.overlaps(node) and _are_one(calls[earlier], call, same_tracer=node.span.scope in scopes):
                merge_calls(calls[earlier], calls.pop(node))
                scopes.add(node.span.scope)
                break
        else:
            recent.append((node, {node.span.scope}))


def _are_one(one: LlmCall, other: LlmCall, *, same_tracer: bool) -> bool:
    both_counted = bool(one.input_tokens and other.input_tokens)
    if both_counted and one.output_tokens != other.output_tokens:
        return False
    if same_tracer:
        return bool(one.id) and one.id == other.id and one.reply == other.reply
    if both_counted or (one.id and one.id == other.id):
        return one.input_tokens == other.input_tokens or one.id == other.id != ""
    if one.messages and other.messages:
        return one.messages[-1].content == other.messages[-1].content
    return one.model.startswith(other.model) or other.model.startswith(one.model)
