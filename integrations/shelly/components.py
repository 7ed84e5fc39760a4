"""From a Shelly's components, such as `switch:0`, to our entities; and from commands to its calls."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from engine_sdk import ACTIVITY, AVAILABLE, JAMMED, Device, EntityV1, PropertySpec, Role, Value, colour
from engine_sdk.properties import (
    ACTION,
    BOOLEAN,
    COLOR,
    COLOR_TEMPERATURE,
    LEVEL,
    MOTOR,
    PRESSED,
    TEXT,
    TRANSITION,
    activity_of,
    quantity,
)
from engine_sdk.roles import names_a_secret
from integrations.wire.errors import SHAPE_ERRORS, text_of

TARGET = "shelly"
MAX_COMPONENTS = 200
MAX_FIELDS = 100  # of one component
ACTIONS = {"single_push": "single", "double_push": "double", "triple_push": "triple", "long_push": "hold"}
RELEASE = "release"
_ACTION = replace(ACTION, options=(*ACTIONS.values(), RELEASE))

Status = Mapping[str, Any]
Call = tuple[str, dict[str, Any]]

_SHORTEST_FADE = 0.5  # seconds
_OUTPUTS = {
    "switch": "Switch",
    "light": "Light",
    "cct": "CCT",
    "rgb": "RGB",
    "rgbw": "RGBW",
    "rgbcct": "RGBCCT",
    "cover": "Cover",
}
_OBSTACLES = ("obstruction", "safety_switch", "overpower", "overcurrent")  # the `errors` that stop a cover on its way
_METERS = ("pm1", "em1", "em")
_TOTALS = {"em1data": "em1", "emdata": "em"}
# By the way to a number in a status: our property, its unit, and how many of theirs make one of ours.
_ELECTRICAL = {
    "apower": ("power", "W", 1),
    "act_power": ("power", "W", 1),
    "total_act_power": ("power", "W", 1),
    "voltage": ("voltage", "V", 1),
    "current": ("current", "A", 1),
    "total_current": ("current", "A", 1),
    "aenergy.total": ("energy", "kWh", 1000),
    "total_act_energy": ("energy", "kWh", 1000),
    "total_act": ("energy", "kWh", 1000),
}
_ASIDE = {
    "temperature.tC": ("device_temperature", "°C", 1),
    "ret_aenergy.total": ("returned_energy", "kWh", 1000),
    "total_act_ret_energy": ("returned_energy", "kWh", 1000),
    "total_act_ret": ("returned_energy", "kWh", 1000),
    **{f"{phase}_act_power": (f"power_{phase}", "W", 1) for phase in "abc"},
    **{f"{phase}_current": (f"current_{phase}", "A", 1) for phase in "abc"},
    **{f"{phase}_voltage": (f"voltage_{phase}", "V", 1) for phase in "abc"},
}
_SENSORS: Mapping[str, Mapping[str, tuple[str, str | None, int]]] = {
    "temperature": {"tC": ("temperature", "°C", 1)},
    "humidity": {"rh": ("humidity", "%", 1)},
    "illuminance": {"lux": ("illuminance", "lx", 1)},
    "voltmeter": {"voltage": ("voltage", "V", 1)},
    "input": {"percent": ("value", "%", 1), "counts.total": ("value", None, 1)},
}
_NUMBER = quantity("value")
_PLAIN: Mapping[type, PropertySpec] = {bool: BOOLEAN, int: _NUMBER, float: _NUMBER, str: TEXT}


@dataclass(frozen=True, slots=True)
class StatusReader:
    """How one property is read out of a component's status."""

    field: str
    """The key of the component's status that it comes from."""
    convert: Callable[..., Value]
    beside: str | None = None
    """A second key that `convert` is given, which may be absent."""

    def of(self, status: Status) -> Value:
        try:
            return self.convert(status[self.field], *([status.get(self.beside)] if self.beside else []))
        except SHAPE_ERRORS:
            return None


@dataclass(frozen=True, slots=True)
class ShellyPart:
    """One of our entities, and the component that it comes from."""

    component: str
    entity: EntityV1
    readings: Mapping[str, StatusReader]
    """By property."""


