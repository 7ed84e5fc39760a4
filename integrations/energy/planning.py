"""One look at one household: count what ran, plan anew if it is time, and say what should run now."""

import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from engine_sdk import Outlook, Value
from integrations.energy.forecast import EnergyForecast, ForecastInput, forecast
from integrations.energy.household import PlannedLoad
from integrations.energy.meters import Meters
from integrations.energy.plan_state import PlanState
from integrations.energy.scheduling import CRUMB, LoadJob
from integrations.energy.steering import Steering
from integrations.energy.storage import BatteryMode
from integrations.energy.tariff import DAY, QUARTER, Tariff

SETPOINT = "battery_watts"
JUST_AFTER = 0.01  # seconds, so that a look never comes before the turn it waits for
FIRST_READINGS = 8.0  # after a start, while the hub holds still, a missing reading may be on its way
SAMPLES = 12  # for each hour of the day, so three days of them
SENSOR_PAUSE = 60.0  # between plans, however often a price sensor changes
_BATTERY_WORDS = {
    BatteryMode.FOLLOW: "the battery follows the house",
    BatteryMode.HOLD: "the battery keeps its charge for dearer hours",
    BatteryMode.CHARGE: "the battery charges while it is cheap",
}


def reading_of(load: PlannedLoad) -> str:
    return load.device.replace(".", "_")


def look(meters: Meters, tariff: Tariff, memory: Mapping[str, Any], watched_since: float) -> Outlook:
    """`watched_since` is the instant at which the hub began to see the loads."""
    household = meters.household
    if household.timed and meters.number("clock") is None:
        return Outlook({}, memory, remark="the clock is not set")
    if meters.snapshot.now < watched_since + FIRST_READINGS and meters.lacking():
        return Outlook({}, memory, watched_since + FIRST_READINGS + JUST_AFTER)
    return _PlanningStep(meters, tariff, PlanState.of(memory, household.loads)).outlook(watched_since)


