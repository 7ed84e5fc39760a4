"""Sensors and batteries."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from engine_sdk import Value, ValueKind
from engine_sdk.house import HousePart
from integrations.homekit.services.base import Characteristics, Read, Service, Values, either

ANY_TEMPERATURE = {"maxValue": 1000}
"""HomeKit's usual range ends at 100 °C, which a sauna or a flue exceeds."""
LOW_BATTERY_PERCENT = 15
STALE_AIR_PPM = 2000
"""Carbon dioxide counts as detected from here on, and Apple Home then sends an alert."""
NOT_CHARGEABLE = 2


class _Measure(NamedTuple):
    type: str
    unit: str | None
    """None for a reading that is true or false."""
    characteristics: dict[str, Callable[[float], Value]]


def _detector(type: str, characteristic: str) -> _Measure:
    return _Measure(type, None, {characteristic: int})


def _particles(characteristic: str, *bounds: float) -> _Measure:
    """The bounds, of the European Air Quality Index, lie between HomeKit's five grades."""
    grades: dict[str, Callable[[float], Value]] = {"AirQuality": lambda level: 1 + bisect.bisect(bounds, level)}
    return _Measure("AirQualitySensor", "µg/m³", grades | {characteristic: float})


_CONTACT = _detector("ContactSensor", "ContactSensorState")
_OCCUPANCY = _detector("OccupancySensor", "OccupancyDetected")
_MEASURES = {
    "temperature": _Measure("TemperatureSensor", "°C", {"CurrentTemperature": float}),
    "humidity": _Measure("HumiditySensor", "%", {"CurrentRelativeHumidity": float}),
    "illuminance": _Measure("LightSensor", "lx", {"CurrentAmbientLightLevel": float}),
    "carbon_dioxide": _Measure(
        "CarbonDioxideSensor",
        "ppm",
        {"CarbonDioxideDetected": lambda ppm: int(ppm >= STALE_AIR_PPM), "CarbonDioxideLevel": float},
    ),
    "pm25": _particles("PM2.5Density", 10, 20, 25, 50),
    "pm10": _particles("PM10Density", 20, 40, 50, 100),
    "motion": _detector("MotionSensor", "MotionDetected"),
    "occupancy": _OCCUPANCY,
    "presence": _OCCUPANCY,
    **dict.fromkeys(("open", "door", "window", "opening", "garage_door"), _CONTACT),
    "moisture": _detector("LeakSensor", "LeakDetected"),
    "smoke": _detector("SmokeSensor", "SmokeDetected"),
    "carbon_monoxide": _detector("CarbonMonoxideSensor", "CarbonMonoxideDetected"),
}


def measures(part: HousePart, name: str) -> bool:
    """Whether the part has this reading, in the unit that HomeKit takes."""
    spec = part.properties.get(name)
    unit = _MEASURES[name].unit
    if spec is None or spec.event:
        return False
    if unit is None:
        return spec.kind is ValueKind.BOOLEAN
    return spec.kind is ValueKind.NUMBER and (spec.unit or "").replace("\N{GREEK SMALL LETTER MU}", "µ") == unit


def sensors(part: HousePart, read: Read) -> Iterator["SensorService"]:
    """One of each type: a contact has its state both as `open` and as `door`."""
    names = {measure.type: name for name, measure in reversed(_MEASURES.items()) if measures(part, name)}
    return (SensorService(part, read, name) for name in names.values())


class SensorService(Service):
    def __init__(self, part: HousePart, read: Read, name: str) -> None:
        super().__init__(part, read)
        self.type = _MEASURES[name].type
        self._name = name

    def characteristics(self) -> Characteristics:
        names = _MEASURES[self._name].characteristics
        return {name: ANY_TEMPERATURE if name == "CurrentTemperature" else {} for name in names}

    def values(self) -> Values:
        value = self.number(self._name)
        characteristics = _MEASURES[self._name].characteristics
        return {name: None if value is None else convert(value) for name, convert in characteristics.items()}


class BatteryService(Service):
    """A device may tell its level, that it is low and that it charges in three parts."""

    type = "BatteryService"

    def __init__(self, read: Read, level: HousePart | None, low: HousePart | None, charging: HousePart | None) -> None:
        parts = [reading for reading in (level, low, charging) if reading]
        super().__init__(parts[0], read)
        self.sources = {part.id for part in parts}
        self.label = f"{self.part.device_label} Battery"
        self._level = level
        self._low = low
        self._charging = charging

    def values(self) -> Values:
        level = self.number("battery", self._level) if self._level else None
        signs = [self.number("battery", self._low) if self._low else None]
        signs.append(None if level is None else level <= LOW_BATTERY_PERCENT)
        values: Values = {"StatusLowBattery": max((int(sign) for sign in signs if sign is not None), default=None)}
        if self._level:
            charges = either(self.number("battery_charging", self._charging)) if self._charging else NOT_CHARGEABLE
            values |= {"BatteryLevel": level, "ChargingState": charges}
        return values


def battery(parts: Sequence[HousePart], read: Read) -> BatteryService | None:
    def first(name: str, kind: ValueKind, unit: str | None = None) -> HousePart | None:
        specs = ((part, part.properties.get(name)) for part in parts)
        return next((part for part, spec in specs if spec and (spec.kind, spec.unit) == (kind, unit)), None)

    level = first("battery", ValueKind.NUMBER, "%")
    low = first("battery", ValueKind.BOOLEAN)
    return BatteryService(read, level, low, first("battery_charging", ValueKind.BOOLEAN)) if level or low else None
