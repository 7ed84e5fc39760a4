"""Each domain of Home Assistant: what an entity's state means in our properties and units, and how it is commanded."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from engine_sdk import ACTIVITY, AVAILABLE, PropertySpec, Value, colour
from engine_sdk.properties import (
    ACTION,
    BOOLEAN,
    COLOR,
    COLOR_TEMPERATURE,
    LEVEL,
    MOTOR,
    PRESSED,
    SETPOINT,
    SIREN_SECONDS,
    TEXT,
    TRANSITION,
    activity_of,
    quantity,
)
from engine_sdk.roles import DEVICE_CLASS
from engine_sdk.units import Unit, unit_for
from integrations.homeassistant import media
from integrations.homeassistant.services import Caller, Calls, Parameters, moved, set_each, switched
from integrations.wire.errors import SHAPE_ERRORS, text_of

MAX_OPTIONS = 500

_ON = {"on": True, "off": False}
_OPEN = {"open": True, "opening": True, "closing": True, "closed": False}
_LOCKED = {"locked": True, "unlocked": False, "open": False, "opening": False, "locking": False, "unlocking": False}
_COLOUR_MODES = frozenset({"hs", "xy", "rgb", "rgbw", "rgbww"})
_OPENINGS = frozenset({"door", "garage_door", "opening", "window"})
_WAYS_IN = frozenset({"door", "garage", "gate"})
_TEXT_CLASSES = frozenset({"date", "enum", "timestamp", "uptime"})
# Bits of `supported_features`.
_POSITION = 4
_TILT = 128
_FAN_SPEED = 1
_FAN_PRESET = 8
_LIGHT_TRANSITION = 32
_SETPOINT = 1
_CLIMATE_FAN = 8
_CLIMATE_PRESET = 16
_HUMIDIFIER_MODES = 1
_WATER_HEATER_MODES = 2


@dataclass(slots=True)
class ParsedState:
    """What one state says."""

    entity_type: str = "sensor"
    family: str | None = None
    properties: dict[str, PropertySpec] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    unit: Unit = field(default_factory=lambda: Unit(None))
    """Home Assistant's, for a setpoint or a number."""
    attributes: dict[str, str] = field(default_factory=dict)
    speaks: bool = False
    own_calls: Caller | None = None

    def caller(self) -> Caller:
        """How it is commanded. A domain with no calls of its own takes one call for each parameter."""
        return self.own_calls or functools.partial(set_each, self.entity_type, self.unit)


class _StateReader:
    """One state, and the `ParsedState` that its domain's function builds from it."""

    def __init__(self, state: Mapping[str, Any], degrees: Unit) -> None:
        self.state: str | None = None if state["state"] in ("unknown", "unavailable") else state["state"]
        self.attributes: Mapping[str, Any] = state.get("attributes") or {}
        self.degrees = degrees
        self.parsed = ParsedState()
        named = self.attributes.get("device_class")
        fit = isinstance(named, str) and named != AVAILABLE and re.fullmatch(r"[a-z][a-z0-9_]{0,63}", named)
        self.device_class: str = named if fit and named else ""

    def is_a(self, entity_type: str, family: str = "", *, calls: Caller | None = None) -> None:
        self.parsed.entity_type = entity_type
        self.parsed.family = family or f"home.{entity_type}"
        self.parsed.own_calls = calls

    def can(self, feature: int) -> bool:
        return bool((self.attributes.get("supported_features") or 0) & feature)

    def has(self, name: str, spec: PropertySpec, said: Any, convert: Callable[[Any], Value] = text_of) -> None:
        try:
            value = None if said is None else convert(said)
        except SHAPE_ERRORS:
            value = None
        self.parsed.properties[name] = spec
        self.parsed.values[name] = value

    def has_choice(self, name: str, said: Any, options: str) -> None:
        self.has(name, replace(TEXT, options=self.options(options)), said, str)

    def options(self, attribute: str) -> tuple[str, ...]:
        return tuple(
            option for option in (self.attributes.get(attribute) or ())[:MAX_OPTIONS] if isinstance(option, str)
        )

    def within(self, name: str, low: str, high: str, convert: Callable[[float], float] = float) -> None:
        bounds = self.attributes.get(low), self.attributes.get(high)
        if isinstance(bounds[0], int | float) and isinstance(bounds[1], int | float):
            self.parsed.limits[name] = convert(bounds[0]), convert(bounds[1])

    def unit(self) -> Unit:
        return unit_for(text_of(self.attributes.get("unit_of_measurement"), 40), self.device_class)


def _switch(reader: _StateReader) -> None:
    reader.is_a("switch", calls=switched)
    reader.has("on", BOOLEAN, reader.state, _ON.get)
    if reader.device_class:
        reader.parsed.attributes[DEVICE_CLASS] = reader.device_class


def _siren(reader: _StateReader) -> None:
    reader.is_a("siren", calls=_siren_calls)
    reader.has("on", BOOLEAN, reader.state, _ON.get)
    reader.has("value", TEXT, reader.state)


