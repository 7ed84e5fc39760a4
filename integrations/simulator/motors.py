"""Devices that a motor moves. They take time, and can be turned back or jam on the way."""

# ruff: noqa: RUF009  (a Cause is a descriptor, not a shared default)

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from engine_sdk import ACTIVITY, IDLE, JAMMED, PropertySpec, Value
from engine_sdk.properties import BOOLEAN, LEVEL, MOTOR
from integrations.simulator.actuator import Actuator, rounded
from integrations.simulator.device import SimulatedPart
from integrations.simulator.house import Effect
from integrations.simulator.physics import ReactiveAttribute

STEP = 10  # percent of the whole way between two reports


@dataclass(eq=False, repr=False, kw_only=True)
class Motorised(Actuator):
    """A device that a motor moves, with a `position` from 0 to 100.

    Its history has the position and the `activity`, whether or not it reports them.
    """

    position: float = 100
    travel: float = 0
    """Seconds from one end to the other."""
    reports_activity: bool = False
    jam_next: float = 0
    """This many of the coming moves jam halfway. `math.inf` is all of them."""

    RISING: ClassVar[str] = "opening"
    FALLING: ClassVar[str] = "closing"

    def _install(self) -> None:
        super()._install()
        self.activity = IDLE

    @property
    def moving(self) -> bool:
        return self.activity in (self.RISING, self.FALLING)

    def reverse(self) -> None:
        """A person or a safety edge sends it back the way it came. At rest, nothing happens."""
        if self.moving:
            self._drive(0 if self.activity == self.RISING else 100)
            self.changed()

    def _true_state(self) -> dict[str, Value]:
        return {**self.state(), "position": self.position, ACTIVITY: self.activity}

    def _with_activity(self, state: dict[str, Value]) -> dict[str, Value]:
        return {**state, ACTIVITY: self.activity} if self.reports_activity else state

    def _part(self, entity_type: str, family: str, **properties: PropertySpec) -> SimulatedPart:
        return SimulatedPart(
            "", entity_type, {**properties, ACTIVITY: MOTOR} if self.reports_activity else properties, family
        )

    def _drive(self, target: float) -> None:
        self._stop()
        if target == self.position:
            return
        self.activity = self.RISING if target > self.position else self.FALLING
        ending = IDLE
        if self.jam_next > 0:
            self.jam_next -= 1
            target = (self.position + target) / 2
            ending = JAMMED
        if self.travel:
            self._glide("position", target, STEP, self.travel * STEP / 100, then=lambda: self._arrive_as(ending))
        else:
            self.position = target
            self._arrive_as(ending)

    def _arrive_as(self, activity: str) -> None:
        self.activity = activity

    def _stop(self) -> None:
        self._halt()
        self.activity = IDLE

    def _lose_power(self) -> None:
        super()._lose_power()
        self._stop()


@dataclass(eq=False, repr=False, kw_only=True)
class Cover(Motorised):
    """A blind. It keeps out daylight as it closes; a broken one stays where it is."""

    travel: float = 20
    reports_position: bool = True
    overshoot: float = 0
    """By how many percent it runs past a position between the ends."""
    rounds_to: float = 0
    """It can stop only at multiples of this."""

    FAMILY: ClassVar[str] = "home.cover"

    @property
    def accepts(self) -> set[str]:
        return {"open", "position", "stop"} if self.reports_position else {"open", "stop"}

    @property
    def open(self) -> bool:
        """Return whether it is not fully closed, which is so from the moment that it sets off."""
        return self.position > 0 or self.activity == self.RISING

    def state(self) -> dict[str, Value]:
        position: dict[str, Value] = {"position": self.position} if self.reports_position else {}
        return self._with_activity({"open": self.open, **position})

    def effect(self) -> Effect:
        return Effect(daylight=self.position / 100)

    def outcome(self, parameters: Mapping[str, Any]) -> dict[str, Value]:
        if parameters.keys().isdisjoint(("open", "position")):
            return {}
        position = _position_asked(parameters)
        return super().outcome({"open": position > 0, "position": position})

    def _main_part(self) -> SimulatedPart:
        position = {"position": LEVEL} if self.reports_position else {}
        return self._part("cover", self.FAMILY, open=BOOLEAN, **position)

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        if parameters.get("stop") or self.broken:
            self._stop()
            return
        target = _position_asked(parameters)
        if 0 < target < 100 and target != self.position:
            target += self.overshoot if target > self.position else -self.overshoot
            target = min(max(rounded(target, self.rounds_to), 0), 100)
        self._drive(target)


