"""What the hub keeps in memory about flows."""

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from hub.control.hub import Hub

if TYPE_CHECKING:
    from hub.control.flows.runner import Run


@dataclass
class FlowState:
    runs: dict[str, "Run"] = field(default_factory=dict)
    """By id, the oldest first."""
    saving: asyncio.Lock = field(default_factory=asyncio.Lock)
    offers: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """By plugin, what it last offered."""
    asking_for_offers: dict[str, asyncio.Task[None]] = field(default_factory=dict)
    on_appliance: bool = False


_states: WeakKeyDictionary[Hub, FlowState] = WeakKeyDictionary()


def state_of(hub: Hub) -> FlowState:
    return _states.setdefault(hub, FlowState())
