"""When a battery should charge from the grid, and when it should keep what it has for dearer hours."""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from integrations.energy.household import HomeBattery
from integrations.energy.tariff import HOUR

LEVELS = 20  # of charge between the reserve and full, at which the cost of the future is worked out
WORTH_IT = 0.02  # the share of a kWh's price that charging or holding must gain on it


class BatteryMode(StrEnum):
    FOLLOW = "follow"
    """Store what the house would export, and give what it would import."""
    HOLD = "hold"
    """Only store."""
    CHARGE = "charge"


class Demand(NamedTuple):
    """What the house is expected to need in one stretch of time."""

    start: float
    end: float
    price: float
    watts: float
    """What the house is expected to draw without the battery; negative while it exports."""
    room: float


class BatteryPeriod(NamedTuple):
    """What the battery is planned to do during one `Demand`."""

    demand: Demand
    mode: BatteryMode
    watts: float


_MODES = tuple(BatteryMode)
_Choice = tuple[float, BatteryMode, float, float]
"""The cost from here on, the mode, the kWh taken from the house, and what is stored then."""


def battery_periods(
    battery: HomeBattery, percent: float, demands: Sequence[Demand], export_price: float
) -> list[BatteryPeriod]:
    """The cheapest way through the demands, found backwards from their end. Energy is kWh above the reserve."""
    full = battery.kwh * (100 - battery.reserve) / 100
    levels = [full * level / LEVELS for level in range(LEVELS + 1)]
    choosers = [_chooser(battery, full, demand, export_price) for demand in demands]
    # What is left at the end is worth what it would take to buy it at the best price.
    worth = max(min((demand.price for demand in demands), default=0), 0)
    futures = [[-stored * worth for stored in levels]]
    for choose in reversed(choosers[1:]):
        futures.append([choose(stored, futures[-1])[0] for stored in levels])
    stored = battery.kwh * (percent - battery.reserve) / 100
    chosen = []
    for demand, choose in zip(demands, choosers, strict=True):
        _, mode, taken, stored = choose(stored, futures.pop())
        chosen.append(BatteryPeriod(demand, mode, taken * 1000 * HOUR / (demand.end - demand.start)))
    return chosen


def _chooser(
    battery: HomeBattery, full: float, demand: Demand, export_price: float
) -> Callable[[float, Sequence[float]], _Choice]:
    """Given what is stored, and what the time after the demand costs from each level, it gives the best choice."""
    kwh_per_watt = (demand.end - demand.start) / HOUR / 1000
    efficiency = battery.efficiency / 100
    needed = demand.watts * kwh_per_watt
    price = demand.price
    bother = abs(demand.price) * WORTH_IT
    most_out = battery.watts * kwh_per_watt
    most_in = min(battery.watts, max(demand.room, 0)) * kwh_per_watt

    def choose(stored: float, future: Sequence[float]) -> _Choice:
        charging = min(most_in, (full - stored) / efficiency)
        following = min(-needed, charging) if needed < 0 else -min(needed, most_out, max(stored, 0))
        best: _Choice = (math.inf, BatteryMode.FOLLOW, 0, stored)
        for mode, taken in zip(_MODES, (following, max(following, 0), charging), strict=True):
            after = stored + (taken * efficiency if taken > 0 else taken)
            bought = needed + taken
            place = after / full * LEVELS
            below = 0 if place < 0 else LEVELS - 1 if place >= LEVELS else int(place)
            later = future[below] + (future[below + 1] - future[below]) * (place - below)
            cost = bought * (price if bought > 0 else export_price) + (taken - following) * bother + later
            if cost < best[0]:
                best = cost, mode, taken, after
        return best

    return choose