def _siren_calls(parameters: Parameters) -> Calls:
    if parameters["on"]:
        yield "turn_on", {"duration": SIREN_SECONDS}  # Home Assistant leaves that out for a siren that takes none
    else:
        yield "turn_off", {}


def _humidifier(reader: _StateReader) -> None:
    said = reader.attributes
    reader.is_a("humidifier", calls=_humidifier_calls)
    reader.parsed.attributes["does"] = "dry" if reader.device_class == "dehumidifier" else "humidify"
    reader.has("on", BOOLEAN, reader.state, _ON.get)
    reader.has("target_humidity", LEVEL, said.get("humidity"), float)
    reader.within("target_humidity", "min_humidity", "max_humidity")
    if "current_humidity" in said:
        reader.has("humidity", quantity("humidity"), said["current_humidity"], float)
    if reader.can(_HUMIDIFIER_MODES):
        reader.has_choice("mode", said.get("mode"), "available_modes")
    reader.has("value", TEXT, reader.state)


def _humidifier_calls(parameters: Parameters) -> Calls:
    if "on" in parameters:
        yield "turn_on" if parameters["on"] else "turn_off", {}
    if "mode" in parameters:
        yield "set_mode", {"mode": parameters["mode"]}
    if "target_humidity" in parameters:
        yield "set_humidity", {"humidity": round(parameters["target_humidity"])}


def _water_heater(reader: _StateReader) -> None:
    reader.is_a("water_heater")
    if reader.can(_WATER_HEATER_MODES):
        reader.has_choice("mode", reader.state, "operation_list")
    _temperatures(reader)
    reader.has("value", TEXT, reader.state)


def _light(reader: _StateReader) -> None:
    modes = set(reader.attributes.get("supported_color_modes") or ())
    said = reader.attributes
    reader.is_a("light", calls=switched)
    reader.has("on", BOOLEAN, reader.state, _ON.get)
    if modes - {"onoff", "unknown"}:
        reader.has("brightness", LEVEL, said.get("brightness"), lambda level: round(level / 2.55, 1))
    if reader.can(_LIGHT_TRANSITION):
        reader.parsed.limits["transition"] = TRANSITION
    if "color_temp" in modes:
        reader.has("color_temperature", COLOR_TEMPERATURE, said.get("color_temp_kelvin"), float)
        reader.within("color_temperature", "min_color_temp_kelvin", "max_color_temp_kelvin")
    if modes & _COLOUR_MODES:
        reader.has("color", COLOR, said.get("rgb_color"), lambda rgb: colour.decode(rgb, "rgb"))


def _fan(reader: _StateReader) -> None:
    reader.is_a("fan", calls=switched)
    reader.has("on", BOOLEAN, reader.state, _ON.get)
    if reader.can(_FAN_SPEED):
        step = max(float(reader.attributes.get("percentage_step") or 1), LEVEL.tolerance)
        reader.has("speed", replace(LEVEL, tolerance=step), reader.attributes.get("percentage"), float)
    if reader.can(_FAN_PRESET):
        reader.has_choice("preset", reader.attributes.get("preset_mode"), "preset_modes")


def _valve(reader: _StateReader) -> None:
    reader.is_a("valve", calls=functools.partial(moved, "valve"))
    reader.has("open", BOOLEAN, reader.state, _OPEN.get)
    reader.has(ACTIVITY, MOTOR, reader.state, activity_of)
    if reader.can(_POSITION):
        reader.has("position", LEVEL, reader.attributes.get("current_position"), float)


def _cover(reader: _StateReader) -> None:
    _valve(reader)
    family = "home.gate" if reader.device_class in _WAYS_IN else "home.cover"
    reader.is_a("cover", family, calls=functools.partial(moved, "cover"))
    if reader.can(_TILT) and reader.device_class not in _WAYS_IN:
        reader.has("tilt", LEVEL, reader.attributes.get("current_tilt_position"), float)


def _lock(reader: _StateReader) -> None:
    reader.is_a("lock")
    # One that is still unlocking is not yet known to be either.
    reader.has("locked", BOOLEAN, None if reader.state == "unlocking" else reader.state, _LOCKED.get)
    reader.has(ACTIVITY, MOTOR, reader.state, activity_of)


def _climate(reader: _StateReader) -> None:
    said = reader.attributes
    reader.is_a("climate")
    reader.has_choice("mode", reader.state, "hvac_modes")
    _temperatures(reader)
    reader.has("action", TEXT, said.get("hvac_action"))
    if reader.can(_CLIMATE_PRESET):
        reader.has_choice("preset", said.get("preset_mode"), "preset_modes")
    if reader.can(_CLIMATE_FAN):
        reader.has_choice("fan_mode", said.get("fan_mode"), "fan_modes")


