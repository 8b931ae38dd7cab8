"""Stores requests that arrive together in one transaction, which costs little more than one of them alone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from decimal_web.processes.writers import hand_over


@dataclass(eq=False)
class Delivery[Result, Reply](ABC):
    """A request's body. Its methods run in a writer, in this order."""

    workspace_id: int
    data: bytes

    @abstractmethod
    def read(self) -> Mapping[str, Any]:
        """What it holds, by trace id."""

    @abstractmethod
    def write(self, traces: dict[str, Any]) -> Result:
        """Store what was read, of this delivery and of others of its class and workspace."""

    @abstractmethod
    def reply(self, result: Result) -> Reply: ...

    def store(self) -> Reply:
        reply: Reply = hand_over(store_together, self)
        return reply


Group = dict[Delivery[Any, Any], Mapping[str, Any]]


def store_together(deliveries: list[Delivery[Any, Any]]) -> list[Any]:
    """The reply to each, or the exception that it met."""
    outcomes: dict[Delivery[Any, Any], Any] = {}
    groups: list[Group] = []
    for delivery in deliveries:
        try:
            traces = delivery.read()
        except Exception as error:
            outcomes[delivery] = error
        else:
            if not (group := next((group for group in groups if _may_join(group, delivery, traces)), {})):
                groups.append(group)
            group[delivery] = traces
    for group in groups:
        outcomes |= _store_group(group)
    return [outcomes[delivery] for delivery in deliveries]


def _may_join(group: Group, delivery: Delivery[Any, Any], traces: Mapping[str, Any]) -> bool:
    return all(
        type(other) is type(delivery)
        and other.workspace_id == delivery.workspace_id
        and theirs.keys().isdisjoint(traces)
        for other, theirs in group.items()
    )


def _store_group(group: Group) -> dict[Delivery[Any, Any], Any]:
    first, *others = group
    try:
        result = first.write({uid: trace for traces in group.values() for uid, trace in traces.items()})
        return {delivery: delivery.reply(result) for delivery in group}
    except Exception as error:
        if not others:
            return {first: error}
    # One request's fault must not fail the others.
    return {delivery: _store_group({delivery: traces})[delivery] for delivery, traces in group.items()}
