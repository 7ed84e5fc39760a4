"""The hub's mode, and the pause of its everyday goals."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from engine_sdk import AutonomyModeV1, Clock
from hub.store.chain import EntryKind
from hub.store.journal import Journal
from hub.store.store import HUB_RECORDS, Store


@dataclass(frozen=True, slots=True)
class Pause:
    until: float | None = None
    by_plugin: bool = False
    """A plugin may lift only the pause that a plugin made."""


@dataclass(frozen=True, slots=True)
class HubMode:
    """The hub's mode. An authorization is good only in the `epoch` in which it was given."""

    name: AutonomyModeV1 = AutonomyModeV1.SUPERVISED
    epoch: int = 1
    """Each change of `name` raises it, which voids every authorization not yet used."""
    pause: Pause | None = None
    """Stops everyday goals, strategies and routines. What protects the house goes on."""

    @property
    def dispatches(self) -> bool:
        return self.name in (AutonomyModeV1.SUPERVISED, AutonomyModeV1.DELEGATED)

    @property
    def paused(self) -> bool:
        """Whether everyday goals are stopped, in either way."""
        return self.pause is not None or self.name is AutonomyModeV1.PAUSED


class ModeSwitch:
    """Holds the mode, stores each change and tells its listeners, and ends a timed pause."""

    def __init__(self, mode: HubMode, store: Store, journal: Journal, clock: Clock) -> None:
        self.mode = mode
        self._store = store
        self._journal = journal
        self._clock = clock
        self.listeners: list[Callable[[], None]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._arm()

    def choose(self, name: AutonomyModeV1) -> bool:
        """Switch to a mode, and return whether that changed anything."""
        return name is not self.mode.name and self._set(replace(self.mode, name=name, epoch=self.mode.epoch + 1))

    def set_pause(self, pause: Pause | None) -> bool:
        return pause != self.mode.pause and self._set(replace(self.mode, pause=pause))

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _set(self, mode: HubMode) -> bool:
        self.mode = mode
        self._store.put(HUB_RECORDS, "mode", mode)
        self._arm()
        for listener in list(self.listeners):
            listener()
        return True

    def _arm(self) -> None:
        self.stop()
        if self.mode.pause and self.mode.pause.until is not None:
            delay = self.mode.pause.until - self._clock.now()
            self._timer = asyncio.get_running_loop().call_later(delay, self._end_pause)

    def _end_pause(self) -> None:
        self.set_pause(None)
        self._journal.say(EntryKind.NOTE, "The pause is over, and everyday goals go on.")
        self._store.commit()
