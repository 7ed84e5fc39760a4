"""The things in a house that do something to it."""

# ruff: noqa: RUF009  (a Cause is a descriptor, not a shared default)

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from engine_sdk import Value
from engine_sdk.properties import BOOLEAN, COLOR, COLOR_TEMPERATURE, LEVEL, SETPOINT, TEXT, quantity
from integrations.simulator.actuator import Actuator, Switchable, rounded
from integrations.simulator.device import Device, SimulatedPart
from integrations.simulator.house import Effect
from integrations.simulator.physics import ReactiveAttribute

CURVES: Mapping[str, Callable[[float], float]] = {
    "linear": lambda level: level,
    "gamma": lambda level: level**2.2,
    "exponential": lambda level: (100**level - 1) / 99,
}
FADE_STEPS = 4


@dataclass(eq=False, repr=False, kw_only=True)
class Lamp(Switchable):
    """A lamp that lights its room and draws power."""

    max_lux: float = 300
    max_watts: float = 10
    standby_watts: float = 0
    dimmable: bool = True
    brightness: float = 100
    curve: Literal["linear", "gamma", "exponential"] = "linear"
    """How light and power follow brightness."""
    fade: float = 0
    """Seconds to reach a new brightness. It reports the levels on the way."""
    rounds_to: float = 0
    """Its brightness can only be a multiple of this."""
    color_temperature: float | None = None
    """Kelvin. None for a lamp of one colour."""
    color: str | None = None
    """As `#rrggbb`. None for a white lamp."""
    recalls: Mapping[str, float] = field(default_factory=dict)
    """What it takes on `recall_after` seconds after coming on, but for whatever it was told."""
    recall_after: float = 2
    power_on: Literal["on", "off", "previous"] = "on"

    @property
    def lux(self) -> float:
        return self.effect().lux

    def state(self) -> dict[str, Value]:
        state: dict[str, Value] = {"on": self.on}
        if self.dimmable:
            state["brightness"] = round(self.brightness, 1)
        if self.color_temperature is not None:
            state["color_temperature"] = self.color_temperature
        if self.color is not None:
            state["color"] = self.color
        return state

    def effect(self) -> Effect:
        output = CURVES[self.curve](self.brightness / 100) if self.working else 0
        standby = self.standby_watts * self.powered
        return Effect(watts=standby + (self.max_watts - standby) * output, lux=self.max_lux * output)

    def _main_part(self) -> SimulatedPart:
        specs = {"on": BOOLEAN, "brightness": LEVEL, "color_temperature": COLOR_TEMPERATURE, "color": COLOR}
        return SimulatedPart("", "light", {name: specs[name] for name in self.state()}, "home.light")

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        was_on = self.on
        start = self.brightness if was_on else 1
        target = parameters.get("brightness", self.brightness)
        target = min(rounded(target, self.rounds_to) or self.rounds_to, 100)
        super()._apply(parameters)
        self.color_temperature = parameters.get("color_temperature", self.color_temperature)
        self.color = parameters.get("color", self.color)
        if self.on and not was_on:
            self._later(self.recall_after, {name: self.recalls[name] for name in self.recalls.keys() - parameters})
        elif not self.on or parameters.keys() & self.recalls:
            self._side_effect.cancel()
        if self.fade and self.on:
            self.brightness = start
            self._glide("brightness", target, abs(target - start) / FADE_STEPS + 1e-9, self.fade / FADE_STEPS)
        else:
            self.brightness = target

    def _boot(self) -> None:
        super()._boot()
        if self.power_on == "on":
            self.brightness = 100


@dataclass(eq=False, repr=False, kw_only=True)
class Relay(Switchable):
    """A switch with something behind it: any load, a heater, a cooler or a solenoid valve."""

    load: ReactiveAttribute[float] = ReactiveAttribute(0.0)
    """Watts while it is on."""
    heat: float = 0
    """°C an hour while it is on; negative cools."""
    supply: ReactiveAttribute[float] = ReactiveAttribute(0.0)
    """Litres a minute while it is on."""

    @property
    def flow(self) -> float:
        return self.supply * self.working

    def effect(self) -> Effect:
        return Effect(watts=self.load, heat=self.heat) if self.working else Effect()

    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "switch", {"on": BOOLEAN}, "home.switch")


@dataclass(eq=False, repr=False, kw_only=True)
class Fan(Switchable):
    """A fan that swaps the room's air for outside air, so it cannot make the room drier than outside."""

    max_watts: float = 25
    speed: float = 100

    def state(self) -> dict[str, Value]:
        return {"on": self.on, "speed": self.speed}

    def effect(self) -> Effect:
        share = self.speed / 100 * self.working
        return Effect(watts=self.max_watts * share, extraction=share)

    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "fan", {"on": BOOLEAN, "speed": LEVEL}, "home.fan")

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        self.on = parameters.get("on", parameters.get("speed") != 0)
        self.speed = parameters.get("speed") or self.speed


