"""The hub's chores: watching the clock, writing history, and keeping the store within its size."""

import asyncio
import itertools

from hub.commands.service import CommandService
from hub.heart.heart import Heart
from hub.memory import release_unused
from hub.runtime import Runtime
from hub.store.history import FLUSH_EVERY
from hub.store.store import HUB_RECORDS
from hub.world.layout import device_id


class Upkeep:
    """Does the hub's periodic chores: it checks the clock, writes history and trims the store."""

    def __init__(self, runtime: Runtime, heart: Heart, commands: CommandService) -> None:
        self._runtime = runtime
        self._heart = heart
        self._commands = commands
        self._spoke_at = dict(runtime.world.spoke_at)
        runtime.store.before_sync = self._anchor

    async def run(self) -> None:
        runtime = self._runtime
        every = runtime.clock.machine.check_every
        for check in itertools.count(1):
            self.check_clock()
            await asyncio.sleep(every)
            if check == 1:
                release_unused()  # what the start used
            if check % (FLUSH_EVERY // every) == 0:
                await runtime.history.thin()
                await runtime.history.flush_most()
                self.flush()
                await runtime.journal.prune()
                release_unused()

    def check_clock(self) -> None:
        runtime = self._runtime
        jumped = runtime.clock.check()
        gap = runtime.clock.settle()
        if gap:
            self._heart.age(gap)
            self._commands.age(gap)
            runtime.world.spoke_at |= {id: gap.age(at) for id, at in runtime.world.spoke_at.items()}
        if jumped or gap:
            self._heart.wake()
            runtime.watches.wake()
            runtime.store.commit(sync=True)

    def flush(self, *, whole: bool = False) -> None:
        """Hand the store what has gathered in memory."""
        runtime = self._runtime
        world = self._runtime.world
        runtime.history.flush(whole=whole)
        runtime.feed.streams.flush()
        entities = (entity for goal in self._heart.goals.values() for entity in goal.scope.entities.values())
        spoke_at = {id: world.spoke_at[id] for id in map(device_id, entities) if id in world.spoke_at}
        if not spoke_at.items() <= self._spoke_at.items():
            self._spoke_at |= spoke_at
            runtime.store.put(HUB_RECORDS, "spoke_at", self._spoke_at)

    def _anchor(self) -> None:
        self._runtime.store.put(HUB_RECORDS, "anchor", self._runtime.clock.anchor())
        self._runtime.history.note_progress()
