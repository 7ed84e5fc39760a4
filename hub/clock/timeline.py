"""One line of instants that runs on across restarts and reboots, and never jumps.

An instant is the machine's uptime plus an offset that is stored with the boot id. Within one boot a stored
instant therefore means just what it did. A new boot bridges the gap by the wall clock. If that cannot be
trusted yet, the timeline goes on as though no time had passed, and the gap is settled once it can.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from hub.clock.machine import MachineClock

JUMP = 2.0  # a smaller change of the wall clock is drift
_UNSAVED = 30.0  # how far a stored instant can be ahead of the stored anchor


@dataclass(frozen=True)
class ClockGap:
    """Time that passed unseen: instants before `before` are really `seconds` older."""

    before: float
    seconds: float

    def age(self, instant: float) -> float:
        return instant - self.seconds if instant < self.before else instant


@dataclass(frozen=True)
class Anchor:
    boot_id: str
    offset: float
    instant: float
    wall_lead: float | None
    """Wall time minus instant, when the wall clock was last trusted."""
    unsettled_before: float | None = None
    correction: float | None = None
    """The owner's time minus the machine's, for this boot."""


class Timeline:
    """The hub's clock. Its instants never jump, and run on across restarts and reboots."""

    def __init__(self, machine: MachineClock, stored: Anchor | None, trust_clock: bool, zone: str) -> None:
        self.machine = machine
        self.zone = ZoneInfo(zone)
        self._trust_clock = trust_clock
        self._listeners: list[Callable[[], None]] = []
        same_boot = stored is not None and stored.boot_id == machine.boot_id
        self._correction = stored.correction if stored and same_boot else None
        self._trusted = self._may_trust()
        self._wall_lead = stored.wall_lead if stored else None
        self._unsettled_before = stored.unsettled_before if stored else None
        self.rebooted_blind = False
        """The machine has rebooted since the last run, and nothing says how long it was off."""
        if stored is None:
            self._offset = self.wall() - machine.uptime()
        elif same_boot:
            self._offset = stored.offset
        elif self._trusted and stored.wall_lead is not None and stored.unsettled_before is None:
            self._offset = max(self.wall() - stored.wall_lead - machine.uptime(), stored.instant)
        else:
            self._offset = self._unsettled_before = stored.instant + _UNSAVED
            self.rebooted_blind = True
        self._seen_lead = self.wall() - self.now()

    def now(self) -> float:
        return self.machine.uptime() + self._offset

    def wall(self) -> float:
        return self.machine.wall() + (self._correction or 0)

    def trusted(self) -> bool:
        return self._trusted

    def subscribe(self, changed: Callable[[], None]) -> Callable[[], None]:
        self._listeners.append(changed)
        return lambda: self._listeners.remove(changed)

    def wall_at(self, instant: float) -> float:
        return instant + self.wall() - self.now()

    def local(self, wall: float) -> datetime:
        return datetime.fromtimestamp(wall, self.zone)

    def set_wall(self, wall: float) -> None:
        """Take the owner's word for the time, until the machine learns it or reboots."""
        self._correction = wall - self.machine.wall()

    def check(self) -> bool:
        """Look for a jump or new trust, tell the listeners, and say whether there was one."""
        if self._correction is not None and self.machine.synchronized():
            self._correction = None
        trusted = self._trusted or self._may_trust()
        lead = self.wall() - self.now()
        if trusted == self._trusted and abs(lead - self._seen_lead) < JUMP:
            return False
        self._trusted = trusted
        self._seen_lead = lead
        for listener in list(self._listeners):
            listener()
        return True

    def settle(self) -> ClockGap | None:
        """Return the time lost in a reboot of unknown length.

        It is returned once, when the wall clock can first tell.
        """
        before = self._unsettled_before
        if before is None or not self._trusted:
            return None
        self._unsettled_before = None
        return None if self._wall_lead is None else ClockGap(before, max(0, self.wall() - self.now() - self._wall_lead))

    def anchor(self) -> Anchor:
        if self._trusted and self._unsettled_before is None:
            self._wall_lead = self.wall() - self.now()
        boot_id = self.machine.boot_id
        return Anchor(boot_id, self._offset, self.now(), self._wall_lead, self._unsettled_before, self._correction)

    def _may_trust(self) -> bool:
        return self._trust_clock or self._correction is not None or self.machine.synchronized()
