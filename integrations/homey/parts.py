"""From a Homey device's capabilities to our entities, and how each property is read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from engine_sdk import ACTIVITY, JAMMED, Device, EntityV1, PropertySpec, Role, Value, ValueKind, colour
from engine_sdk.properties import BOOLEAN, COLOR, COLOR_TEMPERATURE, LEVEL, MOTOR, PRESSED, TEXT, quantity, setpoint
from engine_sdk.roles import DEVICE_CLASS, holds_a_secret, words_of
from integrations.wire.errors import text_of

TARGET = "homey"
MAX_CAPABILITIES = 500
# Homey gives only a share of the lamp's range, and not the range
COLDEST = 6500
WARMEST = 2200

_MEASURES: Mapping[str, tuple[str, str | None]] = {
    "measure_battery": ("battery", "%"),
    "measure_co": ("carbon_monoxide", "ppm"),
    "measure_co2": ("carbon_dioxide", "ppm"),
    "measure_current": ("current", "A"),
    "measure_humidity": ("humidity", "%"),
    "measure_luminance": ("illuminance", "lx"),
    "measure_noise": ("sound_pressure", "dB"),
    "measure_pm25": ("pm25", "µg/m³"),
    "measure_power": ("power", "W"),
    "measure_pressure": ("pressure", "mbar"),
    "measure_rain": ("precipitation", "mm"),
    "measure_temperature": ("temperature", "°C"),
    "measure_voltage": ("voltage", "V"),
    "measure_water": ("volume_flow_rate", "L/min"),
    "measure_wind_strength": ("wind_speed", "km/h"),
    "meter_gas": ("gas", "m³"),
    "meter_power": ("energy", "kWh"),
    "meter_water": ("water", "m³"),
}
_ALARMS = {
    "alarm_battery": "battery_low",
    "alarm_co": "carbon_monoxide",
    "alarm_contact": "open",
    "alarm_heat": "heat",
    "alarm_motion": "motion",
    "alarm_occupancy": "occupancy",
    "alarm_presence": "presence",
    "alarm_smoke": "smoke",
    "alarm_tamper": "tamper",
    "alarm_water": "moisture",
}
_ABOUT_THE_DEVICE = frozenset({"battery", "battery_low", "tamper"})
_NEVER_STILL = frozenset({"temperature", "humidity"})
_COVERS = frozenset({"blinds", "curtain", "shutterblinds", "sunshade", "windowcoverings"})
_WAYS_IN = frozenset({"garagedoor", "lock"})
# Homey has one kind of contact, so only the device's name tells a door from a window.
_DOOR_WORDS = ("door", "doors", "deur", "tür", "tuer", "dør", "dörr", "porte", "porta", "puerta", "drzwi")
_NO_DOORS = ("indoor", "outdoor")
# By Homey's class and our type, what the part really is.
_ATTRIBUTES: Mapping[tuple[str, str], Mapping[str, str]] = {
    ("socket", "switch"): {DEVICE_CLASS: "switch"},
    ("siren", "switch"): {DEVICE_CLASS: "siren"},
    ("homealarm", "switch"): {DEVICE_CLASS: "siren"},
    ("humidifier", "switch"): {DEVICE_CLASS: "humidifier", "does": "humidify"},
    ("dehumidifier", "switch"): {DEVICE_CLASS: "humidifier", "does": "dry"},
    ("waterheater", "climate"): {DEVICE_CLASS: "water_heater"},
    ("waterheater", "switch"): {DEVICE_CLASS: "water_heater", "does": "heat"},
}


@dataclass(frozen=True, slots=True)
class CapabilitySource:
    """A property, from the values of one or more capabilities. The first of them dates it."""

    property: str
    capabilities: tuple[str, ...]
    convert: Callable[..., Value]
    approximated: bool = False


@dataclass(frozen=True, slots=True)
class Setter:
    """The capability that sets a property."""

    capability: str
    is_share: bool = False
    """Homey takes it from 0 to 1, where the property is a percentage."""


@dataclass(frozen=True, slots=True)
class HomeyPart:
    """One of our entities, with the capabilities that it is read from and written to."""

    entity: EntityV1
    sources: tuple[CapabilitySource, ...]
    writes: Mapping[str, str] = field(default_factory=dict)
    """By standard name, the ids of the capabilities that its commands set."""
    setters: Mapping[str, Setter] = field(default_factory=dict)
    """By property, for those that are one capability each. A kind with only these needs nothing in `commands.py`."""


def _same(value: Any) -> Value:
    if isinstance(value, str):
        return text_of(value, 1024)
    return value if isinstance(value, bool | int | float) else None


def _percent(share: float) -> float:
    return round(share * 100, 2)


_PLAYERS = frozenset({"amplifier", "mediaplayer", "settopbox", "speaker", "tv"})
_MEDIA: Mapping[str, tuple[str, PropertySpec, Callable[..., Value]]] = {
    "volume_set": ("volume", LEVEL, _percent),
    "volume_mute": ("muted", BOOLEAN, _same),
    "speaker_playing": ("playing", BOOLEAN, _same),
    "speaker_track": ("title", TEXT, _same),
}


def _kelvin(warmth: float, mode: str = "temperature") -> Value:
    return None if mode == "color" else round(1 / (1 / COLDEST + warmth * (1 / WARMEST - 1 / COLDEST)))


def warmth_of(kelvin: float) -> float:
    return min(max((1 / kelvin - 1 / COLDEST) / (1 / WARMEST - 1 / COLDEST), 0), 1)


def _colour(hue: float, saturation: float, mode: str = "color") -> Value:
    return None if mode == "temperature" else colour.decode((hue * 360, saturation * 100), "hs")


def parts_of(raw: Mapping[str, Any], area: str | None) -> list[HomeyPart]:
    kind = text_of(raw.get("virtualClass") or raw.get("class"))
    device = Device(f"{TARGET}:{raw['id']}", text_of(raw.get("name")) or "Homey device", area, kind or None)
    capabilities = dict(list((raw.get("capabilitiesObj") or {}).items())[:MAX_CAPABILITIES])
    groups: dict[str, dict[str, str]] = {}
    for id, capability in capabilities.items():
        if isinstance(capability, dict) and id == text_of(id):
            name, _, suffix = id.partition(".")
            groups.setdefault(suffix, {})[name] = id
    return [part for suffix, ids in groups.items() for part in _Group(raw, device, kind, suffix, ids).parts()]


class _Group:
    """The capabilities of one device that share a suffix, as `onoff.left` and `dim.left` do."""

    def __init__(self, raw: Mapping[str, Any], device: Device, kind: str, suffix: str, ids: dict[str, str]) -> None:
        self._raw = raw
        self._device = device
        self._kind = kind
        self._suffix = suffix
        self._all: Mapping[str, Mapping[str, Any]] = raw["capabilitiesObj"]
        self._left = ids
        self._controls = 0
        self._begin()

    def parts(self) -> Iterator[HomeyPart]:
        for build in self._climate, self._lock, self._gate, self._cover, self._fan, self._light, self._switch:
            if part := build():
                yield part
        if part := self._media():
            yield part
        if self._can_set("button") and not self._suffix and self._kind not in _WAYS_IN:
            self._claim("button")
            self._setters["pressed"] = Setter("button")
            self._properties["pressed"] = PRESSED
            yield self._control("button")
        if self._reads("value", LEVEL, "target_humidity", _percent):
            yield self._control("number")
        if self._reads("value", replace(quantity("power"), step=self._step("target_power") or None), "target_power"):
            yield self._control("number", {"value": self._range("target_power", -25_000, 25_000)})
        yield from (self._sensor(name, id) for name, id in self._left.items())

    def _climate(self) -> HomeyPart | None:
        if not self._reads("setpoint", setpoint(self._step("target_temperature")), "target_temperature"):
            return None
        if self._can_set("thermostat_mode"):
            offered = self._all[self._left["thermostat_mode"]].get("values") or ()
            modes = tuple(text_of(option["id"]) for option in offered) or ("auto", "heat", "cool", "off")
            self._reads("mode", replace(TEXT, options=modes), "thermostat_mode")
        elif self._kind != "airconditioning":
            self._reads("mode", replace(TEXT, options=("off", "heat")), "onoff", {True: "heat", False: "off"}.get)
        if id := self._left.pop("measure_temperature", None):
            self._add(CapabilitySource("temperature", (id,), _same), quantity("temperature"))
        return self._control("climate", {"setpoint": self._range("target_temperature", 4, 35)})

    def _lock(self) -> HomeyPart | None:
        return self._control("lock") if self._reads("locked", BOOLEAN, "locked") else None

    def _gate(self) -> HomeyPart | None:
        found = self._reads("open", BOOLEAN, "garagedoor_closed", {True: False, False: True}.get)
        return self._control("cover", family="home.gate") if found else None

    def _cover(self) -> HomeyPart | None:
        level = "dim" if self._kind in _COVERS and not self._can_set("windowcoverings_set") else "windowcoverings_set"
        if self._reads("position", LEVEL, level, _percent):
            self._add(CapabilitySource("open", (self._writes[level],), lambda share: share > 0), BOOLEAN)
        elif not self._reads("open", BOOLEAN, "windowcoverings_closed", {True: False, False: True}.get):
            self._reads("open", BOOLEAN, "windowcoverings_state", {"up": True, "down": False}.get)
        if not self._writes:
            return None
        if self._can_set("windowcoverings_state"):
            self._claim("windowcoverings_state")
        if self._kind in _WAYS_IN:
            return self._control("cover", family="home.gate")
        self._reads("tilt", LEVEL, "windowcoverings_tilt_set", _percent)
        return self._control("cover")

    def _fan(self) -> HomeyPart | None:
        if self._kind != "fan" and not self._can_set("fan_speed"):
            return None
        self._reads("on", BOOLEAN, "onoff")
        self._reads("speed", LEVEL, "fan_speed" if self._can_set("fan_speed") else "dim", _percent)
        return self._dimmed("fan")

    def _light(self) -> HomeyPart | None:
        if self._kind != "light" and not (self._kind == "socket" and self._can_set("dim")):
            return None
        if not self._reads("on", BOOLEAN, "onoff") | self._reads("brightness", LEVEL, "dim", _percent):
            return None
        mode = (self._claim("light_mode"),) if self._can_set("light_mode") else ()
        if self._can_set("light_temperature"):
            self._add(
                CapabilitySource("color_temperature", (self._claim("light_temperature"), *mode), _kelvin),
                COLOR_TEMPERATURE,
            )
        if self._can_set("light_hue") and self._can_set("light_saturation"):
            self._add(
                CapabilitySource("color", (self._claim("light_hue"), self._claim("light_saturation"), *mode), _colour),
                COLOR,
            )
        return self._dimmed("light", {"color_temperature": (WARMEST, COLDEST)})

    def _dimmed(self, kind: str, limits: Mapping[str, tuple[float, float]] | None = None) -> HomeyPart | None:
        """Return the part for a dimmable device. One that has only a level is off at zero."""
        if self._writes and "on" not in self._properties:
            self._add(CapabilitySource("on", self._sources[0].capabilities, lambda share: share > 0), BOOLEAN)
        return self._control(kind, limits) if self._writes else None

    def _switch(self) -> HomeyPart | None:
        if self._kind in _WAYS_IN:  # there it may open the house, which a low-risk switch must not
            return None
        found = self._reads("on", BOOLEAN, "evcharger_charging") or self._reads("on", BOOLEAN, "onoff")
        return self._control("switch") if found else None

    def _media(self) -> HomeyPart | None:
        """Return the part for a media player.

        Its power is the device's switch; each capability also stays a diagnostic.
        """
        if "speaker_playing" not in self._left and self._kind not in _PLAYERS:
            return None
        for name, (property, spec, convert) in _MEDIA.items():
            if id := self._left.get(name):
                self._add(CapabilitySource(property, (id,), convert), spec)
                if self._can_set(name) and property != "title":
                    self._writes[property] = id
        if not self._sources:
            return None
        own = f"media.{self._suffix}".rstrip(".")
        families = ("home.media",) if self._writes else ()
        name = own if self._controls else self._suffix
        entity = self._entity(own, "media_player", name, self._properties, families=families, silent_after=0)
        part = HomeyPart(entity, tuple(self._sources), self._writes, self._setters)
        self._begin()
        return part

    def _sensor(self, name: str, id: str) -> HomeyPart:
        capability = self._all[id]
        if name in _MEASURES:
            kind = "sensor"
            (property, unit) = _MEASURES[name]
            spec = quantity(property, unit)
        elif name in _ALARMS:
            kind = "binary_sensor"
            property = _ALARMS[name]
            spec = BOOLEAN
        else:
            return self._opaque(id, capability)
        options = (self._raw.get("capabilitiesOptions") or {}).get(id) or capability.get("options") or {}
        internal = property == "temperature" and not self._suffix and self._kind in ("socket", "light")
        words = (word for word in words_of(self._device.name) if word not in _NO_DOORS)
        is_door = name == "alarm_contact" and any(word.endswith(_DOOR_WORDS) for word in words)
        properties = (property, "door") if is_door else (property,)
        entity = self._entity(
            id,
            kind,
            f"{property} {self._suffix}".strip(),
            dict.fromkeys(properties, spec),
            # `measure_power.left` beside `measure_power` is a part of that total, and must not be counted twice.
            diagnostic=property in _ABOUT_THE_DEVICE or internal or bool(self._suffix and name in self._all),
            # Homey may not date a reading that repeats. So silence means a fault only for one that changes all day.
            silent_after=None if property in _NEVER_STILL else 0,
        )
        return HomeyPart(
            entity,
            tuple(CapabilitySource(name, (id,), _same, options.get("approximated") is True) for name in properties),
        )

    def _opaque(self, id: str, capability: Mapping[str, Any]) -> HomeyPart:
        number = PropertySpec(ValueKind.NUMBER, text_of(capability.get("units"), 20) or None)
        spec = {"boolean": BOOLEAN, "number": number}.get(text_of(capability.get("type")), TEXT)
        families = (f"{TARGET}.{id}",) if capability.get("setable") else ()
        kind = "binary_sensor" if spec is BOOLEAN else "sensor"
        entity = self._entity(id, kind, id, {"value": spec}, families=families, diagnostic=True, silent_after=0)
        entity = replace(entity, label=text_of(capability.get("title")))
        if holds_a_secret(entity.properties, id, entity.label):
            entity = entity.with_role(Role.SECRET)
        return HomeyPart(entity, (CapabilitySource("value", (id,), _same),))

    def _begin(self) -> None:
        self._properties: dict[str, PropertySpec] = {}
        self._sources: list[CapabilitySource] = []
        self._writes: dict[str, str] = {}
        self._setters: dict[str, Setter] = {}

    def _can_set(self, name: str) -> bool:
        return name in self._left and self._all[self._left[name]].get("setable") is not False

    def _claim(self, name: str) -> str:
        self._writes[name] = self._left.pop(name)
        return self._writes[name]

    def _add(self, source: CapabilitySource, spec: PropertySpec) -> None:
        self._properties[source.property] = spec
        self._sources.append(source)

    def _reads(self, property: str, spec: PropertySpec, name: str, convert: Callable[..., Value] = _same) -> bool:
        if found := self._can_set(name):
            self._add(CapabilitySource(property, (self._claim(name),), convert), spec)
            self._setters[property] = Setter(name, is_share=convert is _percent)
        return found

    def _step(self, name: str) -> float:
        step = self._all.get(self._left.get(name, ""), {}).get("step")
        return step if isinstance(step, int | float) and step > 0 else 0

    def _range(self, name: str, least: float, most: float) -> tuple[float, float]:
        low, high = (self._all[self._writes[name]].get(key) for key in ("min", "max"))
        return low if isinstance(low, int | float) else least, high if isinstance(high, int | float) else most

    def _control(
        self, kind: str, limits: Mapping[str, tuple[float, float]] | None = None, family: str = ""
    ) -> HomeyPart:
        """Finish the part that has been gathered. The first is the device's main one."""
        anchor = next(iter(self._writes.values()))
        name = anchor if self._controls or kind == "number" else self._suffix
        self._controls += 1
        own = {key: bounds for key, bounds in (limits or {}).items() if key in self._properties}
        if kind in ("cover", "lock") and (stuck := self._left.get("alarm_stuck")):
            # Homey says no more of a motor: `windowcoverings_state` is the last order, and often outlasts the move.
            self._add(CapabilitySource(ACTIVITY, (stuck,), {True: JAMMED}.get), MOTOR)
        entity = self._entity(
            anchor,
            kind,
            name,
            self._properties,
            families=(family or f"home.{kind}",),
            limits=own,
            attributes=_ATTRIBUTES.get((self._kind, kind), {}) if not name or self._kind == "socket" else {},
            role=Role.AUTO,
            label=text_of(self._all[anchor].get("title")) if name else "",
        )
        part = HomeyPart(entity, tuple(self._sources), self._writes, self._setters)
        self._begin()
        return part

    def _entity(self, id: str, kind: str, name: str, properties: Mapping[str, PropertySpec], **more: Any) -> EntityV1:
        origin = f"{self._raw['id']}#{id}" if name else self._raw["id"]
        return EntityV1(
            f"{self._device.id}#{id}", TARGET, kind, name, properties, device=self._device, origin=origin, **more
        )
