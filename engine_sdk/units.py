"""From the units that devices declare, however they spell them, to the hub's."""

import functools
import re
from dataclasses import dataclass

__all__ = ["CELSIUS", "FAHRENHEIT", "Unit", "unit_for"]


@dataclass(frozen=True, slots=True)
class Unit:
    """Ours is `(theirs - zero) * factor`."""

    name: str | None
    factor: float = 1
    zero: float = 0

    def ours(self, theirs: float) -> float:
        return theirs if self.factor == 1 and not self.zero else _trimmed((theirs - self.zero) * self.factor)

    def theirs(self, ours: float) -> float:
        return _trimmed(ours / self.factor + self.zero)


def _trimmed(number: float) -> float:
    return round(number, 6 if abs(number) >= 1 else 9) + 0.0


CELSIUS = Unit("°C")
FAHRENHEIT = Unit("°C", 5 / 9, 32)
_KELVIN = Unit("°C", 1, 273.15)

# U+FFFD is what is left of a Latin-1 degree sign, micro sign or superscript. The first letter is UTF-8 read as Latin-1.
_DEGREES = re.compile(r"(?:Â?[°º˚\ufffd*]|deg(?:rees?)?|&deg;)?[ _]?(c|f|k|celsius|fahrenheit|kelvin)", re.IGNORECASE)
_TEMPERATURES = {"c": CELSIUS, "f": FAHRENHEIT, "k": _KELVIN}
_BY_EXACT_SPELLING = {
    "mW": Unit("W", 1e-3),
    "MW": Unit("W", 1e6),
    "GW": Unit("W", 1e9),
    "mWh": Unit("kWh", 1e-6),
    "MWh": Unit("kWh", 1e3),
    "GWh": Unit("kWh", 1e6),
    "J": Unit("kWh", 1 / 3.6e6),
    "kJ": Unit("kWh", 1 / 3600),
    "MJ": Unit("kWh", 1 / 3.6),
    "GJ": Unit("kWh", 1000 / 3.6),
    "Mcal": Unit("kWh", 4.184 / 3.6),
    "Gcal": Unit("kWh", 4184 / 3.6),
}
_BY_SPELLING = {
    spelling: unit
    for spellings, unit in {
        "w watt watts": Unit("W"),
        "kw kilowatt kilowatts": Unit("W", 1e3),
        "wh watthour watthours": Unit("kWh", 1e-3),
        "wmin wattminute wattminutes": Unit("kWh", 1 / 60_000),
        "kwh kw/h kilowatthour kilowatthours": Unit("kWh"),
        "lx lux": Unit("lx"),
        "klx klux": Unit("lx", 1e3),
        "% %rh rh% rh percent pct": Unit("%"),
        "\ufffdg/m\ufffd \ufffdg/m3": Unit("µg/m³"),
        "m\ufffd": Unit("m³"),
    }.items()
    for spelling in spellings.split()
}


@functools.lru_cache(maxsize=1024)
def unit_for(spelling: str, device_class: str = "") -> Unit:
    """A unit we have no other name for stays as it is. One that was garbled on the way is dropped."""
    spelling = spelling.replace("℃", "°C").replace("℉", "°F")
    if degrees := _DEGREES.fullmatch(spelling):
        unit = _TEMPERATURES[degrees[1][0].lower()]
        if device_class == "temperature_delta":
            return Unit("°C", unit.factor)
        # Without a class to say so, K may be a colour and F a capacitance.
        if device_class == "temperature" or unit is CELSIUS or (unit is FAHRENHEIT and len(spelling) > 1):
            return unit
    known = _BY_EXACT_SPELLING.get(spelling) or _BY_SPELLING.get(re.sub(r"[ ._·⋅-]", "", spelling.lower()))
    return known or Unit(None if "\ufffd" in spelling else spelling or None)
