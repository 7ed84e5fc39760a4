"""The things in a house that only tell."""

# ruff: noqa: RUF009  (a Cause is a descriptor, not a shared default)

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, Literal

from engine_sdk import Value
from engine_sdk.properties import ACTION, BOOLEAN, PRESSED, quantity
from integrations.simulator.appliances import Relay
from integrations.simulator.device import Device, SimulatedPart
from integrations.simulator.house import Effect
from integrations.simulator.motors import Valve
from integrations.simulator.physics import Drift, ReactiveAttribute


@dataclass(eq=False, repr=False, kw_only=True)
class Sensor(Device, ABC):
    lag: float = 0
    """Seconds by which each report is out of date when it arrives."""
    forced: ReactiveAttribute[Value] = ReactiveAttribute(None)
    """What it reads whatever the truth, or None."""

    measures: ClassVar[str]

    @abstractmethod
    def truth(self) -> float: ...

    def state(self) -> dict[str, Value]:
        return {self.measures: self._measure() if self.forced is None else self.forced}

    def _measure(self) -> Value:
        return self.truth()

    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "binary_sensor", {self.measures: BOOLEAN})

    def _send(self, values: Mapping[str, Value], after: float) -> None:
        super()._send(values, after + self.lag)


@dataclass(eq=False, repr=False, kw_only=True)
class Gauge(Sensor):
    """A numeric sensor. It reports on a change of `threshold`, every `interval`, or both."""

    interval: float | None = None
    threshold: float | None = None
    """With neither this nor an interval, the usual one for its kind."""
    noise: float = 0
    """Each report is off by up to this much."""

    usual_threshold: ClassVar[float] = 0.1
    unit: ClassVar[str | None] = None

    def _install(self) -> None:
        if self.threshold is None:
            self._step = math.inf if self.interval else self.usual_threshold
        else:
            self._step = max(math.ceil(self.threshold * 10), 1) / 10  # it reads in tenths

    def _drift(self) -> Drift | None:
        return None

    def steady_for(self) -> float:
        said = self._said.get(self.measures)
        drift = self._drift()
        if not drift or self.forced is not None or not isinstance(said, int | float):
            return math.inf
        return drift.seconds_until(said - self._step, said + self._step)

    def _measure(self) -> Value:
        return round(self.truth(), 1)

    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "sensor", {self.measures: quantity(self.measures, self.unit)})

    def _is_news(self, name: str, value: Value) -> bool:
        said = self._said[name]
        if name == self.measures and isinstance(value, int | float) and isinstance(said, int | float):
            return value is not said and not abs(value - said) < self._step - 1e-9  # NaN is news
        return value != said

    def _patience(self) -> float | None:
        return self.interval or self.check_in

    def _send(self, values: Mapping[str, Value], after: float) -> None:
        if self.noise and isinstance(value := values.get(self.measures), int | float):
            noisy = value + self.house.random.uniform(-self.noise, self.noise)
            values = {**values, self.measures: round(max(noisy, 0) if value >= 0 else noisy, 1)}
        super()._send(values, after)


class LuxSensor(Gauge):
    measures = "illuminance"
    usual_threshold = 1

    def truth(self) -> float:
        return self.room.lux


class Thermometer(Gauge):
    measures = "temperature"
    usual_threshold = 0.2

    def truth(self) -> float:
        return self.room.temperature

    def _drift(self) -> Drift:
        return self.room.heat


class Hygrometer(Gauge):
    measures = "humidity"
    usual_threshold = 1

    def truth(self) -> float:
        return self.room.humidity

    def _drift(self) -> Drift:
        return self.room.damp


class PowerMeter(Gauge):
    """A meter for the power of its room or, if it has no room, of the whole house."""

    measures = "power"

    def _install(self) -> None:
        super()._install()
        if self.place is self.house:
            self.house.meters.append(self)

    def truth(self) -> float:
        return self.place.watts


@dataclass(eq=False, repr=False)
class FlowMeter(Gauge):
    valve: Valve | Relay

    measures = "volume_flow_rate"
    unit = "L/min"

    def _install(self) -> None:
        super()._install()
        self.house.meters.append(self)

    def truth(self) -> float:
        return self.valve.flow


@dataclass(eq=False, repr=False, kw_only=True)
class MotionSensor(Sensor):
    clears_after: float = 30
    """Seconds after the last movement."""

    measures = "occupancy"

    def truth(self) -> bool:
        still_for = self.room.still_for
        return still_for is None or still_for <= self.clears_after

    def steady_for(self) -> float:
        still_for = self.room.still_for
        return self.clears_after - still_for if still_for is not None and self.truth() else math.inf


class LeakSensor(Sensor):
    measures = "moisture"

    def truth(self) -> bool:
        return self.room.wet


class SmokeAlarm(Sensor):
    measures = "smoke"

    def truth(self) -> bool:
        return self.room.smoky


@dataclass(eq=False, repr=False)
class Contact(Sensor):
    """A door or window with a sensor on it. An open window lets the weather in."""

    kind: Literal["door", "window"] = "door"
    _: KW_ONLY
    open: ReactiveAttribute[bool] = ReactiveAttribute(False)

    measures = "open"

    def truth(self) -> bool:
        return self.open

    def state(self) -> dict[str, Value]:
        return dict.fromkeys(("open", self.kind), super().state()["open"])

    def effect(self) -> Effect:
        return Effect(opening=self.open and self.kind == "window")

    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "binary_sensor", dict.fromkeys(("open", self.kind), BOOLEAN))


class Button(Device):
    ACTIONS: ClassVar[tuple[str, ...]] = ("single", "double", "hold")

    def press(self, action: str = "single") -> None:
        if self.reachable and not self.silent:
            for face in self.house.faces:
                face.happened(self, {"pressed": True, "action": action})

    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "button", {"pressed": PRESSED, "action": replace(ACTION, options=self.ACTIONS)})
