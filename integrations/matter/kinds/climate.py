"""Thermostats, radiator valves and air conditioners."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine_sdk import ContractError, Value
from engine_sdk.properties import TEXT, quantity, setpoint
from integrations.matter.clusters import ON, Attribute, Cluster
from integrations.matter.kinds.kind import Invoke, MatterKind, Order, Write, choice, divided, word_for

_TEMPERATURE, _OCCUPIED, SYSTEM_MODE, _RUNNING = ((Cluster.THERMOSTAT, number) for number in (0, 2, 28, 41))
_HEATS = 1
_COOLS = 2
_CHOOSES = 32
_HIDES_TEMPERATURE = 64
_MODES = {"off": 0, "heat_cool": 1, "cool": 3, "heat": 4, "emergency_heat": 5, "precool": 6, "fan_only": 7, "dry": 8}
# either stage
_HEATING = 0b1001
_COOLING = 0b10010
# For each way: its setpoint, and the one that holds while the thermostat finds the room empty.
_SETPOINTS = {"heat": (18, 20), "cool": (17, 19)}
# For each way: the least and the most that the owner has set, and then those of the maker.
_LIMITS = {"heat": ((21, 3), (22, 4)), "cool": ((23, 5), (24, 6))}


class MatterClimate(MatterKind):
    """The setpoint is the one for heating or for cooling, as the mode says. Matter counts in hundredths of a degree."""

    entity_type = "climate"
    found_by = SYSTEM_MODE
    state = SYSTEM_MODE, ON, *((Cluster.THERMOSTAT, number) for pair in _SETPOINTS.values() for number in pair)

    def describe(self) -> None:
        features = self.endpoint.features(Cluster.THERMOSTAT)
        self._ways = [way for way, bit in (("heat", _HEATS), ("cool", _COOLS)) if features & bit]
        self.properties["mode"] = choice(("off", *self._ways, *(["heat_cool"] if features & _CHOOSES else [])))
        self.properties["setpoint"] = setpoint(0)
        least, most = ([self._first_of(_LIMITS[way][end]) for way in self._ways] for end in (0, 1))
        self.limit("setpoint", min(filter(None, least), default=None), max(filter(None, most), default=None))
        if not features & _HIDES_TEMPERATURE:
            self.properties["temperature"] = quantity("temperature")
        if _RUNNING in self.endpoint.values:
            self.properties["action"] = TEXT

    def read(self) -> Mapping[str, Value]:
        endpoint = self.endpoint
        mode = self._mode()
        target = self._target(mode)
        running = endpoint.integer(_RUNNING)
        resting = "off" if mode == "off" else "idle"
        return {
            "mode": mode,
            "setpoint": target and divided(endpoint.number(target), 100),
            "temperature": divided(endpoint.number(_TEMPERATURE), 100),
            "action": None
            if running is None
            else ("heating" if running & _HEATING else "cooling" if running & _COOLING else resting),
        }

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        mode = self.chosen("mode", parameters) if "mode" in parameters else self._mode()
        if "mode" in parameters:
            has_switch = ON in self.endpoint.values
            if has_switch:
                yield Invoke(Cluster.ON_OFF, "Off" if mode == "off" else "On")
            if mode and not (has_switch and mode == "off"):
                yield Write(SYSTEM_MODE, _MODES[mode])
        if "setpoint" in parameters:
            if not (target := self._target(mode)):
                raise ContractError("it has a setpoint only in the modes heat and cool")
            yield Write(target, round(parameters["setpoint"] * 100))

    def _mode(self) -> str | None:
        return "off" if self.endpoint.flag(ON) is False else word_for(self.endpoint.integer(SYSTEM_MODE), _MODES)

    def _target(self, mode: str | None) -> Attribute | None:
        way = self._ways[0] if self._ways and (mode == "off" or len(self._ways) == 1) else mode
        if way not in _SETPOINTS:
            return None
        occupied, empty = ((Cluster.THERMOSTAT, number) for number in _SETPOINTS[way])
        return empty if self.endpoint.integer(_OCCUPIED) == 0 and empty in self.endpoint.values else occupied

    def _first_of(self, numbers: tuple[int, ...]) -> float | None:
        found = (self.endpoint.number((Cluster.THERMOSTAT, number)) for number in numbers)
        return divided(next((value for value in found if value is not None), None), 100)
