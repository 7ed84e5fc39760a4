"""Thermostats and water heaters."""

import math
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

import aioesphomeapi as api
from aioesphomeapi import ClimateFeature, ClimateInfo, ClimateMode, WaterHeaterFeature, WaterHeaterInfo

from engine_sdk import ContractError, Value
from engine_sdk.properties import TEXT, quantity, setpoint
from engine_sdk.units import unit_for
from integrations.esphome.kinds.kind import EsphomeKind, choice, short

_TWO_POINTS = (
    ClimateFeature.SUPPORTS_TWO_POINT_TARGET_TEMPERATURE | ClimateFeature.REQUIRES_TWO_POINT_TARGET_TEMPERATURE
)


class _Heated(EsphomeKind):
    def has_setpoint(self, least: float, most: float, step: float) -> None:
        spec = setpoint(short(step * self.unit.factor) if 0 < step < math.inf else 0)
        self.properties["setpoint"] = replace(spec, step=None) if self.unit.zero else spec
        self.limit("setpoint", self.degrees(least), self.degrees(most))

    def describe(self) -> None:
        self.unit = unit_for(_word(self.info.temperature_unit) or "celsius", "temperature")
        self.properties["mode"] = choice(filter(None, map(_word, self.info.supported_modes)))

    def degrees(self, theirs: float) -> float:
        return self.unit.ours(short(theirs))


class EsphomeClimate(_Heated):
    """A thermostat. With two targets, its setpoint is the lower one while it heats and the upper one while it cools."""

    platform = "climate"
    info_type = ClimateInfo
    state_type = api.ClimateState

    def describe(self) -> None:
        super().describe()
        info = self.info
        features = info.supported_feature_flags_compat(self.version)
        self._has_two_points = bool(features & _TWO_POINTS)
        self.has_setpoint(info.visual_min_temperature, info.visual_max_temperature, info.visual_target_temperature_step)
        if features & ClimateFeature.SUPPORTS_CURRENT_TEMPERATURE:
            self.properties["temperature"] = quantity("temperature")
        if features & ClimateFeature.SUPPORTS_ACTION:
            self.properties["action"] = TEXT
        self._known = {
            "preset": {_word(preset): preset for preset in info.supported_presets_compat(self.version)},
            "fan_mode": {_word(fan_mode): fan_mode for fan_mode in info.supported_fan_modes},
        }
        for name, custom in ("preset", info.supported_custom_presets), ("fan_mode", info.supported_custom_fan_modes):
            if options := [*filter(None, self._known[name]), *custom]:
                self.properties[name] = choice(options)

    def read(self, state: api.ClimateState) -> Mapping[str, Value]:
        target = self._target(state.mode)
        return {
            "mode": _word(state.mode),
            "setpoint": self.degrees(getattr(state, target)) if target else None,
            "temperature": self.degrees(state.current_temperature),
            "action": _word(state.action),
            "preset": self._option("preset", state.custom_preset or _word(state.preset_compat(self.version))),
            "fan_mode": self._option("fan_mode", state.custom_fan_mode or _word(state.fan_mode)),
        }

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        asked: dict[str, Any] = {}
        if "mode" in parameters:
            asked["mode"] = ClimateMode[self.chosen("mode", parameters).upper()]
        if "setpoint" in parameters:
            asked |= self._targets(self.unit.theirs(parameters["setpoint"]), asked.get("mode"))
        for name in self._known.keys() & parameters.keys():
            option = self.chosen(name, parameters)
            asked |= {name: self._known[name][option]} if option in self._known[name] else {f"custom_{name}": option}
        client.climate_command(**asked, **self.address)

    def _option(self, name: str, said: str | None) -> str | None:
        return said if name in self.properties and said in self.properties[name].options else None

    def _target(self, mode: ClimateMode | None) -> str | None:
        """The field that holds the setpoint in this mode."""
        if not self._has_two_points:
            return "target_temperature"
        if mode is ClimateMode.OFF:
            mode = ClimateMode.HEAT if ClimateMode.HEAT in self.info.supported_modes else ClimateMode.COOL
        ends = {ClimateMode.HEAT: "target_temperature_low", ClimateMode.COOL: "target_temperature_high"}
        return ends.get(mode) if mode else None

    def _targets(self, wanted: float, mode: ClimateMode | None) -> dict[str, float]:
        """Two targets move together, so that the gap between them stays."""
        if not self._has_two_points:
            return {"target_temperature": wanted}
        target = self.state and self._target(self.state.mode if mode is None else mode)
        if not target:
            raise ContractError("it has a setpoint only in the modes heat and cool")
        gap = self.state.target_temperature_high - self.state.target_temperature_low
        if not gap >= 0:  # one of them has never been set
            return {target: wanted}
        low = wanted if target == "target_temperature_low" else wanted - gap
        return {"target_temperature_low": low, "target_temperature_high": low + gap}


class EsphomeWaterHeater(_Heated):
    platform = "water_heater"
    info_type = WaterHeaterInfo
    state_type = api.WaterHeaterState

    def describe(self) -> None:
        super().describe()
        info = self.info
        if not info.supported_modes:
            del self.properties["mode"]
        if info.supported_features & WaterHeaterFeature.SUPPORTS_TARGET_TEMPERATURE:
            self.has_setpoint(info.min_temperature, info.max_temperature, info.target_temperature_step)
        if info.supported_features & WaterHeaterFeature.SUPPORTS_CURRENT_TEMPERATURE:
            self.properties["temperature"] = quantity("temperature")

    def read(self, state: api.WaterHeaterState) -> Mapping[str, Value]:
        return {
            "mode": _word(state.mode),
            "setpoint": self.degrees(state.target_temperature),
            "temperature": self.degrees(state.current_temperature),
        }

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        mode = api.WaterHeaterMode[self.chosen("mode", parameters).upper()] if "mode" in parameters else None
        target = self.unit.theirs(parameters["setpoint"]) if "setpoint" in parameters else None
        client.water_heater_command(mode=mode, target_temperature=target, **self.address)


def _word(member: Enum | None) -> str | None:
    """Return the member's name in lower case, or None for a value that is newer than the library."""
    return None if member is None else member.name.lower()
