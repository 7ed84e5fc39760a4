"""The plan for the day ahead. It is made once a quarter hour, and looked up in between."""

import functools
import itertools
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine_sdk import Period
from integrations.energy.household import Household
from integrations.energy.scheduling import LoadJob, LoadSchedule, PriceSlot, schedule
from integrations.energy.storage import BatteryMode, BatteryPeriod, Demand, battery_periods
from integrations.energy.tariff import DAY, QUARTER, Tariff

BATTERY = "battery"


class ForecastInput(NamedTuple):
    """The input of a plan, besides the household and the tariff."""

    at: float
    jobs: tuple[LoadJob, ...]
    percent: float | None
    """The battery's charge."""
    usual: tuple[float | None, ...]
    """By hour of the day, what the rest of the house draws."""
    sensed: tuple[float | None, ...]
    """By quarter of the day, what the price sensor last said."""


@dataclass(frozen=True, slots=True)
class EnergyForecast:
    schedule: LoadSchedule
    battery_periods: Sequence[BatteryPeriod]
    periods: tuple[Period, ...]
    priced: bool
    """Some price is known, or can be guessed from an earlier day."""

    def runs(self, name: str, moment: float) -> bool:
        return any(run.start <= moment < run.end for run in self.schedule.runs.get(name, ()))

    def mode(self, moment: float) -> BatteryMode:
        return next((period.mode for period in self.battery_periods if moment < period.demand.end), BatteryMode.FOLLOW)

    def next_turn(self, moment: float) -> float:
        return next((slot.end for slot in self.schedule.slots if slot.end > moment), math.inf)


@functools.lru_cache(maxsize=16)
def forecast(household: Household, tariff: Tariff, basis: ForecastInput) -> EnergyForecast:
    first = int(basis.at // QUARTER)
    last = math.ceil(max([basis.at + DAY, *(job.deadline for job in basis.jobs)]) / QUARTER)
    known = {}
    guessed = {}
    drawn = {}
    for quarter in range(first, last):
        of_day, known[quarter], guessed[quarter] = _look_up(tariff, quarter)
        if household.price:
            guessed[quarter] = basis.sensed[of_day]
            known[quarter] = guessed[quarter] if quarter == first else None
        drawn[quarter] = basis.usual[of_day // 4]
    priced = any(price is not None for price in guessed.values())
    prices = _filled(guessed, 1)
    usual = _filled(drawn, 0)
    marks = (mark for job in basis.jobs for mark in (job.opens, job.spare_from, job.deadline))
    edges = sorted(
        {basis.at, *(edge for edge in (*marks, *(q * QUARTER for q in range(first, last + 1))) if edge > basis.at)}
    )
    slots = [
        # The sun is never counted on for room.
        PriceSlot(start, end, prices[_quarter(start)], household.ceiling - max(usual[_quarter(start)], 0))
        for start, end in itertools.pairwise(edges)
    ]
    made = schedule(basis.jobs, slots)
    chosen: list[BatteryPeriod] = []
    if household.battery and basis.percent is not None:
        demands = [_demand(slot, usual[_quarter(slot.start)], made, basis.jobs) for slot in made.slots]
        chosen = battery_periods(household.battery, basis.percent, demands, tariff.export_price)
    periods = tuple(_periods(basis, slots, made, chosen, known, tariff.export_price))
    return EnergyForecast(made, chosen, periods, priced)


@functools.lru_cache(maxsize=256)
def _look_up(tariff: Tariff, quarter: int) -> tuple[int, float | None, float | None]:
    middle = (quarter + 0.5) * QUARTER
    return tariff.quarter_of_day(middle), tariff.price(middle), tariff.guess(middle)


def _quarter(moment: float) -> int:
    return int(moment // QUARTER)


def _filled(values: Mapping[int, float | None], otherwise: float) -> dict[int, float]:
    """What is not known is taken to be average."""
    mean = round(statistics.fmean([value for value in values.values() if value is not None] or [otherwise]), 6)
    return {key: mean if value is None else value for key, value in values.items()}


def _demand(slot: PriceSlot, usual: float, made: LoadSchedule, jobs: Sequence[LoadJob]) -> Demand:
    running = (job for job in jobs if any(run.start <= slot.start < run.end for run in made.runs[job.name]))
    return Demand(slot.start, slot.end, slot.price, usual + sum(job.watts for job in running), slot.room)


def _periods(
    basis: ForecastInput,
    slots: Sequence[PriceSlot],
    made: LoadSchedule,
    chosen: Sequence[BatteryPeriod],
    known: Mapping[int, float | None],
    export_price: float,
) -> Iterator[Period]:
    """A guessed price is not shown as a price."""
    for job in basis.jobs:
        yield from (
            Period(run.start, run.end, job.name, job.watts, known[_quarter(run.start)]) for run in made.runs[job.name]
        )
    for demand, mode, watts in chosen:
        if round(watts):
            from_sun = watts > 0 and mode is not BatteryMode.CHARGE
            price = export_price if from_sun else known[_quarter(demand.start)]
            yield Period(demand.start, demand.end, BATTERY, round(watts), price)
    for slot in slots:
        if (price := known[_quarter(slot.start)]) is not None:
            yield Period(slot.start, slot.end, price=price)
