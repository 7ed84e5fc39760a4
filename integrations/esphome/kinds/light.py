"""A light. Each of its colour modes is a set of capabilities, and a state holds only for the mode that it names."""

from collections.abc import Mapping
from typing import Any

import aioesphomeapi as api
from aioesphomeapi import LightColorCapability as Can
from aioesphomeapi import LightInfo

from engine_sdk import Value, colour
from engine_sdk.properties import BOOLEAN, COLOR, COLOR_TEMPERATURE, LEVEL, TRANSITION
from integrations.esphome.kinds.kind import EsphomeKind, percent

_TUNABLE = Can.COLOR_TEMPERATURE | Can.COLD_WARM_WHITE
_MIREDS = 1e6  # divided by kelvins


class EsphomeLight(EsphomeKind):
    platform = "light"
    info_type = LightInfo
    state_type = api.LightState
    _colour_asked: str | None = None

    def describe(self) -> None:
        info = self.info
        self._modes = sorted(map(int, info.supported_color_modes_compat(self.version)), key=int.bit_count)
        self.properties["on"] = BOOLEAN
        if self._mode_with(Can.BRIGHTNESS):
            self.properties["brightness"] = LEVEL
            self.limits["transition"] = TRANSITION
        if self._mode_with(_TUNABLE) and 1 < info.min_mireds < info.max_mireds < _MIREDS:
            self.properties["color_temperature"] = COLOR_TEMPERATURE
            self.limit("color_temperature", round(_MIREDS / info.max_mireds), round(_MIREDS / info.min_mireds))
        if self._mode_with(Can.RGB):
            self.properties["color"] = COLOR

    def read(self, state: api.LightState) -> Mapping[str, Value]:
        mode = int(state.color_mode or max(self._modes, default=0))
        values: dict[str, Value] = {"on": state.state, "brightness": percent(state.brightness)}
        if mode & _TUNABLE and not (mode & Can.RGB and state.color_brightness):
            values["color_temperature"] = round(_MIREDS / state.color_temperature) if state.color_temperature else None
        elif mode & Can.RGB:
            values["color"] = self._colour(state, mode)
        return values

    def command(self, client: api.APIClient, parameters: Mapping[str, Any]) -> None:
        asked: dict[str, Any] = {"state": parameters.get("on", True), "transition_length": parameters.get("transition")}
        if asked["state"]:
            asked |= {"brightness": parameters["brightness"] / 100} if "brightness" in parameters else {}
            if "color" in parameters:
                asked |= self._in_colour(parameters["color"])
            elif "color_temperature" in parameters:
                asked |= self._in_white(parameters["color_temperature"])
        client.light_command(**asked, **self.address)

    def _mode_with(self, capabilities: int) -> int:
        """The simplest mode with any of them, or 0."""
        return next((mode for mode in self._modes if mode & capabilities), 0)

    def _in_colour(self, color: str) -> dict[str, Any]:
        self._colour_asked, mode = color, self._mode_with(Can.RGB)
        rgb = tuple(channel / 255 for channel in colour.encode(color, "rgb"))
        whites = {"white": 0} if mode & Can.WHITE else {}
        whites |= {"cold_white": 0, "warm_white": 0} if mode & Can.COLD_WARM_WHITE else {}
        return {"color_mode": mode, "rgb": rgb, "color_brightness": 1, **whites}

    def _in_white(self, kelvins: float) -> dict[str, Any]:
        mode = self._mode_with(_TUNABLE)
        others = {"white": 1} if mode & Can.WHITE else {}
        others |= {"color_brightness": 0} if mode & Can.RGB else {}
        return {"color_mode": mode, "color_temperature": _MIREDS / kelvins, **others}

    def _colour(self, state: api.LightState, mode: int) -> str | None:
        white = state.white if mode & Can.WHITE else 0
        white = max(state.cold_white, state.warm_white) if mode & Can.COLD_WARM_WHITE else white
        share = state.color_brightness if state.color_mode else 1  # before there were modes, it was not sent
        seen = colour.decode([*(share * channel for channel in (state.red, state.green, state.blue)), white], "rgbw")
        asked = self._colour_asked
        return asked if seen and asked and colour.resembles(seen, asked, "rgb") else seen
