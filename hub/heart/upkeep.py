"""The Heart's chores: watching the clock, writing history, and keeping the store within its size."""

import asyncio
import itertools

from hub.clock.timeline import Gap
from hub.heart.heart import HUB, Heart
from hub.memory import release_unused
from hub.store.history import FLUSH_EVERY
from hub.world.layout import device_id


class Upkeep:
    def __init__(self, heart: Heart) -> None:
        self._heart, self._parts = heart, heart.parts
        self._spoke_at = dict(heart.parts.world.spoke_at)
        heart.parts.store.before_sync = self._anchor

    async def run(self) -> None:
        every = self._parts.clock.machine.check_every
        for check in itertools.count(1):
            self.check_clock()
            await asyncio.sleep(every)
            if check % (FLUSH_EVERY // every) == 0:
                self.flush()
                if self._parts.clock.trusted():
                    self._parts.history.thin(self._parts.clock.wall())
                await self._parts.journal.prune()
                release_unused()

    def check_clock(self) -> None:
        clock, heart = self._parts.clock, self._heart
        jumped, gap = clock.check(), clock.settle()
        if gap:
            self._age(gap)
        if jumped or gap:
            heart.wakes.wake(heart.goals)
            heart.watches.wake()
            self._parts.store.commit(sync=True)

    def flush(self) -> None:
        """Hand the store what has gathered in memory."""
        world = self._parts.world
        self._parts.history.flush()
        self._parts.streams.flush()
        entities = (entity for kept in self._heart.goals.values() for entity in kept.scope.entities.values())
        spoke_at = {id: world.spoke_at[id] for id in map(device_id, entities) if id in world.spoke_at}
        if not spoke_at.items() <= self._spoke_at.items():
            self._spoke_at |= spoke_at
            self._parts.store.put(HUB, "spoke_at", self._spoke_at)

    def _anchor(self) -> None:
        self._parts.store.put(HUB, "anchor", self._parts.clock.anchor())

    def _age(self, gap: Gap) -> None:
        heart, tracker, spoke_at = self._heart, self._parts.tracker, self._parts.world.spoke_at
        for kept in heart.goals.values():
            heart.amend(kept, kept.record.aged(gap))
        for entity_id, track in tracker.tracks.items():
            track.age(gap)
            tracker.save(entity_id)
        spoke_at |= {id: gap.age(at) for id, at in spoke_at.items()}
