"""Lamps. HomeKit speaks of hue and saturation, and counts colour temperature in mireds."""

from engine_sdk import colour
from engine_sdk.house import HousePart
from integrations.homekit.services.base import Characteristics, Read, Service, Values, Written

USUAL_KELVINS = (2000, 7100)
MIREDS_TIMES_KELVIN = 1_000_000
# The hue and saturation that look like the white of a lamp at some colour temperatures.
_WHITES = {2000: (31, 92), 2700: (29, 65), 3300: (28, 50), 4000: (27, 35), 5000: (26, 19), 6500: (0, 0)}


class LightService(Service):
    type = "Lightbulb"

    def __init__(self, part: HousePart, read: Read) -> None:
        super().__init__(part, read)
        self._last_written: tuple[float, ...] | None = None

    def characteristics(self) -> Characteristics:
        found: Characteristics = {"On": {}}
        if self.has("brightness"):
            found["Brightness"] = {}
        if self.has("color_temperature"):
            warmest, coolest = self.part.limits.get("color_temperature", USUAL_KELVINS)
            found["ColorTemperature"] = {"minValue": _mireds(coolest), "maxValue": _mireds(warmest)}
        if self.has("color"):
            found |= {"Hue": {}, "Saturation": {}}
        return found

    def values(self) -> Values:
        on = self.reading("on")
        if on is None:
            return dict.fromkeys(self.characteristics())
        values: Values = {"On": on}
        brightness = self.number("brightness")
        if brightness or on:
            values["Brightness"] = None if brightness is None else max(brightness, 1)
        if kelvin := self.number("color_temperature"):
            values["ColorTemperature"] = _mireds(kelvin)
        if shown := self._hue_and_saturation():
            values["Hue"], values["Saturation"] = shown
        return values

    def parameters(self, written: Written) -> Values:
        if written.get("On") == 0 or written.get("Brightness") == 0:
            return {"on": False}
        parameters: Values = {"on": True}
        if "Brightness" in written:
            parameters["brightness"] = self.within_limits("brightness", written["Brightness"])
        if "ColorTemperature" in written:
            kelvin = round(MIREDS_TIMES_KELVIN / written["ColorTemperature"])
            parameters["color_temperature"] = self.within_limits("color_temperature", kelvin)
        elif "Hue" in written or "Saturation" in written:
            hue, saturation = self._hue_and_saturation() or (0, 100)
            self._last_written = written.get("Hue", hue), written.get("Saturation", saturation)
            parameters["color"] = colour.decode(self._last_written, "hs")
        return parameters

    def _hue_and_saturation(self) -> tuple[float, ...] | None:
        """Hue and saturation may be written one after the other, and white has no hue to remember the first by."""
        color = self.reading("color")
        if isinstance(color, str):
            asked = self._last_written and colour.decode(self._last_written, "hs")
            return self._last_written if asked and colour.resembles(color, asked, "xy") else colour.encode(color, "hs")
        if kelvin := self.number("color_temperature"):
            return _WHITES[min(_WHITES, key=lambda white: abs(white - kelvin))]
        return None


def _mireds(kelvin: float) -> int:
    return round(MIREDS_TIMES_KELVIN / max(kelvin, 1000))
