"""What all simulated devices share: a place, power, a link that can fail, and a record of the truth."""

# ruff: noqa: RUF009  (a Cause is a descriptor, not a shared default)

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from engine_sdk import AVAILABLE, PropertySpec, Value
from engine_sdk.properties import quantity
from integrations.simulator.house import Effect, House, Room
from integrations.simulator.physics import ReactiveAttribute

MAX_HISTORY = 5_000  # entries in each of a device's records; older ones are dropped


class SimulatedPart(NamedTuple):
    """What a hub sees as one entity. No two parts of a device share a property."""

    name: str
    entity_type: str
    properties: Mapping[str, PropertySpec]
    family: str | None = None
    diagnostic: bool = False
    limits: Mapping[str, tuple[float, float]] = {}
    attributes: Mapping[str, str] = {}
    also: tuple[str, ...] = ()
    """Further families."""


class PastState(NamedTuple):
    at: float
    state: Mapping[str, Any]


@dataclass(eq=False, repr=False)
class Device:
    """Building one installs it in a room or, given the house itself, in none."""

    place: Room | House
    name: str
    _: KW_ONLY
    suggests_area: bool = True
    check_in: float | None = 3600
    """After this many seconds with nothing to say, it says everything again."""
    silent_after: float | None = None
    """The expiry it announces."""
    meter: bool = False
    """It reports the power it draws."""
    reports_reboot: bool = False
    battery: ReactiveAttribute[float | None] = ReactiveAttribute(None)
    """Percent. None runs on the mains."""
    silent: ReactiveAttribute[bool] = ReactiveAttribute(False)
    """It says nothing, yet is not known to be gone."""

    def __post_init__(self) -> None:
        self.room = self.place if isinstance(self.place, Room) else self.place.elsewhere
        self.house = self.room.house
        if self.house.devices.setdefault(self.name, self) is not self:
            raise ValueError(f"the house already has a device called {self.name!r}")
        self.id = self.address = self.name
        self.powered = self.connected = True
        self.peak_watts = 0.0
        self.history: deque[PastState] = deque(maxlen=MAX_HISTORY)
        """Its true state and watts, each time they changed."""
        self.retained: dict[str, Value] = {AVAILABLE: True}
        """The last that was heard of each property, as a broker would keep it."""
        self._said: dict[str, Value] = {}
        self._linked = True
        self._check_in = self.house.timer()
        self._stall = self.house.timer()
        self._held_up: list[Mapping[str, Value]] | None = None
        self._install()
        self.parts = self._parts()
        self.room.devices.append(self)
        self._announce()
        self.changed()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} {self.state()}>"

    @property
    def area(self) -> str | None:
        return self.room.name if self.suggests_area and self.room.name else None

    @property
    def on_mains(self) -> bool:
        return self.battery is None

    @property
    def reachable(self) -> bool:
        return self.powered and self.connected

    @property
    def watts(self) -> float:
        return self.effect().watts

    def spans(self, name: str = "on") -> list[tuple[float, float]]:
        """Return the spans in which a key of the device's history was true. One that still lasts ends at infinity."""
        spans: list[tuple[float, float]] = []
        for at, state in self.history:
            lasting = bool(spans) and spans[-1][1] == math.inf
            if state[name] and not lasting:
                spans.append((at, math.inf))
            elif lasting and not state[name]:
                spans[-1] = (spans[-1][0], at)
        return spans

    def drop_out(self) -> None:
        """Take the device off the network. It carries on as it was."""
        self.connected = False
        self._relink()

    def come_back(self, *, name: str | None = None, address: str | None = None) -> None:
        """Put the device back on the network, under the same identity whatever it is now called."""
        if name or address:
            self.name = name or self.name
            self.address = address or self.address
            self._announce()
        self.connected = True
        self._relink()

    def stall(self, seconds: float) -> None:
        """What it reports is held up for this long, and then arrives all at once, in order."""

        def release() -> None:
            messages = self._held_up or []
            self._held_up = None
            for values in messages:
                self._deliver(values)

        self._held_up = self._held_up or []
        self._stall.start(seconds, release)

    def cut_power(self) -> None:
        if self.powered:
            self.powered = False
            self._lose_power()
            self._relink()

    def restore_power(self) -> None:
        if self.powered:
            return
        self.powered = True
        self._boot()
        if self.reports_reboot and self.connected:
            for face in self.house.faces:
                face.rebooted(self)
        self._relink()

    def changed(self) -> None:
        self.room.changed()

    def notice(self) -> None:
        """Record the truth, and report whatever is news."""
        watts = self.watts
        self.peak_watts = max(self.peak_watts, watts)
        truth = {**self._true_state(), "watts": watts}
        if not self.history or self.history[-1].state != truth:
            self.history.append(PastState(self.house.now, truth))
        readings = self._readings()
        said = self._said
        if news := {key: value for key, value in readings.items() if key not in said or self._is_news(key, value)}:
            self._say(news)

    # What a kind of device fills in.

    def state(self) -> dict[str, Value]:
        """The properties of its main part, as they are now."""
        return {}

    def _true_state(self) -> dict[str, Value]:
        """What its history keeps."""
        return self.state()

    def effect(self) -> Effect:
        return Effect()

    def regulate(self) -> None:
        """Act on the room of its own accord."""

    def steady_for(self) -> float:
        """Seconds until it will have something to do or say, if the room is left alone."""
        return math.inf

    def _install(self) -> None: ...

    def _main_part(self) -> SimulatedPart | None:
        return None

    def _lose_power(self) -> None: ...

    def _boot(self) -> None: ...

    def _reported_state(self) -> dict[str, Value]:
        return self.state()

    def _is_news(self, name: str, value: Value) -> bool:
        return value != self._said[name]

    # The link.

    def _parts(self) -> list[SimulatedPart]:
        parts = [main] if (main := self._main_part()) else []
        if self.meter:
            parts.append(SimulatedPart("power" if parts else "", "sensor", {"power": quantity("power")}))
        if self.battery is not None:
            parts.append(SimulatedPart("battery", "sensor", {"battery": quantity("battery")}, diagnostic=True))
        return parts

    def _readings(self) -> dict[str, Value]:
        readings = self._reported_state()
        if self.meter:
            readings["power"] = round(self.watts, 1)
        if self.battery is not None:
            readings["battery"] = self.battery
        return readings

    def _announce(self) -> None:
        for face in self.house.faces:
            face.announced(self)

    def _relink(self) -> None:
        if self._linked != self.reachable:
            self._linked = self.reachable
            self._said.clear()
            self._deliver({AVAILABLE: self.reachable})
        self.changed()

    def _say_everything(self) -> None:
        self._say(self._readings())

    def _say(self, values: Mapping[str, Value], after: float = 0) -> None:
        if self.silent or not self.reachable:
            self._said.clear()  # so that all is news once it can speak again
            return
        if values.keys() >= self._said.keys():  # a lively meter must not keep the rest of the device from checking in
            self._check_in.start(self._patience(), self._say_everything)
        self._said.update(values)
        self._send(values, after)

    def _patience(self) -> float | None:
        return self.check_in

    def _send(self, values: Mapping[str, Value], after: float) -> None:
        if after:
            self.house.loop.call_later(after, self._arrive, values)
        else:
            self._deliver(values)

    def _arrive(self, values: Mapping[str, Value]) -> None:
        if self.reachable:
            self._deliver(values)

    def _deliver(self, values: Mapping[str, Value]) -> None:
        if self._held_up is not None:
            self._held_up.append(values)
            return
        self.retained.update(values)
        for face in self.house.faces:
            face.reported(self, values)
