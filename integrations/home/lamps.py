"""Choosing lamp levels for a lux band under a power cap, from what has been learned of each lamp."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from integrations.home.curves import Curve, at_worst, expected, reach

FIRST_LEVEL = 20  # where an unmeasured lamp starts
CAP_MARGIN = 0.99  # for the rounding of levels and meters


@dataclass(frozen=True)
class LampModel:
    """One lamp as it is now, with the lux and watts that it has been seen to give at each level."""

    id: str
    level: float
    """0 is off."""
    step: float
    """The least change that it can tell from none; 100 if it does not dim."""
    lux: Curve
    watts: Curve
    tried: float
    """The highest level at which it has shown no effect."""

    def choices(self) -> Sequence[float]:
        """Return the levels to try: at most twice what has been measured, so that a step cannot overshoot blindly."""
        if self.step >= 100:
            return (0, 100)
        top = min(max(2 * max(reach(self.lux), self.tried, self.level), FIRST_LEVEL), 100)
        return [level for level in range(round(top) + 1) if level == 0 or abs(level - self.level) >= self.step]

    def more_lux(self, level: float) -> float:
        return expected(self.lux, level) - expected(self.lux, self.level)

    def more_watts(self, level: float) -> float:
        estimate = at_worst if level > self.level else expected
        return estimate(self.watts, level) - expected(self.watts, self.level)


@dataclass(frozen=True)
class RoomLight:
    """The room's lux and watts now, and the band and cap that they must keep to."""

    lux: float
    low: float
    high: float
    watts: float = 0
    cap: float = math.inf

    @property
    def target(self) -> float:
        if self.low > 0 and self.high < math.inf:
            return (self.low + self.high) / 2
        return self.low * 1.1 + 2 if self.low > 0 else self.high * 0.9


def choose(lamps: Sequence[LampModel], room: RoomLight) -> Mapping[str, float]:
    """New levels for the lamps that should change. The first lamps are the first to rise, and the last to fall."""
    if room.watts > room.cap:
        return _save_power(lamps, room)
    if room.lux < room.low:
        return _brighten(lamps, room)
    return _dim(lamps, room) if room.lux > room.high else {}


def held_back_by_cap(lamps: Sequence[LampModel], room: RoomLight) -> bool:
    return room.cap < math.inf and any(level > lamp.level for lamp in lamps for level in lamp.choices())


def _brighten(lamps: Sequence[LampModel], room: RoomLight) -> dict[str, float]:
    levels: dict[str, float] = {}
    lux = room.lux
    watts = room.watts
    for lamp in lamps:
        higher = (level for level in lamp.choices() if level > lamp.level)
        allowed = [level for level in higher if watts + lamp.more_watts(level) <= room.cap * CAP_MARGIN]
        if not allowed:
            continue
        level = _nearest_to(room.target - lux, lamp, allowed) if lamp.lux else allowed[-1]
        exploring = level > reach(lamp.lux) + lamp.step or not lamp.lux
        if exploring and levels:
            break  # one at a time, or nothing could be learned of either
        levels[lamp.id] = level
        lux = lux + lamp.more_lux(level)
        watts = watts + lamp.more_watts(level)
        if exploring or lux >= room.low:
            break
    return levels


def _dim(lamps: Sequence[LampModel], room: RoomLight) -> dict[str, float]:
    levels: dict[str, float] = {}
    lux = room.lux
    for lamp in (lamp for lamp in reversed(lamps) if lamp.level):
        if not lamp.lux:
            return levels or {lamp.id: _halved(lamp)}
        # Too bright is better than too dark, and choosing so keeps a coarse lamp from blinking.
        lower = [level for level in lamp.choices() if level < lamp.level and lux + lamp.more_lux(level) >= room.low]
        if lower:
            levels[lamp.id] = 0 if room.low > 0 and 0 in lower else _nearest_to(room.target - lux, lamp, lower)
            lux += lamp.more_lux(levels[lamp.id])
        if lux <= room.high:
            break
    return levels


def _save_power(lamps: Sequence[LampModel], room: RoomLight) -> dict[str, float]:
    levels: dict[str, float] = {}
    watts = room.watts
    for lamp in (lamp for lamp in reversed(lamps) if lamp.level):
        if not lamp.watts:
            return levels or {lamp.id: _halved(lamp)}
        lower = (level for level in lamp.choices() if level < lamp.level)
        levels[lamp.id] = max((x for x in lower if watts + lamp.more_watts(x) <= room.cap * CAP_MARGIN), default=0)
        watts += lamp.more_watts(levels[lamp.id])
        if watts <= room.cap:
            break
    return levels


def _nearest_to(change: float, lamp: LampModel, levels: Sequence[float]) -> float:
    return min(levels, key=lambda level: abs(lamp.more_lux(level) - change))


def _halved(lamp: LampModel) -> float:
    return 0 if lamp.step >= 100 or lamp.level <= FIRST_LEVEL else round(lamp.level / 2)
