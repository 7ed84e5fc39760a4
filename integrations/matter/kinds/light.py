"""A light: the clusters for on and off, level and colour."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine_sdk import Value, colour
from engine_sdk.properties import BOOLEAN, COLOR, COLOR_TEMPERATURE, LEVEL, TRANSITION
from integrations.matter.clusters import DIMMABLE_LIGHTS, ON, Cluster
from integrations.matter.kinds.kind import Invoke, MatterKind, Order

_LEVEL, _MIN_LEVEL, _MAX_LEVEL = ((Cluster.LEVEL, number) for number in (0, 2, 3))
_HUE, _SATURATION, _X, _Y, _MIREDS, _MODE = ((Cluster.COLOR, number) for number in (0, 1, 3, 4, 7, 8))
_MIN_MIREDS = (Cluster.COLOR, 0x400B)
_MAX_MIREDS = (Cluster.COLOR, 0x400C)
_HAS_HUE = 1
_HAS_XY = 8
_HAS_WHITES = 16
_IN_HUE = 0
_IN_XY = 1
_IN_WHITE = 2
_FULL = 254
_XY_FULL = 65536
_MILLION = 1e6  # mireds times kelvins
_EVEN_IF_OFF = {"optionsMask": 1, "optionsOverride": 1}


class MatterLight(MatterKind):
    entity_type = "light"
    state = ON, _LEVEL, _HUE, _SATURATION, _X, _Y, _MIREDS, _MODE

    def describe(self) -> None:
        endpoint = self.endpoint
        self._features = endpoint.features(Cluster.COLOR)
        self.properties["on"] = BOOLEAN
        # A plain lamp may have the cluster only so that it can follow a group.
        if _LEVEL in endpoint.values and endpoint.types & DIMMABLE_LIGHTS:
            self.properties["brightness"] = LEVEL
            self.limits["transition"] = TRANSITION
            self._lowest = (endpoint.integer(_MIN_LEVEL) or 1) + 1  # a move to the very least switches it off
            highest = min(endpoint.integer(_MAX_LEVEL) or _FULL, _FULL)
            self.limit("brightness", max(round(self._lowest / _FULL * 100), 1), round(highest / _FULL * 100))
        if self._features & _HAS_WHITES:
            self.properties["color_temperature"] = COLOR_TEMPERATURE
            coolest = max(endpoint.integer(_MIN_MIREDS) or 0, 100)
            warmest = min(endpoint.integer(_MAX_MIREDS) or 1000, 1000)
            self.limit("color_temperature", round(_MILLION / warmest), round(_MILLION / coolest))
        if self._features & (_HAS_HUE | _HAS_XY):
            self.properties["color"] = COLOR

    def read(self) -> Mapping[str, Value]:
        endpoint = self.endpoint
        level = endpoint.number(_LEVEL)
        mode = endpoint.integer(_MODE)
        mireds = endpoint.number(_MIREDS)
        is_white = mode == _IN_WHITE or "color" not in self.properties
        return {
            "on": endpoint.flag(ON),
            "brightness": None if level is None else round(level / _FULL * 100, 1),
            "color_temperature": round(_MILLION / mireds) if mireds and mireds >= 1 and is_white else None,
            "color": self._colour(mode),
        }

    def orders(self, parameters: Mapping[str, Any]) -> Iterator[Order]:
        if not parameters.get("on", True):
            yield Invoke(Cluster.ON_OFF, "Off")
            return
        fade = {"transitionTime": round(parameters.get("transition", 0) * 10), **_EVEN_IF_OFF}
        if "color" in parameters:  # first, so that it does not light up in its old colour
            yield self._to_colour(parameters["color"], fade)
        elif kelvins := parameters.get("color_temperature"):
            mireds = round(_MILLION / kelvins)
            yield Invoke(Cluster.COLOR, "MoveToColorTemperature", {"colorTemperatureMireds": mireds, **fade})
        if "brightness" in parameters:
            level = min(max(round(parameters["brightness"] / 100 * _FULL), self._lowest), _FULL)
            yield Invoke(Cluster.LEVEL, "MoveToLevelWithOnOff", {"level": level, **fade})
        else:
            yield Invoke(Cluster.ON_OFF, "On")

    def _to_colour(self, color: str, fade: Mapping[str, int]) -> Invoke:
        if self._features & _HAS_HUE:
            hue, saturation = colour.encode(color, "hs")
            target = {"hue": round(hue / 360 * _FULL), "saturation": round(saturation / 100 * _FULL)}
            return Invoke(Cluster.COLOR, "MoveToHueAndSaturation", {**target, **fade})
        x, y = (round(coordinate * _XY_FULL) for coordinate in colour.encode(color, "xy"))
        return Invoke(Cluster.COLOR, "MoveToColor", {"colorX": x, "colorY": y, **fade})

    def _colour(self, mode: int | None) -> str | None:
        if mode not in (_IN_HUE, _IN_XY):
            return None
        first, second = map(self.endpoint.number, (_HUE, _SATURATION) if mode == _IN_HUE else (_X, _Y))
        if first is None or second is None or not (0 <= first < _XY_FULL and 0 <= second < _XY_FULL):
            return None
        if mode == _IN_HUE:
            space = "hs"
            seen = colour.decode((first / _FULL * 360 % 360, second / _FULL * 100), "hs")
        else:
            space = "xy"
            seen = colour.decode((first / _XY_FULL, second / _XY_FULL), "xy")
        asked: str | None = self.asked.get("color")
        return asked if seen and asked and colour.resembles(seen, asked, space) else seen
