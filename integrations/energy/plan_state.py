"""What a goal remembers: how long each load has run, what it was told, and what the house usually does.

Each change is written to disk, so nothing here moves between a switching and the next quarter hour.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from zoneinfo import ZoneInfo

from integrations.energy.household import PlannedLoad
from integrations.energy.scheduling import LoadJob
from integrations.energy.tariff import DAY

FORGIVEN = 60.0  # a run that ends this much short is no missed deadline


@dataclass
class LoadProgress:
    """How long one load has run toward its deadline, and what it was last told.

    Dates are POSIX seconds; `turning_since` and `shed_at` are instants.
    """

    deadline: float = 0
    done: float = 0
    """Seconds run toward the deadline, up to `on_since`."""
    on_since: float | None = None
    lost: bool = False
    """Its state has been unknown since then."""
    missed: bool = False
    """It fell short of its last deadline, and has not started since."""
    on: bool = False
    told: bool = False
    shed_at: float | None = None
    sunny: bool = False
    turning_since: float | None = None

    def left(self, load: PlannedLoad, wall: float, zone: ZoneInfo) -> float:
        return load.run - self.done - (0 if self.lost else self._stretch(load, wall, zone))

    def count(self, load: PlannedLoad, on: bool | None, wall: float, watched_since: float, zone: ZoneInfo) -> None:
        """Add up its running time. A gap in which it was not seen counts only if it is on both before and after."""
        if self.on_since is not None and not self.lost and on is None:
            self.bank(load, wall if self.on_since >= watched_since else self.on_since, zone)
            self.lost = True
        if self.on_since is not None and on is False:
            if not self.lost and self.on_since >= watched_since:
                self.bank(load, wall, zone)
            self.on_since = None
        self.lost &= on is None
        if on and self.on_since is None:
            self.on_since = wall
            self.missed = False
        if self.on_since is not None and not watched_since <= self.on_since <= wall:
            self.bank(load, wall, zone)
        self._turn_over(load, wall, zone)

    def bank(self, load: PlannedLoad, wall: float, zone: ZoneInfo) -> None:
        if self.on_since is not None and not self.lost:
            self.done = self.done + self._stretch(load, wall, zone)
            self.on_since = wall

    def job(self, load: PlannedLoad, wall: float, zone: ZoneInfo) -> LoadJob:
        left = self.left(load, wall, zone)
        opens = load.opens(self.deadline, zone)
        window = opens, self.deadline - load.spare, self.deadline
        return LoadJob(load.device, load.watts, left, *window, load.in_one_go, load.surplus, begun=left < load.run)

    def _stretch(self, load: PlannedLoad, wall: float, zone: ZoneInfo) -> float:
        if self.on_since is None or not self.deadline:
            return 0
        return max(min(wall, self.deadline) - max(self.on_since, load.opens(self.deadline, zone)), 0)

    def _turn_over(self, load: PlannedLoad, wall: float, zone: ZoneInfo) -> None:
        if not 0 < self.deadline < wall + 9 * DAY or load.next_deadline(self.deadline - 1, zone) != self.deadline:
            self.deadline = load.next_deadline(wall, zone)  # a new goal, a changed one or a clock that was set back
        left = self.left(load, wall, zone)
        if left <= 0 or wall >= self.deadline:
            self.bank(load, wall, zone)
            self.deadline = load.next_deadline(max(wall, self.deadline), zone)
            self.done = 0
            self.missed = left > FORGIVEN


@dataclass
class PlanState:
    """All that one goal remembers between steps. The hub stores it by these names.

    Lists are replaced, never changed in place: they are shared with the memory that the hub holds.
    """

    accounts: dict[str, LoadProgress] = field(default_factory=dict)
    planned_at: float = 0
    jobs: list[list[Any]] = field(default_factory=list)
    percent: float | None = None
    samples: list[list[int]] = field(default_factory=lambda: [[] for _ in range(24)])
    """By hour of the day, what the rest of the house has lately drawn."""
    sampled: int = 0
    """The quarter hour that last added to them."""
    sensed: list[float | None] = field(default_factory=list)
    moved_at: float = 0
    """The instant at which a load or the battery was last told to change, or seen to."""
    battery_watts: float = 0
    battery_set_at: float = 0

    @classmethod
    def of(cls, memory: Mapping[str, Any], loads: tuple[PlannedLoad, ...]) -> Self:
        kept = memory.get("accounts", {})
        return cls(**{**memory, "accounts": {load.device: LoadProgress(**kept.get(load.device, {})) for load in loads}})

    def memory(self) -> dict[str, Any]:
        return {**vars(self), "accounts": {name: vars(progress) for name, progress in self.accounts.items()}}
