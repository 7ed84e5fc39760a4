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
from integrations.wire.trouble import MISREADINGS, text_of

MAX_OPTIONS = 500

_ON = {"on": True, "off": False}
_OPEN = {"open": True, "opening": True, "closing": True, "closed": False}
_LOCKED = {"locked": True, "unlocked": False, "open": False, "opening": False, "locking": False, "unlocking": False}
_COLOUR_MODES = frozenset({"hs", "xy", "rgb", "rgbw", "rgbww"})
_OPENINGS = frozenset({"door", "garage_door", "opening", "window"})
_WAYS_IN = frozenset({"door", "garage", "gate"})
_TEXT_CLASSES = frozenset({"date", "enum", "timestamp", "uptime"})
# Bits of `supported_features`.
_POSITION, _TILT = 4, 128
_FAN_SPEED, _FAN_PRESET = 1, 8
_LIGHT_TRANSITION = 32
_SETPOINT, _CLIMATE_FAN, _CLIMATE_PRESET = 1, 8, 16
_HUMIDIFIER_MODES = 1
_WATER_HEATER_MODES = 2


@dataclass(slots=True)
class Meaning:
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


class _Reader:
    """One state, and the `Meaning` that its domain's function builds from it."""

    def __init__(self, state: Mapping[str, Any], degrees: Unit) -> None:
        self.state: str | None = None if state["state"] in ("unknown", "unavailable") else state["state"]
        self.attributes: Mapping[str, Any] = state.get("attributes") or {}
        self.degrees, self.meaning = degrees, Meaning()
        named = self.attributes.get("device_class")
        fit = isinstance(named, str) and named != AVAILABLE and re.fullmatch(r"[a-z][a-z0-9_]{0,63}", named)
        self.device_class: str = named if fit and named else ""

    def is_a(self, entity_type: str, family: str = "", *, calls: Caller | None = None) -> None:
        self.meaning.entity_type = entity_type
        self.meaning.family = family or f"home.{entity_type}"
        self.meaning.own_calls = calls

    def can(self, feature: int) -> bool:
        return bool((self.attributes.get("supported_features") or 0) & feature)

    def has(self, name: str, spec: PropertySpec, said: Any, convert: Callable[[Any], Value] = text_of) -> None:
        try:
            value = None if said is None else convert(said)
        except MISREADINGS:
            value = None
        self.meaning.properties[name], self.meaning.values[name] = spec, value

    def has_choice(self, name: str, said: Any, options: str) -> None:
        self.has(name, replace(TEXT, options=self.options(options)), said, str)

    def options(self, attribute: str) -> tuple[str, ...]:
        return tuple(each for each in (self.attributes.get(attribute) or ())[:MAX_OPTIONS] if isinstance(each, str))

    def within(self, name: str, low: str, high: str, convert: Callable[[float], float] = float) -> None:
        bounds = self.attributes.get(low), self.attributes.get(high)
        if isinstance(bounds[0], int | float) and isinstance(bounds[1], int | float):
            self.meaning.limits[name] = convert(bounds[0]), convert(bounds[1])

    def unit(self) -> Unit:
        return unit_for(text_of(self.attributes.get("unit_of_measurement"), 40), self.device_class)


def _switch(it: _Reader) -> None:
    it.is_a("switch", calls=switched)
    it.has("on", BOOLEAN, it.state, _ON.get)
    if it.device_class:
        it.meaning.attributes[DEVICE_CLASS] = it.device_class


def _siren(it: _Reader) -> None:
    it.is_a("siren", calls=_siren_calls)
    it.has("on", BOOLEAN, it.state, _ON.get)
    it.has("value", TEXT, it.state)


def _siren_calls(parameters: Parameters) -> Calls:
    if parameters["on"]:
        yield "turn_on", {"duration": SIREN_SECONDS}  # Home Assistant leaves that out for a siren that takes none
    else:
        yield "turn_off", {}


