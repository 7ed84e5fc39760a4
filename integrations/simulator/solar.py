"""What makes and stores power."""

# ruff: noqa: RUF009  (a Cause is a descriptor, not a shared default)

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from engine_sdk import PropertySpec, Value, ValueKind
from engine_sdk.properties import quantity
from integrations.simulator.actuator import Actuator
from integrations.simulator.device import Device, SimulatedPart
from integrations.simulator.house import Effect
from integrations.simulator.physics import ReactiveAttribute


@dataclass(eq=False, repr=False, kw_only=True)
class SolarPanel(Device):
    """What it makes counts against what the house draws, so the house's meter can go below zero."""

    output: ReactiveAttribute[float] = ReactiveAttribute(0.0)
    """Watts."""

    def effect(self) -> Effect:
        return Effect(watts=-self.output * self.powered)


@dataclass(eq=False, repr=False, kw_only=True)
class Battery(Actuator):
    """A home battery.

    It charges at the watts that it is set to, or discharges if they are negative. It keeps no reserve of its own.
    """

    kwh: float = 10
    max_watts: float = 3000
    efficiency: float = 0.9
    """The share of what it takes that it stores."""
    percent: ReactiveAttribute[float] = ReactiveAttribute(50.0)
    """As of the last change in the house. It reports whole ones."""
    forced: ReactiveAttribute[Value] = ReactiveAttribute(None)
    """The percent it reports whatever the truth, or None."""
    value: float = 0
    meter: bool = True

    def _install(self) -> None:
        super()._install()
        self.lowest = self.percent
        """The emptiest it has been."""
        self._flow = 0.0
        self._since = self.house.now

    def regulate(self) -> None:
        percent = self.percent + self._rate * (self.house.now - self._since)
        vars(self)["percent"] = min(max(percent, 0), 100)  # its own doing, which is no cause to react to
        self.lowest = min(self.lowest, self.percent)
        self._since = self.house.now
        able = self.powered and not self.broken and (self.percent < 100 if self.value > 0 else self.percent > 0)
        self._flow = min(max(self.value, -self.max_watts), self.max_watts) if able else 0

    def steady_for(self) -> float:
        if not self._rate:
            return math.inf
        return (math.floor(self.percent) + (self._rate > 0) - self.percent) / self._rate

    def state(self) -> dict[str, Value]:
        return {"value": self.value}

    def effect(self) -> Effect:
        return Effect(watts=self._flow)

    @property
    def _rate(self) -> float:
        """Percent a second."""
        return self._flow * (self.efficiency if self._flow > 0 else 1) / self.kwh / 36_000

    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "number", {"value": PropertySpec(ValueKind.NUMBER, "W")}, "home.number")

    def _parts(self) -> list[SimulatedPart]:
        return [*super()._parts(), SimulatedPart("battery", "sensor", {"battery": quantity("battery")})]

    def _readings(self) -> dict[str, Value]:
        return super()._readings() | {"battery": math.floor(self.percent) if self.forced is None else self.forced}

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        self.value = parameters["value"]
