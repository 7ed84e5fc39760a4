"""What the hub keeps in memory about flows."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from engine_sdk.flows import Step
from hub.control.connections.flows.declared import Flow
from hub.control.hub import Hub, Json
from hub.control.results.flows import FlowOffer, FlowStatus
from hub.control.rights import Account


@dataclass
class FlowRun:
    id: str
    flow: Flow
    account: Account
    given: Mapping[str, str]
    """The values for its first step."""
    hub_address: str
    step: Step = field(default_factory=Step)
    """The one that is shown."""
    status: FlowStatus = "form"
    turn: int = 0
    """Rises whenever a form is left behind, so that an answer to an old one is known."""
    state: Json = field(default_factory=dict)
    notice: str = ""
    error: str = ""
    last_answer: str = ""
    """A hash of the answer that ended the last turn."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    watcher: asyncio.Task[None] | None = None
    """Follows its progress, and forgets it in the end."""


@dataclass
class FlowState:
    runs: dict[str, FlowRun] = field(default_factory=dict)
    """By id, the oldest first."""
    saving: asyncio.Lock = field(default_factory=asyncio.Lock)
    offers: dict[str, list[FlowOffer]] = field(default_factory=dict)
    """By plugin, what it last offered."""
    asking_for_offers: dict[str, asyncio.Task[None]] = field(default_factory=dict)


_states: WeakKeyDictionary[Hub, FlowState] = WeakKeyDictionary()


def state_of(hub: Hub) -> FlowState:
    return _states.setdefault(hub, FlowState())