@dataclass(eq=False, repr=False, kw_only=True)
class Thermostat(Actuator):
    """A thermostat that holds the room within a quarter of a degree of its setpoint, as far as it can."""

    mode: str = "heat"
    modes: tuple[str, ...] = ("off", "heat")
    """Any of off, heat and cool."""
    setpoint: float = 20
    heat: float = 4
    """°C an hour, either way."""
    load: float = 0
    mode_setpoints: Mapping[str, float] = field(default_factory=dict)
    """By mode, the setpoint that it takes on `shift_after` seconds after changing to it, whatever it was told."""
    shift_after: float = 20

    SWING: ClassVar[float] = 0.25
    REPORTED_CHANGE: ClassVar[float] = 0.2
    SETPOINTS: ClassVar[tuple[float, float]] = (5, 35)

    def _install(self) -> None:
        super()._install()
        self.running = False

    @property
    def accepts(self) -> set[str]:
        return {"mode", "setpoint"}

    @property
    def _direction(self) -> int:
        return {"heat": 1, "cool": -1}.get(self.mode, 0) if self.powered else 0

    @property
    def _turning_point(self) -> float:
        return self.setpoint + self._direction * (self.SWING if self.running else -self.SWING)

    def regulate(self) -> None:
        self.running = (self._turning_point - self.room.temperature) * self._direction > 0

    def steady_for(self) -> float:
        said = self._said.get("temperature")
        levels = (said - self.REPORTED_CHANGE, said + self.REPORTED_CHANGE) if isinstance(said, int | float) else ()
        return self.room.heat.seconds_until(self._turning_point, *levels)

    def state(self) -> dict[str, Value]:
        action = f"{self.mode}ing" if self.running else "idle" if self._direction else "off"
        temperature = round(self.room.temperature, 1)
        return {"mode": self.mode, "setpoint": self.setpoint, "temperature": temperature, "action": action}

    def effect(self) -> Effect:
        working = self.running and not self.broken
        return Effect(watts=self.load, heat=self.heat * self._direction) if working else Effect()

    def _main_part(self) -> SimulatedPart:
        mode = replace(TEXT, options=self.modes)
        properties = {"mode": mode, "setpoint": SETPOINT, "temperature": quantity("temperature"), "action": TEXT}
        return SimulatedPart("", "climate", properties, "home.climate", limits={"setpoint": self.SETPOINTS})

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        if (mode := parameters.get("mode", self.mode)) in self.modes and mode != self.mode:
            self.mode = mode
            self._later(
                self.shift_after, {"setpoint": self.mode_setpoints[mode]} if mode in self.mode_setpoints else {}
            )
        self.setpoint = parameters.get("setpoint", self.setpoint)
        self.regulate()


@dataclass(eq=False, repr=False, kw_only=True)
class Siren(Switchable):
    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "siren", {"on": BOOLEAN}, "home.siren")


@dataclass(eq=False, repr=False, kw_only=True)
class Humidifier(Switchable):
    """A humidifier or dehumidifier that works, while it is on, until the room is at its target."""

    target_humidity: float = 50
    dries: bool = False
    """It is a dehumidifier."""
    load: float = 30

    SWING: ClassVar[float] = 1
    TARGETS: ClassVar[tuple[float, float]] = (30, 80)

    def _install(self) -> None:
        super()._install()
        self.running = False

    @property
    def _direction(self) -> int:
        return -1 if self.dries else 1

    @property
    def _turning_point(self) -> float:
        return self.target_humidity + self._direction * (self.SWING if self.running else -self.SWING)

    def regulate(self) -> None:
        self.running = self.working and (self._turning_point - self.room.humidity) * self._direction > 0

    def steady_for(self) -> float:
        return self.room.damp.seconds_until(self._turning_point)

    def state(self) -> dict[str, Value]:
        return {"on": self.on, "target_humidity": self.target_humidity}

    def effect(self) -> Effect:
        return Effect(watts=self.load, moisture=self._direction) if self.running else Effect()

    def _main_part(self) -> SimulatedPart:
        properties = {"on": BOOLEAN, "target_humidity": LEVEL}
        limits = {"target_humidity": self.TARGETS}
        does = "dry" if self.dries else "humidify"
        return SimulatedPart("", "humidifier", properties, "home.humidifier", limits=limits, attributes={"does": does})

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        self.on = parameters.get("on", self.on)
        self.target_humidity = parameters.get("target_humidity", self.target_humidity)


@dataclass(eq=False, repr=False, kw_only=True)
class WaterHeater(Actuator):
    """A water heater that draws its load in every mode but `off`. The water itself is not simulated."""

    mode: str = "off"
    setpoint: float = 55
    load: float = 2000

    MODES: ClassVar[tuple[str, ...]] = ("off", "eco", "performance")
    SETPOINTS: ClassVar[tuple[float, float]] = (40, 75)

    def state(self) -> dict[str, Value]:
        return {"mode": self.mode, "setpoint": self.setpoint}

    def effect(self) -> Effect:
        return Effect(watts=self.load * (self.mode != "off" and self.powered and not self.broken))

    def _main_part(self) -> SimulatedPart:
        properties = {"mode": replace(TEXT, options=self.MODES), "setpoint": SETPOINT}
        return SimulatedPart("", "water_heater", properties, "home.water_heater", limits={"setpoint": self.SETPOINTS})

    def _apply(self, parameters: Mapping[str, Any]) -> None:
        if parameters.get("mode") in self.MODES:
            self.mode = parameters["mode"]
        self.setpoint = parameters.get("setpoint", self.setpoint)


@dataclass(eq=False, repr=False, kw_only=True)
class Load(Device):
    """A load that no hub can switch, such as an oven. A hub sees it only if it has a `meter`."""

    load: ReactiveAttribute[float] = ReactiveAttribute(0.0)
    """Watts."""

    def effect(self) -> Effect:
        return Effect(watts=self.load * self.powered)