def parts_of(box: Device, config: Status, status: Status) -> list[ShellyPart]:
    """Return a Shelly's parts.

    Each of several outputs or meters is a device of its own, as each may serve another room.
    """
    components = [key for key, component in status.items() if isinstance(component, dict) and key == text_of(key)]
    channels = [key for key in components if _kind(key) in (*_OUTPUTS, *_METERS)]
    parts: list[ShellyPart] = []
    for key in components[:MAX_COMPONENTS]:
        kind, _, number = key.partition(":")
        channel = f"{_TOTALS.get(kind, kind)}:{number}"
        device = box
        if channel in channels and len(channels) > 1:
            own_name = text_of((config.get(channel) or {}).get("name"))
            device = replace(
                box, id=f"{box.id}/{channel}", name=own_name or f"{box.name} {channels.index(channel) + 1}"
            )
        if number.isdecimal():
            parts += _Component(box, device, key, config.get(key) or {}, status[key]).parts()
    return parts


def _kind(component: str) -> str:
    return component.partition(":")[0]


def _label(component: str) -> str:
    """Return a component's label with the number that the Shelly's own page shows: `input:0` is "Input 0"."""
    return component.replace(":", " ").capitalize()


def _same(value: Any) -> Value:
    return value if isinstance(value, bool | int | float) else None


@dataclass(frozen=True, slots=True)
class _Component:
    """One component's config and status, from which its parts are made."""

    box: Device
    device: Device
    key: str
    config: Status
    status: Status

    def parts(self) -> Iterator[ShellyPart]:
        kind = _kind(self.key)
        name = text_of(self.config.get("name")) or self.key
        if kind in _OUTPUTS:
            yield self._cover() if kind == "cover" else self._output(kind)
        if kind in (*_OUTPUTS, *_METERS, *_TOTALS):
            yield from self._numbers(_ELECTRICAL)
            yield from self._numbers(_ASIDE, diagnostic=True)
        elif kind == "input" and self.config.get("type") == "button":
            yield self._part("button", name, {"pressed": (PRESSED, None), "action": (_ACTION, None)})
        elif kind == "input" and "state" in self.status:
            yield self._part("binary_sensor", name, {"value": (BOOLEAN, StatusReader("state", _same))})
        elif kind in _SENSORS:
            yield from self._numbers(_SENSORS[kind], name)
        else:
            yield self._unknown(name)

    def _unknown(self, name: str) -> ShellyPart:
        """A kind that the hub has no meaning for is shown with its plain values, and cannot be commanded."""
        has: dict[str, tuple[PropertySpec, StatusReader | None]] = {}
        for field, said in list(self.status.items())[:MAX_FIELDS]:
            for inner, value in said.items() if isinstance(said, dict) else [("", said)]:
                property = "_".join(re.findall(r"[a-z0-9]+", f"{field} {inner}".lower()))[:60]
                spec = _PLAIN.get(type(value))
                is_usable = property[:1].isalpha() and property not in ("id", AVAILABLE) and len(has) < MAX_FIELDS
                if spec and is_usable and (spec is BOOLEAN or not names_a_secret(f"{field} {inner}")):
                    has[property] = spec, StatusReader(field, _plain(inner, spec))
        if names_a_secret(name) and "value" in has and has["value"][0] is not BOOLEAN:
            return self._part("sensor", name, {"value": (has["value"][0], None)}, role=Role.SECRET)
        return self._part("sensor", name, has, diagnostic=True)

    def _output(self, kind: str) -> ShellyPart:
        has: dict[str, tuple[PropertySpec, StatusReader | None]] = {"on": (BOOLEAN, StatusReader("output", _same))}
        limits = {}
        if "brightness" in self.status:
            has["brightness"] = LEVEL, StatusReader("brightness", _same)
            limits["transition"] = TRANSITION
        if "ct" in self.status:
            has["color_temperature"] = (
                COLOR_TEMPERATURE,
                StatusReader("ct", lambda kelvin, mode: None if mode == "rgb" else _same(kelvin), "mode"),
            )
            warmest, coldest = self.config.get("ct_range") or (2700, 6500)
            limits["color_temperature"] = float(warmest), float(coldest)
        if "rgb" in self.status:
            has["color"] = (
                COLOR,
                StatusReader("rgb", lambda rgb, mode: None if mode == "cct" else colour.decode(rgb, "rgb"), "mode"),
            )
        kind = "switch" if kind == "switch" else "light"
        return self._part(kind, "", has, families=(f"home.{kind}",), limits=limits, has_timer=True)

    def _cover(self) -> ShellyPart:
        has: dict[str, tuple[PropertySpec, StatusReader | None]] = {}
        if self.status.get("pos_control"):
            has["open"] = BOOLEAN, StatusReader("current_pos", lambda position: position > 0)
            has["position"] = LEVEL, StatusReader("current_pos", _same)
        else:  # not calibrated: once stopped on the way, it may be anywhere
            has["open"] = BOOLEAN, StatusReader("state", {"open": True, "opening": True, "closed": False}.get)
        if "slat_pos" in self.status:
            has["tilt"] = LEVEL, StatusReader("slat_pos", _same)
        has[ACTIVITY] = MOTOR, StatusReader("state", _activity, "errors")
        return self._part("cover", "", has, families=("home.cover",))

    def _numbers(
        self, known: Mapping[str, tuple[str, str | None, int]], name: str = "", **more: Any
    ) -> Iterator[ShellyPart]:
        for path, (property, unit, scale) in known.items():
            field, _, inner = path.partition(".")
            if field in self.status:
                has = {property: (quantity(property, unit), StatusReader(field, _scaled(inner, scale)))}
                yield self._part("sensor", name or property, has, suffix=f".{property}", **more)

    def _part(
        self,
        kind: str,
        name: str,
        has: Mapping[str, tuple[PropertySpec, StatusReader | None]],
        suffix: str = "",
        **more: Any,
    ) -> ShellyPart:
        id = f"{self.box.id}#{self.key}{suffix}"
        properties = {key: spec for key, (spec, _) in has.items()}
        origin = id.removeprefix(f"{TARGET}:")
        label = _label(name) if name == self.key else ""
        entity = EntityV1(id, TARGET, kind, name, properties, device=self.device, origin=origin, label=label, **more)
        return ShellyPart(self.key, entity, {key: reading for key, (_, reading) in has.items() if reading})


