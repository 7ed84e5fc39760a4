"""What every working part of a hub shares."""

from dataclasses import dataclass

from hub.authority.modes import ModeSwitch
from hub.clock.timeline import Timeline
from hub.plugins.registry import Registry
from hub.sensing.feed import WorldFeed
from hub.sensing.watches import Watches
from hub.store.history import History
from hub.store.journal import Journal
from hub.store.store import Store
from hub.world.world import World

SETTLE_FOR = 10.0


@dataclass(frozen=True)
class Runtime:
    store: Store
    journal: Journal
    history: History
    clock: Timeline
    world: World
    registry: Registry
    feed: WorldFeed
    watches: Watches
    modes: ModeSwitch
    generation: int
    """How often the hub has started. It keeps the ids of commands unique."""
    settled_at: float
    """Until then the hub has only just started, and a missing reading may simply be on its way."""