def _humidifier(it: _Reader) -> None:
    said = it.attributes
    it.is_a("humidifier", calls=_humidifier_calls)
    it.meaning.attributes["does"] = "dry" if it.device_class == "dehumidifier" else "humidify"
    it.has("on", BOOLEAN, it.state, _ON.get)
    it.has("target_humidity", LEVEL, said.get("humidity"), float)
    it.within("target_humidity", "min_humidity", "max_humidity")
    if "current_humidity" in said:
        it.has("humidity", quantity("humidity"), said["current_humidity"], float)
    if it.can(_HUMIDIFIER_MODES):
        it.has_choice("mode", said.get("mode"), "available_modes")
    it.has("value", TEXT, it.state)


def _humidifier_calls(parameters: Parameters) -> Calls:
    if "on" in parameters:
        yield "turn_on" if parameters["on"] else "turn_off", {}
    if "mode" in parameters:
        yield "set_mode", {"mode": parameters["mode"]}
    if "target_humidity" in parameters:
        yield "set_humidity", {"humidity": round(parameters["target_humidity"])}


def _water_heater(it: _Reader) -> None:
    it.is_a("water_heater")
    if it.can(_WATER_HEATER_MODES):
        it.has_choice("mode", it.state, "operation_list")
    _temperatures(it)
    it.has("value", TEXT, it.state)


def _light(it: _Reader) -> None:
    modes, said = set(it.attributes.get("supported_color_modes") or ()), it.attributes
    it.is_a("light", calls=switched)
    it.has("on", BOOLEAN, it.state, _ON.get)
    if modes - {"onoff", "unknown"}:
        it.has("brightness", LEVEL, said.get("brightness"), lambda level: round(level / 2.55, 1))
    if it.can(_LIGHT_TRANSITION):
        it.meaning.limits["transition"] = TRANSITION
    if "color_temp" in modes:
        it.has("color_temperature", COLOR_TEMPERATURE, said.get("color_temp_kelvin"), float)
        it.within("color_temperature", "min_color_temp_kelvin", "max_color_temp_kelvin")
    if modes & _COLOUR_MODES:
        it.has("color", COLOR, said.get("rgb_color"), lambda rgb: colour.decode(rgb, "rgb"))


def _fan(it: _Reader) -> None:
    it.is_a("fan", calls=switched)
    it.has("on", BOOLEAN, it.state, _ON.get)
    if it.can(_FAN_SPEED):
        step = max(float(it.attributes.get("percentage_step") or 1), LEVEL.tolerance)
        it.has("speed", replace(LEVEL, tolerance=step), it.attributes.get("percentage"), float)
    if it.can(_FAN_PRESET):
        it.has_choice("preset", it.attributes.get("preset_mode"), "preset_modes")


def _valve(it: _Reader) -> None:
    it.is_a("valve", calls=functools.partial(moved, "valve"))
    it.has("open", BOOLEAN, it.state, _OPEN.get)
    it.has(ACTIVITY, MOTOR, it.state, activity_of)
    if it.can(_POSITION):
        it.has("position", LEVEL, it.attributes.get("current_position"), float)


def _cover(it: _Reader) -> None:
    _valve(it)
    family = "home.gate" if it.device_class in _WAYS_IN else "home.cover"
    it.is_a("cover", family, calls=functools.partial(moved, "cover"))
    if it.can(_TILT) and it.device_class not in _WAYS_IN:
        it.has("tilt", LEVEL, it.attributes.get("current_tilt_position"), float)


def _lock(it: _Reader) -> None:
    it.is_a("lock")
    # One that is still unlocking is not yet known to be either.
    it.has("locked", BOOLEAN, None if it.state == "unlocking" else it.state, _LOCKED.get)
    it.has(ACTIVITY, MOTOR, it.state, activity_of)


def _climate(it: _Reader) -> None:
    said = it.attributes
    it.is_a("climate")
    it.has_choice("mode", it.state, "hvac_modes")
    _temperatures(it)
    it.has("action", TEXT, said.get("hvac_action"))
    if it.can(_CLIMATE_PRESET):
        it.has_choice("preset", said.get("preset_mode"), "preset_modes")
    if it.can(_CLIMATE_FAN):
        it.has_choice("fan_mode", said.get("fan_mode"), "fan_modes")