def _activity(state: str, errors: list[str] | None) -> Value:
    """An error stands until the next command, also while the cover backs away from the obstacle."""
    if any(error in _OBSTACLES for error in errors or ()):
        return JAMMED
    return "moving" if state == "calibrating" else activity_of(state)


def _plain(inner: str, spec: PropertySpec) -> Callable[[Any], Value]:
    def convert(said: Any) -> Value:
        value = said[inner] if inner else said
        if _PLAIN.get(type(value)) is not spec:
            return None
        return text_of(value) if spec is TEXT else _same(value)

    return convert


def _scaled(inner: str, scale: int) -> Callable[[Any], Value]:
    return lambda said: round(float(said[inner] if inner else said) / scale, 6)


def call_for(component: str, parameters: Mapping[str, Any]) -> Call:
    kind, _, number = component.partition(":")
    id = {"id": int(number)}
    if kind == "cover":
        if parameters.get("stop"):
            return "Cover.Stop", id
        places = {
            key: round(parameters[name])
            for name, key in (("position", "pos"), ("tilt", "slat_pos"))
            if name in parameters
        }
        if "open" in parameters and "pos" not in places:
            if not places:
                return "Cover.Open" if parameters["open"] else "Cover.Close", id
            places["pos"] = 100 * parameters["open"]
        return "Cover.GoToPosition", id | places
    method = f"{_OUTPUTS[kind]}.Set"
    seconds = parameters.get("transition")
    fade = {"transition_duration": max(seconds, _SHORTEST_FADE)} if seconds is not None else {}
    if not parameters.get("on", True):
        return method, {**id, "on": False, **fade}  # never with a timer, which would switch it on again
    names = {"brightness": "brightness", "color_temperature": "ct", "off_after": "toggle_after"}
    numbers = {theirs: round(parameters[ours]) for ours, theirs in names.items() if ours in parameters}
    rgb = {"rgb": list(colour.encode(parameters["color"], "rgb"))} if "color" in parameters else {}
    # A bulb with both ignores the one that its mode does not use.
    mode = {"mode": "rgb" if rgb else "cct"} if kind == "rgbcct" and (rgb or "ct" in numbers) else {}
    return method, {**id, "on": True, **numbers, **rgb, **mode, **fade}


def fade_seconds(config: Status) -> float:
    """How long a light takes over a command that names no transition."""
    seconds = config.get("transition_duration")
    return min(seconds, TRANSITION[1]) if isinstance(seconds, int | float) and seconds > 0 else 0


def status_call(component: str) -> Call:
    kind, _, number = component.partition(":")
    return f"{_OUTPUTS[kind]}.GetStatus", {"id": int(number)}