@dataclass
class _PlanningStep:
    """The work of one step of a goal. It updates the `PlanState`, and gives the step's `Outlook`."""

    meters: Meters
    tariff: Tariff
    plan_state: PlanState

    def __post_init__(self) -> None:
        self.household = self.meters.household
        self.zone = self.tariff.zone
        self.now = self.meters.snapshot.now
        self.wall = self.meters.snapshot.wall
        self.accounts = self.plan_state.accounts
        self.steering = Steering(self.meters, self.plan_state)

    def outlook(self, watched_since: float) -> Outlook:
        household = self.household
        plan_state = self.plan_state
        steering = self.steering
        for load in household.timed:
            since = self.wall - (self.now - watched_since)
            self.accounts[load.device].count(load, self.meters.on(load), self.wall, since, self.zone)
        plan = self._plan() if self.meters.number("clock") is not None else None
        due = self._due(plan) if plan else []
        blind = household.limit is not None and steering.rest is None
        wanted = [*due, *steering.follow_sun(due)]
        if not blind:
            steering.admit(wanted)
        readings: dict[str, Value] = {reading_of(load): self.accounts[load.device].told for load in household.loads}
        mode = plan.mode(self.wall) if plan else BatteryMode.FOLLOW
        if household.battery:
            steering.set_battery(household.battery, mode)
            readings[SETPOINT] = plan_state.battery_watts * household.battery.sign
        troubles = list(self._troubles(plan)) if plan else []
        remarks = [self._remark(load, plan, load in wanted) for load in household.loads]
        remarks += [_BATTERY_WORDS[mode]] if household.battery else []
        again_at = min([steering.again_at, *(turn - self.wall + self.now for turn in self._turns(plan))])
        return Outlook(
            {} if blind else readings,
            plan_state.memory(),
            again_at + JUST_AFTER if again_at < math.inf else None,
            "the meter gives no reading" if blind else ", ".join(troubles or remarks),
            bool(troubles) and not blind,
            plan.periods if plan else (),
        )

    def _plan(self) -> EnergyForecast:
        plan_state = self.plan_state
        wall = self.wall
        self._sample()
        jobs = (self.accounts[load.device].job(load, wall, self.zone) for load in self.household.timed)
        near = [job for job in jobs if job.opens < (wall // QUARTER) * QUARTER + DAY]
        same_jobs = [_terms(job) for job in near] == [_terms(LoadJob(*job)) for job in plan_state.jobs]
        percent = self.meters.number("charge")
        heard = self._sense_price() or (plan_state.percent is None and percent is not None)
        if heard or not same_jobs or not wall // QUARTER * QUARTER <= plan_state.planned_at <= wall:
            plan_state.planned_at = wall
            plan_state.jobs = [list(job) for job in near]
            plan_state.percent = percent
            for load in self.household.timed:
                self.accounts[load.device].bank(load, wall, self.zone)
        planned = tuple(LoadJob(*job) for job in plan_state.jobs)
        usual = tuple(
            statistics.median_low(sample) if sample else None for sample in plan_state.samples
        )  # a kettle is not usual
        basis = ForecastInput(plan_state.planned_at, planned, plan_state.percent, usual, tuple(plan_state.sensed))
        return forecast(self.household, self.tariff, basis)

    def _sample(self) -> None:
        """Once a quarter hour, learn a little about what the rest of the house draws at this hour."""
        plan_state = self.plan_state
        rest = self.steering.rest
        quarter = int(self.wall // QUARTER)
        if rest is not None and self.steering.settled and plan_state.sampled != quarter:
            hour = self.tariff.local(self.wall).hour
            latest = [*plan_state.samples[hour], round(rest)][-SAMPLES:]
            plan_state.samples = [*plan_state.samples[:hour], latest, *plan_state.samples[hour + 1 :]]
            plan_state.sampled = quarter

    def _sense_price(self) -> bool:
        """Whether the sensor has said something new. It tells only the present, so tomorrow is taken to be as today."""
        if not self.household.price:
            return False
        plan_state = self.plan_state
        price = self.meters.price()
        index = self.tariff.quarter_of_day(self.wall)
        sensed = plan_state.sensed = plan_state.sensed or [None] * (DAY // QUARTER)
        if price is None or sensed[index] == self.tariff.billed(price):
            return False
        if sensed[index] is not None and not self.steering.reached(
            self.now + plan_state.planned_at + SENSOR_PAUSE - self.wall
        ):
            return False
        plan_state.sensed = [*sensed[:index], self.tariff.billed(price), *sensed[index + 1 :]]
        return True

    def _due(self, plan: EnergyForecast) -> list[PlannedLoad]:
        """The loads that should run for their deadline, those that can least afford to wait first."""
        ranked = []
        for index, load in enumerate(self.household.timed):
            progress = self.accounts[load.device]
            job = progress.job(load, self.wall, self.zone)
            pressed = load.device in plan.schedule.short or self.wall + job.seconds > job.spare_from + CRUMB
            finishing = progress.told and job.begun and (job.seconds <= CRUMB or load.in_one_go)
            if self.wall >= job.opens and (pressed or finishing or plan.runs(load.device, self.wall)):
                ranked.append(((not finishing, not pressed, job.deadline, index), load))
        return [load for _, load in sorted(ranked)]

    def _turns(self, plan: EnergyForecast | None) -> Iterator[float]:
        if plan:
            yield plan.next_turn(self.wall)
        for load in (load for load in self.household.timed if self.meters.on(load)):
            yield self.wall + self.accounts[load.device].left(load, self.wall, self.zone)

    def _troubles(self, plan: EnergyForecast) -> Iterator[str]:
        for load in self.household.timed:
            progress = self.accounts[load.device]
            left = progress.left(load, self.wall, self.zone)
            by = self._clock(progress.deadline)
            if progress.missed:
                yield f"{load.device} did not get all its time before the last deadline"
            elif self.wall + left > progress.deadline + CRUMB:
                yield f"{load.device} cannot finish by {by}"

    def _remark(self, load: PlannedLoad, plan: EnergyForecast | None, wanted: bool) -> str:
        progress = self.accounts[load.device]
        if wanted and not progress.told:
            return f"{load.device} waits for room under the limit"
        if progress.sunny or not (load.run and plan):
            return f"{load.device} {'runs on' if progress.sunny else 'waits for'} solar surplus"
        if wanted:
            blindly = "" if plan.priced else " without prices"
            return f"{load.device} runs{blindly} to finish by {self._clock(progress.deadline)}"
        opens = load.opens(progress.deadline, self.zone)
        if self.wall < opens:
            return f"{load.device} is not due before {self.tariff.local(opens):%a %H:%M}"
        return f"{load.device} waits for {'cheaper hours' if plan.priced else 'its turn'}"

    def _clock(self, moment: float) -> str:
        return f"{self.tariff.local(moment):%H:%M}"


def _terms(job: LoadJob) -> LoadJob:
    """The job as it stays while it runs."""
    return job._replace(seconds=0, begun=False)
