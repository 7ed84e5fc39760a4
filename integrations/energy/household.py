"""What the owner asked for: the parameters of a template, as one household."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from engine_sdk import ContractError, GoalCandidate
from integrations.energy.tariff import DAY, HOUR, WEEKDAYS
from integrations.home.shedding import HEADROOM

DEADLINE = "energy.deadline/v1"
SURPLUS = "energy.surplus/v1"
HOUSE = "energy.house/v1"
SHORTEST = 300  # of a run, its spare time and the patience with the sun


@dataclass(frozen=True, slots=True)
class PlannedLoad:
    """Durations are seconds, and times of day are seconds after midnight."""

    device: str
    watts: float
    run: float = 0
    by: int | None = None
    after: int | None = None
    days: tuple[str, ...] = WEEKDAYS
    spare: float = 1800
    in_one_go: bool = False
    surplus: bool = False
    patience: float = 300

    def next_deadline(self, moment: float, zone: ZoneInfo) -> float:
        today = datetime.combine(datetime.fromtimestamp(moment, zone).date(), time(), zone)
        days = (today + timedelta(days=ahead) for ahead in range(8))
        ends = (_at(day, self.by or 0) for day in days if WEEKDAYS[day.weekday()] in self.days)
        return next(end for end in ends if end > moment)

    def opens(self, deadline: float, zone: ZoneInfo) -> float:
        """The start of the window. If the clocks take an hour out of a tight one, it opens that much earlier."""
        start = _at(datetime.fromtimestamp(deadline, zone), -self.window)
        return start if self.after is None else min(start, deadline - min(self.window, self.run + self.spare))

    @property
    def window(self) -> int:
        return DAY if self.after is None else ((self.by or 0) - self.after) % DAY or DAY


@dataclass(frozen=True, slots=True)
class HomeBattery:
    """A home battery: the names of its three readings, its size and its limits."""

    setpoint: str
    power: str
    charge: str
    kwh: float
    watts: float
    reserve: float = 20
    efficiency: float = 90
    positive: str = "charge"

    @property
    def sign(self) -> int:
        """Turns the device's watts into watts drawn from the house, and back."""
        return 1 if self.positive == "charge" else -1


@dataclass(frozen=True, slots=True)
class Household:
    """The loads, battery and meter that one goal plans together."""

    loads: tuple[PlannedLoad, ...]
    battery: HomeBattery | None = None
    meter: str | None = None
    export: str | None = None
    limit: float | None = None
    price: str | None = None

    @property
    def ceiling(self) -> float:
        """Return the watts above which nothing is started or planned. Only the limit itself sheds loads."""
        return (self.limit or math.inf) * HEADROOM

    @property
    def timed(self) -> tuple[PlannedLoad, ...]:
        return tuple(load for load in self.loads if load.run)


def household_of(candidate: GoalCandidate) -> Household:
    given = dict(candidate.parameters)
    shared = {key: given.pop(key) for key in ("meter", "export", "limit", "price") if key in given}
    if candidate.template_id != HOUSE:
        return Household((_load({"surplus": candidate.template_id == SURPLUS} | given),), **shared)
    battery = HomeBattery(**given["battery"]) if "battery" in given else None
    return Household(tuple(map(_load, given.get("loads", ()))), battery, **shared)


def check(household: Household) -> None:
    """Check the rules that a schema cannot express. Raises `ContractError`."""
    if not (household.loads or household.battery):
        raise ContractError("give loads, a battery or both")
    metered = household.limit or household.export or household.battery or any(load.surplus for load in household.loads)
    if metered and not household.meter:
        raise ContractError('a limit, a battery and solar surplus need the house\'s meter, as meter = "p1.power"')
    devices = [load.device for load in household.loads]
    for load in household.loads:
        if fault := "is listed twice" if devices.count(load.device) > 1 else _fault(load, household.ceiling):
            raise ContractError(f"{load.device} {fault}")


def _fault(load: PlannedLoad, ceiling: float) -> str | None:
    if (load.by is None) != (not load.run) or not (load.run or load.surplus):
        return "needs both run and by, or surplus = true"
    if min(load.run or SHORTEST, load.spare, load.patience) < SHORTEST:
        return "needs at least 5m for each of run, spare and patience"
    if load.run > min(load.window, DAY - HOUR):
        return f"cannot run that long in a window of {load.window / HOUR:g} hours"
    if load.in_one_go and load.surplus:
        return "cannot both run in one go and follow the sun"
    if load.watts > ceiling:
        return f"draws more than the limit leaves room for, which is {ceiling:g} W"
    return None


def _load(given: Mapping[str, Any]) -> PlannedLoad:
    return PlannedLoad(**{**given, "days": tuple(given.get("days", WEEKDAYS))})


def _at(local: datetime, seconds: float) -> float:
    """Return the time that many seconds later by the wall clock.

    One that is skipped or repeated counts at its earliest.
    """
    later = local + timedelta(seconds=seconds)
    return min(later.replace(fold=fold).timestamp() for fold in (0, 1))
