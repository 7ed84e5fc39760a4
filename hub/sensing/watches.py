"""Lets something other than a goal look at a few readings, whenever they change or it asks to."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from engine_sdk import Clock, ObservationV1, ReadingKey, WorldSnapshotV2
from hub.clock.work_queue import WorkQueue
from hub.index import Index
from hub.world.scope import Scope, next_expiry, scope_of, snapshot_of
from hub.world.world import Delta, World


@dataclass(slots=True)
class _Watch:
    reads: Callable[[], Iterable[ReadingKey]]
    look: Callable[[WorldSnapshotV2], float]
    scope: Scope | None = None
    events: deque[ObservationV1] = field(default_factory=deque)


class Watches:
    """Calls each watcher with a snapshot when one of its readings changes, or at the instant that it asked for."""

    def __init__(self, world: World, clock: Clock) -> None:
        self._world = world
        self._clock = clock
        self._watches: dict[str, _Watch] = {}
        self._readers: Index[ReadingKey] = Index()
        self._looks = itertools.count(1)
        self._queue = WorkQueue(clock, self._look)

    def add(self, id: str, reads: Callable[[], Iterable[ReadingKey]], look: Callable[[WorldSnapshotV2], float]) -> None:
        """`reads` is asked again when devices come and go. `look` returns the instant of its next look."""
        self.remove(id)
        self._watches[id] = _Watch(reads, look)
        self._queue.wake([id])

    def remove(self, id: str) -> None:
        if id in self._watches:
            self._unscope(id)
            del self._watches[id]
            self._queue.forget(id)

    def wake(self, ids: Iterable[str] | None = None) -> None:
        if self._watches:
            self._queue.wake(self._watches if ids is None else (id for id in ids if id in self._watches))

    def follows(self, key: ReadingKey) -> bool:
        return bool(self._readers[key])

    def notice(self, delta: Delta, now: float) -> None:
        if not self._watches:
            return
        if delta.rearranged:
            for id in self._watches:
                self._unscope(id)
            self.wake()
        for observation in delta.changed:
            self._queue.wake(self._readers[observation.entity_id, observation.property])
        for event in delta.events:
            for id in self._readers[event.entity_id, event.property]:
                self._watches[id].events.append(event)
                self._queue.wake([id])

    def catch_up(self, ids: Iterable[str]) -> None:
        """Look now, for a reader that must not see what they made of older readings."""
        for id in ids:
            self._look(id)

    def stop(self) -> None:
        self._queue.stop()

    def snapshot(self, id: str, event: ObservationV1 | None = None) -> WorldSnapshotV2:
        watch = self._watches[id]
        clock = self._clock
        if watch.scope is None:
            watch.scope = scope_of(self._world, watch.reads(), ())
            self._readers.add(watch.scope.watched, id)
        return snapshot_of(self._world, watch.scope, f"{id} {next(self._looks)}", clock.now(), clock.wall(), event)

    def _look(self, id: str) -> None:
        if watch := self._watches.get(id):  # an earlier look of this turn may have removed it
            while watch.events:
                watch.look(self.snapshot(id, watch.events.popleft()))
                if watch.events:
                    watch.look(self.snapshot(id))  # between two presses the button is up
            snapshot = self.snapshot(id)
            stale_at = next_expiry(self._world, watch.scope, snapshot.now) if watch.scope else math.inf
            again_at = watch.look(snapshot)
            if id in self._watches:
                self._queue.wake_at(id, min(again_at, stale_at))

    def _unscope(self, id: str) -> None:
        if scope := self._watches[id].scope:
            self._readers.remove(scope.watched, id)
        self._watches[id].scope = None
