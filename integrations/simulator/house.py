"""The house and its rooms: what is really so, whatever any device or hub says. Times are the event loop's."""

# ruff: noqa: RUF009  (a Cause is a descriptor, not a shared default)

import asyncio
import math
import random
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

from engine_sdk import Value
from integrations.simulator.physics import Drift, OneShotTimer, ReactiveAttribute

# The share of the gap with the outside (or, for a shower, with saturation) that each would close in an hour.
WALLS = 1 / 8
OPEN_WINDOW = 1.0
DRAUGHT = 0.5
FAN = 6.0
SHOWER = 12.0
HUMIDIFIER = 1.0
JUST_AFTER = 0.01  # seconds, so that a level has been passed and not merely reached

_Kind = TypeVar("_Kind")
_Device_contra = TypeVar("_Device_contra", contravariant=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class Faults:
    """What happens to commands and their echoes. Chances are from 0 to 1, drawn from the house's seed."""

    loss: float = 0
    """The chance that a command never arrives."""
    delay: float = 0.05
    jitter: float = 0
    """A command takes `delay` seconds and up to this many more. Commands to one device stay in order."""
    late: float = 0
    """The chance that an echo is held up, and so may follow newer reports."""
    duplicate: float = 0
    """The chance that an echo comes a second time."""
    lateness: float = 5
    """The most seconds by which a late or second echo trails."""


class Effect(NamedTuple):
    """What a device is doing to its room."""

    watts: float = 0
    lux: float = 0
    heat: float = 0
    """°C an hour; negative cools."""
    extraction: float = 0
    """1 is a fan at full speed."""
    opening: float = 0
    """1 is a window wide open."""
    daylight: float = 1
    """The share it lets in."""
    moisture: float = 0
    """1 is a humidifier at work, and -1 a dehumidifier."""


class RoomDevice(Protocol):
    """What the house and its rooms need of a device. `Device` is the one that there is."""

    @property
    def on_mains(self) -> bool: ...
    def effect(self) -> Effect: ...
    def regulate(self) -> None: ...
    def notice(self) -> None: ...
    def steady_for(self) -> float: ...
    def stall(self, seconds: float) -> None: ...
    def cut_power(self) -> None: ...
    def restore_power(self) -> None: ...


class Face(Protocol[_Device_contra]):
    """A way for a hub to hear the house's devices, such as over MQTT or as a Homey."""

    def announced(self, device: _Device_contra) -> None:
        """The device is new, or has a new name or address."""

    def reported(self, device: _Device_contra, values: Mapping[str, Value]) -> None: ...

    def happened(self, device: _Device_contra, values: Mapping[str, Value]) -> None: ...

    def rebooted(self, device: _Device_contra) -> None: ...


@dataclass(eq=False, repr=False, kw_only=True)
class House:
    """The simulated house. It runs on the current event loop, whether or not a hub is listening."""

    seed: int = 0
    faults: Faults = field(default_factory=Faults)
    """For every device that has none of its own."""
    outside_temperature: ReactiveAttribute[float] = ReactiveAttribute(20.0)
    outside_humidity: ReactiveAttribute[float] = ReactiveAttribute(50.0)

    def __post_init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.random = random.Random(self.seed)
        self.rooms: dict[str, Room] = {}
        self.devices: dict[str, RoomDevice] = {}
        """By the name each was built with."""
        self.faces: list[Face[Any]] = []
        self.meters: list[RoomDevice] = []
        """The devices that a change in any room may concern."""
        self.peak_watts = 0.0
        self._timers: list[OneShotTimer] = []
        self.elsewhere = Room(self, "")
        """Where the devices without a room are."""

    def room(
        self, name: str, *, daylight: float = 0, temperature: float | None = None, humidity: float | None = None
    ) -> "Room":
        """Add a room. Its air starts as the outside's unless given."""
        room = Room(self, name, daylight=daylight)
        if temperature is not None:
            room.temperature = temperature
        if humidity is not None:
            room.humidity = humidity
        return room

    def find(self, kind: type[_Kind], name: str) -> _Kind:
        if not isinstance(device := self.devices.get(name), kind):
            raise LookupError(f"the house has no {kind.__name__} called {name!r}")
        return device

    def find_all(self, kind: type[_Kind]) -> list[_Kind]:
        return [device for device in self.devices.values() if isinstance(device, kind)]

    @property
    def now(self) -> float:
        return self.loop.time()

    @property
    def watts(self) -> float:
        return sum(room.watts for room in self.rooms.values())

    def cut_power(self) -> None:
        """Everything without a battery goes dead."""
        for device in self.devices.values():
            if device.on_mains:
                device.cut_power()

    def stall(self, seconds: float) -> None:
        """Every device's reports are held up for this long, and then arrive in a burst."""
        for device in self.devices.values():
            device.stall(seconds)

    def restore_power(self) -> None:
        for device in self.devices.values():
            device.restore_power()

    def changed(self) -> None:
        for room in self.rooms.values():
            room.changed()

    def timer(self) -> OneShotTimer:
        self._timers.append(OneShotTimer(self.loop))
        return self._timers[-1]

    def close(self) -> None:
        """Stop its clocks."""
        for timer in self._timers:
            timer.cancel()


@dataclass(eq=False, repr=False)
class Room:
    """A room's light, air and people, which follow from what its devices do."""

    house: House
    name: str
    _: KW_ONLY
    daylight: ReactiveAttribute[float] = ReactiveAttribute(0.0)
    """Lux, with every cover open."""
    showering: ReactiveAttribute[bool] = ReactiveAttribute(False)
    wet: ReactiveAttribute[bool] = ReactiveAttribute(False)
    """There is water on the floor."""
    smoky: ReactiveAttribute[bool] = ReactiveAttribute(False)

    def __post_init__(self) -> None:
        if self.house.rooms.setdefault(self.name, self) is not self:
            raise ValueError(f"the house already has a room called {self.name!r}")
        self.devices: list[RoomDevice] = []
        self.lux = self.watts = self.peak_watts = 0.0
        self.people = 0
        self.heat = Drift(self.house.outside_temperature, self.house.loop.time)
        self.damp = Drift(self.house.outside_humidity, self.house.loop.time)
        self._restless = False
        self._moved_at = -math.inf
        self._fidget, self._next_change = self.house.timer(), self.house.timer()
        self.changed()

    @property
    def temperature(self) -> float:
        return self.heat.value

    @temperature.setter
    def temperature(self, degrees: float) -> None:
        self.heat.value = degrees
        self.changed()

    @property
    def humidity(self) -> float:
        return self.damp.value

    @humidity.setter
    def humidity(self, percent: float) -> None:
        self.damp.value = percent
        self.changed()

    @property
    def still_for(self) -> float | None:
        """Seconds since anyone moved; None while someone keeps moving."""
        return None if self._restless else self.house.now - self._moved_at

    def enter(self, *, moving_every: float | None = None) -> None:
        """Someone comes in, and keeps moving or stirs only every so many seconds."""

        def stir() -> None:
            self._fidget.start(moving_every, stir)
            self.move()

        self.people += 1
        self._restless = moving_every is None
        stir()

    def move(self) -> None:
        self._moved_at = self.house.now
        self.changed()

    def leave(self) -> None:
        self.people = max(self.people - 1, 0)
        if not self.people:
            self._fidget.cancel()
            if self._restless:
                self._restless = False
                self._moved_at = self.house.now
        self.changed()

    def changed(self) -> None:
        """Work out the room anew, let its devices notice, and sleep until one of them next could."""
        house = self.house
        for device in self.devices:
            device.regulate()
        self._settle()
        self.peak_watts = max(self.peak_watts, self.watts)
        house.peak_watts = max(house.peak_watts, house.watts)
        for device in (*self.devices, *house.meters):
            device.notice()
        wait = min((device.steady_for() for device in self.devices), default=math.inf)
        self._next_change.start(wait + JUST_AFTER, self.changed)

    def _settle(self) -> None:
        effects = [device.effect() for device in self.devices]
        shaded = self.daylight * math.prod(effect.daylight for effect in effects)
        self.lux = shaded + sum(effect.lux for effect in effects)
        self.watts = sum(effect.watts for effect in effects)
        airing = OPEN_WINDOW * sum(effect.opening for effect in effects)
        warming = sum(effect.heat for effect in effects)
        self.heat.pull((self.house.outside_temperature + warming / (WALLS + airing), WALLS + airing))
        airing += DRAUGHT + FAN * sum(effect.extraction for effect in effects)
        misting = ((100 * (effect.moisture > 0), HUMIDIFIER) for effect in effects if effect.moisture)
        self.damp.pull((self.house.outside_humidity, airing), (100, SHOWER * self.showering), *misting)