@dataclass(eq=False, repr=False, kw_only=True)
class GarageDoor(Cover):
    """A garage door. It starts open, and by default reports what its motor does but not where it is."""

    travel: float = 15
    reports_activity: bool = True
    reports_position: bool = False
    one_button: bool = False
    """Every command is the same pulse: it sets off from rest, turns back while closing, and stops while opening."""
    obstructed: ReactiveAttribute[bool] = ReactiveAttribute(False)
    """Something is in the way. Its safety edge sends it back up from halfway."""

    FAMILY: ClassVar[str] = "home.gate"

    @property
    def accepts(self) -> set[str]:
        return {*super().accepts, "pulse"} if self.one_button else super().accepts

    @property
    def toggles(self) -> bool:
        return self.one_button

    def effect(self) -> Effect:
        return Effect()

    def regulate(self) -> None:
        if self.obstructed and self.activity == self.FALLING and self.position <= 50:
            self._drive(100)

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        if self.one_button:
            parameters = {"stop": self.activity == self.RISING, "open": self.moving or self.position == 0}
        super()._apply(parameters)


@dataclass(eq=False, repr=False, kw_only=True)
class Valve(Motorised):
    """A motorised valve. It stays as it is without power, and a broken one only claims to turn."""

    open: bool = False
    """Not fully closed."""
    supply: ReactiveAttribute[float] = ReactiveAttribute(0.0)
    """Litres a minute while it is open."""

    rest: ClassVar[Mapping[str, Any]] = {"open": False}

    def _install(self) -> None:
        super()._install()
        self.position = 100 * self.open
        self.passing = self.open
        """Whether it is really open."""

    @property
    def flow(self) -> float:
        return self.supply * self.passing

    def regulate(self) -> None:
        if not self.broken:
            self.passing = self.open

    def state(self) -> dict[str, Value]:
        return self._with_activity({"open": self.open})

    def _main_part(self) -> SimulatedPart:
        return self._part("valve", "home.valve", open=BOOLEAN)

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        self._drive(100 * parameters.get("open", self.open))

    def _drive(self, target: float) -> None:
        super()._drive(target)
        self.open = self.position > 0 or self.activity == self.RISING

    def _arrive_as(self, activity: str) -> None:
        super()._arrive_as(activity)
        self.open = self.position > 0


@dataclass(eq=False, repr=False, kw_only=True)
class Lock(Motorised):
    """A lock whose bolt is thrown at position 100. A broken one reports that it has not moved."""

    locked: bool = True

    RISING: ClassVar[str] = "locking"
    FALLING: ClassVar[str] = "unlocking"

    def _install(self) -> None:
        super()._install()
        self.position = 100 * self.locked

    def state(self) -> dict[str, Value]:
        """Return the lock's state.

        One that reports its activity is neither locked nor unlocked while it moves or is jammed.
        """
        unsure = self.reports_activity and self.activity != IDLE
        return self._with_activity({"locked": None if unsure else self.locked})

    def _main_part(self) -> SimulatedPart:
        return self._part("lock", "home.lock", locked=BOOLEAN)

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        self._drive(self.position if self.broken else 100 * parameters.get("locked", self.locked))

    def _arrive_as(self, activity: str) -> None:
        super()._arrive_as(activity)
        self.locked = self.position == 100


def _position_asked(parameters: Mapping[str, Any]) -> float:
    return float(parameters.get("position", 100 if parameters.get("open") else 0))
