"""What only measures or detects, as a table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from engine_sdk import PropertySpec, Role, Value
from engine_sdk.properties import BOOLEAN, quantity
from integrations.matter import clusters
from integrations.matter.clusters import Attribute, Cluster
from integrations.matter.kinds.kind import MatterKind, choice, divided
from integrations.matter.node import MatterEndpoint, number_of

_Convert = Callable[[Any], Value]


@dataclass(frozen=True, slots=True)
class SensorAttribute:
    attribute: Attribute
    property: str
    spec: PropertySpec
    convert: _Convert
    name: str = ""
    """Of the part, if that is not its property."""
    role: Role = Role.AUTO
    device_type: int | None = None
    """The one that gives the attribute this meaning."""


def _measured(
    attribute: Attribute, property: str, unit: str, per_unit: float, role: Role = Role.AUTO
) -> SensorAttribute:
    return SensorAttribute(
        attribute, property, quantity(property, unit), lambda raw: divided(number_of(raw), per_unit), role=role
    )


def _among(yes: set[int], no: set[int]) -> _Convert:
    return lambda raw: raw in yes if isinstance(raw, int) and raw in yes | no else None


def _lux(raw: Any) -> Value:
    """Convert Matter's logarithmic light level to lux. A raw 0 means too dark to measure."""
    return (round(10 ** ((raw - 1) / 10_000), 1) if raw else 0) if type(raw) is int and 0 <= raw < 0xFFFF else None


def _kilowatt_hours(raw: Any) -> Value:
    return divided(number_of(raw.get("0")), 1e6) if isinstance(raw, dict) else None


def _air_quality(raw: Any) -> Value:
    return _AIR[raw - 1] if type(raw) is int and 1 <= raw <= len(_AIR) else None


_AIR = ("good", "fair", "moderate", "poor", "very_poor", "extremely_poor")
_TRUE = _among({1}, {0})
_FALSE = _among({0}, {1})
_WARNS = _among({1, 2}, {0})
_STATE = Cluster.BOOLEAN_STATE, 0
_ALARM = Cluster.SMOKE_CO_ALARM
_POWER = Cluster.ELECTRICAL_POWER
_ENERGY = Cluster.ELECTRICAL_ENERGY
_ABOUT = Role.DIAGNOSTIC

_READINGS = (
    _measured((Cluster.TEMPERATURE, 0), "temperature", "°C", 100),
    _measured((Cluster.HUMIDITY, 0), "humidity", "%", 100),
    _measured((Cluster.PRESSURE, 0), "pressure", "hPa", 1),
    _measured((Cluster.FLOW, 0), "volume_flow_rate", "m³/h", 10),
    SensorAttribute((Cluster.ILLUMINANCE, 0), "illuminance", quantity("illuminance"), _lux),
    SensorAttribute(
        (Cluster.OCCUPANCY, 0), "occupancy", BOOLEAN, lambda raw: bool(raw & 1) if type(raw) is int else None
    ),
    SensorAttribute((Cluster.AIR_QUALITY, 0), "air_quality", choice(_AIR), _air_quality),
    SensorAttribute(_STATE, "opening", BOOLEAN, _FALSE, "contact", device_type=clusters.CONTACT_SENSOR),
    SensorAttribute(_STATE, "moisture", BOOLEAN, _TRUE, "water leak", device_type=clusters.LEAK_DETECTOR),
    SensorAttribute(_STATE, "moisture", BOOLEAN, _TRUE, "rain", device_type=clusters.RAIN_SENSOR),
    SensorAttribute(_STATE, "cold", BOOLEAN, _TRUE, "freezing", device_type=clusters.FREEZE_DETECTOR),
    SensorAttribute(
        (Cluster.DOOR_LOCK, 3), "door", BOOLEAN, _among({0, 3, 5}, {1})
    ),  # open, forced open or ajar; closed
    SensorAttribute((_ALARM, 1), "smoke", BOOLEAN, _WARNS),
    SensorAttribute((_ALARM, 2), "carbon_monoxide", BOOLEAN, _WARNS),
    SensorAttribute((_ALARM, 3), "battery_low", BOOLEAN, _WARNS, "battery alert", _ABOUT),
    SensorAttribute((_ALARM, 6), "problem", BOOLEAN, _TRUE, "fault", _ABOUT),
    SensorAttribute((_ALARM, 7), "problem", BOOLEAN, _TRUE, "end of service", _ABOUT),
    _measured((_POWER, 8), "power", "W", 1000),
    _measured((_POWER, 4), "voltage", "V", 1000, _ABOUT),
    _measured((_POWER, 5), "current", "A", 1000, _ABOUT),
    SensorAttribute((_ENERGY, 1), "energy", quantity("energy"), _kilowatt_hours),
    SensorAttribute((_ENERGY, 2), "energy_exported", quantity("energy"), _kilowatt_hours),
    _measured((Cluster.POWER_SOURCE, 12), "battery", "%", 2, _ABOUT),
    SensorAttribute((Cluster.POWER_SOURCE, 14), "battery_low", BOOLEAN, _WARNS, role=_ABOUT),
)

# Each with the unit that it is shown in, where the device's own is of the same kind.
_CONCENTRATIONS = {
    Cluster.CARBON_DIOXIDE: ("carbon_dioxide", "ppm"),
    Cluster.CARBON_MONOXIDE: ("carbon_monoxide_level", "ppm"),
    Cluster.NITROGEN_DIOXIDE: ("nitrogen_dioxide", "ppb"),
    Cluster.OZONE: ("ozone", "ppb"),
    Cluster.VOLATILE_COMPOUNDS: ("volatile_organic_compounds", "ppb"),
    Cluster.PM1: ("pm1", "µg/m³"),
    Cluster.PM25: ("pm25", "µg/m³"),
    Cluster.PM10: ("pm10", "µg/m³"),
}
_UNIT = 8
_SCALES = ("ppm", "ppb", "ppt"), ("mg/m³", "µg/m³", "ng/m³")  # each is a thousandth of the one before
_UNITS: Mapping[int | None, str] = dict(enumerate(unit for scale in _SCALES for unit in scale))


class MatterSensor(MatterKind):
    is_commanded = False

    def __init__(self, endpoint: MatterEndpoint, reading: SensorAttribute) -> None:
        self._reading = reading
        super().__init__(endpoint)

    def describe(self) -> None:
        reading = self._reading
        self.entity_type = "binary_sensor" if reading.spec is BOOLEAN else "sensor"
        self.name = reading.name or reading.property.replace("_", " ")
        self.role = reading.role
        self.properties[reading.property] = reading.spec
        if reading.property in ("door", "opening"):
            self.properties["open"] = BOOLEAN

    def read(self) -> Mapping[str, Value]:
        return dict.fromkeys(self.properties, self._reading.convert(self.endpoint.values[self._reading.attribute]))


def sensors_of(endpoint: MatterEndpoint) -> Iterator[MatterSensor]:
    types = {None, *endpoint.types}
    for reading in _READINGS:
        if reading.attribute in endpoint.values and reading.device_type in types:
            yield MatterSensor(endpoint, reading)
    for cluster, (property, usual) in _CONCENTRATIONS.items():
        if (cluster, 0) in endpoint.values and (unit := _UNITS.get(endpoint.integer((cluster, _UNIT)))):
            scale = next(scale for scale in _SCALES if unit in scale)
            shown = usual if usual in scale else unit
            yield MatterSensor(
                endpoint, _measured((cluster, 0), property, shown, 1000 ** (scale.index(unit) - scale.index(shown)))
            )
