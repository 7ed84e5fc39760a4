"""From what the plan and the sun ask to what may run now, by the meter. It changes only its `PlanState`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from integrations.energy.household import HomeBattery, PlannedLoad
from integrations.energy.meters import Meters
from integrations.energy.plan_state import PlanState
from integrations.energy.storage import BatteryMode

REST_AFTER_SHED = 300.0  # so that an oven's thermostat does not cycle the load
# Shares of a load's watts: the surplus that starts it, the one that cancels a pending start or stop, and the one
# below which it stops.
ENOUGH = 1.0
MIDDLE = 0.9
TOO_LITTLE = 0.8
BATTERY_STEP = 50
BATTERY_BAND = 150  # a smaller correction is not worth a command
BATTERY_PAUSE = 60.0
ABOVE_RESERVE = 1  # percent: most batteries report in whole ones, and late
RESUME_GAP = 2  # percent from the reserve or from full, before it starts toward it again


@dataclass
class Steering:
    """Decides in one step which loads may run and what the battery does, within the power limit."""

    meters: Meters
    plan_state: PlanState
    again_at: float = math.inf
    claimed: float = 0
    """Watts that the house draws, or is about to, without the battery."""

    def __post_init__(self) -> None:
        self.household = self.meters.household
        self.now = self.meters.snapshot.now
        self.limit = self.household.limit or math.inf
        self.rest = self.meters.rest()
        for load in self.household.loads:
            progress = self.plan_state.accounts[load.device]
            on = self.meters.on(load)
            if on is not None and on != progress.on:
                progress.on = on
                self.plan_state.moved_at = self.now
        self.settled = self.reached(self.meters.settles_at(self.plan_state.moved_at))
        """The meter shows all that was changed. Until it does, nothing is started or shed on its word."""

    def follow_sun(self, due: Sequence[PlannedLoad]) -> list[PlannedLoad]:
        """The other loads that the surplus covers. The first in the list gets it first."""
        surplus = -(self.rest or 0) - sum(load.watts for load in due)
        sunny = []
        for load in (load for load in self.household.loads if load.surplus):
            progress = self.plan_state.accounts[load.device]
            if self.rest is None or load in due:
                progress.sunny = False
                progress.turning_since = None
            elif self.settled:
                self._weigh(load, surplus / load.watts)
            if progress.sunny:
                sunny.append(load)
                idle = self.meters.on(load) and self.meters.draw(load) < load.watts / 10
                surplus -= 0 if idle else load.watts
        return sunny

    def admit(self, wanted: Sequence[PlannedLoad]) -> None:
        """Tell those to run that fit under the limit, the first first. A load starts only once its room is free."""
        meters = self.meters
        accounts = self.plan_state.accounts
        # What runs although it was told not to is a person's doing, or another goal's.
        strays = [load for load in self.household.loads if meters.on(load) and not accounts[load.device].told]
        used = (self.rest or 0) + sum(map(meters.draw, strays))
        grid = meters.grid() or 0
        ceiling = self.household.ceiling
        for load in (*wanted, *(load for load in self.household.loads if load not in wanted)):
            progress = accounts[load.device]
            need = 0 if load in strays else meters.draw(load) if meters.on(load) else load.watts
            if load not in wanted or not self.settled or self.limit == math.inf:
                runs = load in wanted and (progress.told or self.limit == math.inf)
            elif progress.told:
                runs = used + need <= self.limit or not need
                used += need * runs
                progress.shed_at = progress.shed_at if runs else self.now
            elif runs := self._rested(progress.shed_at) and used + need <= ceiling:
                used = used + need
                grid = grid + need
                runs = grid <= self.limit
            if runs != progress.told:
                progress.told = runs
                self.plan_state.moved_at = self.now
        self.claimed = used

    def set_battery(self, battery: HomeBattery, mode: BatteryMode) -> None:
        plan_state = self.plan_state
        percent = self.meters.number("charge")
        grid = self.meters.grid()
        own = self.meters.battery()
        watts = plan_state.battery_watts
        if percent is None or grid is None or own is None:
            watts = 0
        else:
            least, most = self._battery_range(battery, percent)
            if self.settled:
                balance = own - grid
                aim = {BatteryMode.FOLLOW: balance, BatteryMode.HOLD: max(balance, 0), BatteryMode.CHARGE: most}[mode]
                others = max(self.claimed, grid - own)
                aim = max(min(aim, self.household.ceiling - others, most), least)
                aim = int(aim / BATTERY_STEP) * BATTERY_STEP
                pressing = watts > aim and others + watts > self.limit
                worth_it = abs(aim - watts) >= BATTERY_BAND or (watts and not aim)
                if pressing or (worth_it and self.reached(plan_state.battery_set_at + BATTERY_PAUSE)):
                    watts = aim
            watts = max(min(watts, most), least)
        if watts != plan_state.battery_watts:
            plan_state.battery_watts = watts
            plan_state.battery_set_at = self.now
            plan_state.moved_at = self.now

    def _battery_range(self, battery: HomeBattery, percent: float) -> tuple[float, float]:
        watts = self.plan_state.battery_watts
        least, most = sorted(bound * battery.sign for bound in self.meters.setpoint_range())
        spent = percent <= battery.reserve + ABOVE_RESERVE + (0 if watts < 0 else RESUME_GAP)
        full = percent >= 100 - (0 if watts > 0 else RESUME_GAP)
        discharging = 0 if spent else min(max(least, -battery.watts), 0)
        charging = 0 if full else max(min(most, battery.watts), 0)
        return discharging, charging

    def _weigh(self, load: PlannedLoad, share: float) -> None:
        """Start or stop following the sun, once the surplus has called for that for the load's whole `patience`."""
        progress = self.plan_state.accounts[load.device]
        if (share >= MIDDLE) == progress.sunny:
            progress.turning_since = None
        elif progress.turning_since is None and not TOO_LITTLE <= share < ENOUGH:
            progress.turning_since = self.now
        if progress.turning_since is not None and self.reached(progress.turning_since + load.patience):
            progress.sunny = not progress.sunny
            progress.turning_since = None

    def _rested(self, shed_at: float | None) -> bool:
        return shed_at is None or self.reached(shed_at + REST_AFTER_SHED)

    def reached(self, instant: float) -> bool:
        """Whether the instant has come. If not, the goal is set to step again then."""
        if self.now < instant:
            self.again_at = min(self.again_at, instant)
        return self.now >= instant