def _temperatures(reader: _StateReader) -> None:
    said = reader.attributes
    ours = reader.degrees.ours
    reader.parsed.unit = reader.degrees
    reader.has("temperature", quantity("temperature"), said.get("current_temperature"), ours)
    if reader.can(_SETPOINT):
        rounding = max(SETPOINT.tolerance, 0.51 * reader.degrees.factor * float(said.get("target_temp_step") or 0))
        whole_degrees = (
            0.51 * reader.degrees.factor if reader.degrees.zero else 0
        )  # it shows Fahrenheit without decimals
        step = None if reader.degrees.zero else float(said.get("target_temp_step") or 0) or None
        reader.has(
            "setpoint",
            replace(SETPOINT, tolerance=max(rounding, whole_degrees), step=step),
            said.get("temperature"),
            ours,
        )
        reader.within("setpoint", "min_temp", "max_temp", ours)


def _number(reader: _StateReader) -> None:
    unit = reader.parsed.unit = reader.unit()
    reader.is_a("number")
    step = float(reader.attributes.get("step") or 0) * unit.factor
    reader.has(
        "value",
        replace(quantity("value", unit.name), step=step or None),
        reader.state,
        lambda said: unit.ours(float(said)),
    )
    reader.within("value", "min", "max", unit.ours)


def _select(reader: _StateReader) -> None:
    reader.is_a("select")
    reader.has_choice("value", reader.state, "options")


def _button(reader: _StateReader) -> None:
    reader.is_a("button")
    reader.parsed.properties["pressed"] = PRESSED
    if reader.device_class:
        reader.parsed.attributes[DEVICE_CLASS] = reader.device_class


def _media_player(reader: _StateReader) -> None:
    """Read a media player. It keeps every property, although Home Assistant drops attributes while it is off."""
    said = reader.attributes
    known = reader.state is not None
    reader.is_a("media_player", "home.media")
    reader.parsed.speaks = reader.can(media.PLAY_MEDIA)
    reader.has("on", BOOLEAN, reader.state, lambda state: state not in media.OFF)
    reader.has("playing", BOOLEAN, reader.state, lambda state: state in media.PLAYING)
    reader.has("volume", LEVEL, said.get("volume_level"), lambda share: round(float(share) * 100, 1))
    reader.has("muted", BOOLEAN, said.get("is_volume_muted"), bool)
    # A station that was chosen as a source may be named only as the channel.
    source = said.get("source") or said.get("media_channel") or said.get("app_name") or ""
    reader.has_choice("source", text_of(source, 255) if known else None, "source_list")
    reader.has("title", TEXT, said.get("media_title") or "" if known else None)
    reader.has("value", TEXT, reader.state)


def _event(reader: _StateReader) -> None:
    reader.parsed.entity_type = "button"
    reader.parsed.properties |= {"pressed": PRESSED, "action": replace(ACTION, options=reader.options("event_types"))}


def _vacuum(reader: _StateReader) -> None:
    reader.is_a("vacuum", calls=_vacuum_calls)
    reader.has("state", TEXT, reader.state)


def _vacuum_calls(parameters: Parameters) -> Calls:
    yield parameters["command"], {}


def _binary_sensor(reader: _StateReader) -> None:
    reader.parsed.entity_type = "binary_sensor"
    for name in (
        (reader.device_class, "open") if reader.device_class in _OPENINGS else (reader.device_class or "value",)
    ):
        reader.has(name, BOOLEAN, reader.state, _ON.get)


def _sensor(reader: _StateReader) -> None:
    name = reader.device_class or "value"
    said = reader.attributes
    numeric = said.get("unit_of_measurement") or said.get("state_class") or reader.device_class
    if numeric and reader.device_class not in _TEXT_CLASSES:
        unit = reader.unit()
        reader.has(name, quantity(name, unit.name), reader.state, lambda number: unit.ours(float(number)))
    else:
        reader.has(name, TEXT, reader.state)


_DOMAINS: Mapping[str, Callable[[_StateReader], None]] = {
    "binary_sensor": _binary_sensor,
    "button": _button,
    "climate": _climate,
    "cover": _cover,
    "event": _event,
    "fan": _fan,
    "humidifier": _humidifier,
    "input_boolean": _switch,
    "input_button": _button,
    "input_number": _number,
    "input_select": _select,
    "light": _light,
    "lock": _lock,
    "media_player": _media_player,
    "number": _number,
    "scene": _button,
    "script": _button,
    "select": _select,
    "sensor": _sensor,
    "siren": _siren,
    "switch": _switch,
    "vacuum": _vacuum,
    "valve": _valve,
    "water_heater": _water_heater,
}


def domain_of(entity_id: str) -> str:
    return entity_id.partition(".")[0]


def parse_state(state: Mapping[str, Any], degrees: Unit) -> ParsedState:
    """Any other domain is its state as text, and takes no commands."""
    reader = _StateReader(state, degrees)
    domain = domain_of(state["entity_id"])
    if domain in _DOMAINS:
        _DOMAINS[domain](reader)
    else:
        reader.parsed.entity_type = domain
        reader.has("value", TEXT, None if reader.attributes.get("mode") == "password" else reader.state)
    return reader.parsed