def _temperatures(it: _Reader) -> None:
    said = it.attributes
    ours = it.degrees.ours
    it.meaning.unit = it.degrees
    it.has("temperature", quantity("temperature"), said.get("current_temperature"), ours)
    if it.can(_SETPOINT):
        rounding = max(SETPOINT.tolerance, 0.51 * it.degrees.factor * float(said.get("target_temp_step") or 0))
        whole_degrees = 0.51 * it.degrees.factor if it.degrees.zero else 0  # it shows Fahrenheit without decimals
        step = None if it.degrees.zero else float(said.get("target_temp_step") or 0) or None
        it.has(
            "setpoint",
            replace(SETPOINT, tolerance=max(rounding, whole_degrees), step=step),
            said.get("temperature"),
            ours,
        )
        it.within("setpoint", "min_temp", "max_temp", ours)


def _number(it: _Reader) -> None:
    unit = it.meaning.unit = it.unit()
    it.is_a("number")
    step = float(it.attributes.get("step") or 0) * unit.factor
    it.has(
        "value", replace(quantity("value", unit.name), step=step or None), it.state, lambda said: unit.ours(float(said))
    )
    it.within("value", "min", "max", unit.ours)


def _select(it: _Reader) -> None:
    it.is_a("select")
    it.has_choice("value", it.state, "options")


def _button(it: _Reader) -> None:
    it.is_a("button")
    it.meaning.properties["pressed"] = PRESSED
    if it.device_class:
        it.meaning.attributes[DEVICE_CLASS] = it.device_class


def _media_player(it: _Reader) -> None:
    """It has every property in every state, although Home Assistant drops attributes while it is off."""
    said, known = it.attributes, it.state is not None
    it.is_a("media_player", "home.media")
    it.meaning.speaks = it.can(media.PLAY_MEDIA)
    it.has("on", BOOLEAN, it.state, lambda state: state not in media.OFF)
    it.has("playing", BOOLEAN, it.state, lambda state: state in media.PLAYING)
    it.has("volume", LEVEL, said.get("volume_level"), lambda share: round(float(share) * 100, 1))
    it.has("muted", BOOLEAN, said.get("is_volume_muted"), bool)
    # A station that was chosen as a source may be named only as the channel.
    source = said.get("source") or said.get("media_channel") or said.get("app_name") or ""
    it.has_choice("source", text_of(source, 255) if known else None, "source_list")
    it.has("title", TEXT, said.get("media_title") or "" if known else None)
    it.has("value", TEXT, it.state)


def _event(it: _Reader) -> None:
    it.meaning.entity_type = "button"
    it.meaning.properties |= {"pressed": PRESSED, "action": replace(ACTION, options=it.options("event_types"))}


def _vacuum(it: _Reader) -> None:
    it.is_a("vacuum", calls=_vacuum_calls)
    it.has("state", TEXT, it.state)


def _vacuum_calls(parameters: Parameters) -> Calls:
    yield parameters["command"], {}


def _binary_sensor(it: _Reader) -> None:
    it.meaning.entity_type = "binary_sensor"
    for name in (it.device_class, "open") if it.device_class in _OPENINGS else (it.device_class or "value",):
        it.has(name, BOOLEAN, it.state, _ON.get)


def _sensor(it: _Reader) -> None:
    name, said = it.device_class or "value", it.attributes
    numeric = said.get("unit_of_measurement") or said.get("state_class") or it.device_class
    if numeric and it.device_class not in _TEXT_CLASSES:
        unit = it.unit()
        it.has(name, quantity(name, unit.name), it.state, lambda number: unit.ours(float(number)))
    else:
        it.has(name, TEXT, it.state)


_DOMAINS: Mapping[str, Callable[[_Reader], None]] = {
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


def meaning_of(state: Mapping[str, Any], degrees: Unit) -> Meaning:
    """Any other domain is its state as text, and takes no commands."""
    it, domain = _Reader(state, degrees), domain_of(state["entity_id"])
    if domain in _DOMAINS:
        _DOMAINS[domain](it)
    else:
        it.meaning.entity_type = domain
        it.has("value", TEXT, None if it.attributes.get("mode") == "password" else it.state)
    return it.meaning
