"""Switches, sliders, steppers and keys: from what can be set to what is drawn, and from a form back to a value."""

import colorsys
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from engine_sdk import EntityV1, RiskClass, Value
from hub.control.hub import Hub, Json
from hub.control.panels import panel
from hub.control.rights import Account
from hub.errors import Cause, Refusal
from hub.sentences import formats
from hub.sentences.formats import FAHRENHEIT, in_fahrenheit
from hub.sentences.language import CELSIUS, say, template
from hub.sentences.states import label_of, option_label
from hub.words import spell

HUE = "hue"
MAX_KEYS = 4  # more options than this go in a list
_SLIDERS = ("brightness", "color_temperature", "position", "tilt", "speed", "volume")
_USUAL_WHITES = 2000, 6500
_USUAL_TARGET = 20
_KEYS: Mapping[tuple[str, bool], tuple[str, str]] = {
    ("open", True): (template("Open"), "up"),
    ("stop", True): (template("Stop"), "stop"),
    ("open", False): (template("Close"), "down"),
    ("locked", True): (template("Lock"), "lock"),
    ("locked", False): (template("Unlock"), "unlocked"),
    ("playing", True): (template("Play"), "play"),
    ("playing", False): (template("Pause"), "pause"),
    ("muted", True): (template("Mute"), "muted"),
    ("muted", False): (template("Unmute"), "speaker"),
    ("on", True): (template("On"), ""),
    ("on", False): (template("Off"), ""),
    ("pressed", True): (template("Press"), ""),
}


class ControlButton(NamedTuple):
    label: str
    name: str
    value: str
    icon: str = ""
    pressed: bool | None = None
    allowed: bool = True
    asks: str | None = None
    """The question before something as risky as unlocking."""


@dataclass(frozen=True, slots=True)
class TileControl:
    """One small form. It posts `target` as its `id`, and a `name` with a `value`."""

    kind: Literal["switch", "slider", "stepper", "keys", "choice", "text", "time"]
    target: str
    name: str
    label: str
    value: Value = None
    minimum: float | None = None
    maximum: float | None = None
    step: float | None = None
    unit: str | None = None
    start: float | None = None
    """Where a stepper begins while its value is unknown."""
    keys: Sequence[ControlButton] = ()
    allowed: bool = True
    asks: str | None = None
    action: str = "/control"


def controls_of(hub: Hub, viewer: Account, part: EntityV1, wanted: Mapping[str, Value]) -> list[TileControl]:
    """A slider or stepper stands at what is `wanted` by a command under way. All else shows what the device reports."""
    settable = {control["name"]: control for control in panel.controls(hub, part)}
    maker = _ControlBuilder(hub, viewer, part)
    keys = [maker.key(name, value, settable[name].get("value")) for name, value in _keys_for(settable)]
    controls = [TileControl("keys", part.id, "keys", hub.layout.label(part.id), keys=keys)] if keys else []
    for name, about in settable.items():
        if not any(key.name == name for key in keys):
            off = "on" in settable and settable["on"]["value"] is False and name in ("brightness", "speed")
            controls.append(maker.control(about, wanted.get(name, 0 if off else about["value"])))
    return controls


def _keys_for(settable: Mapping[str, Json]) -> Iterator[tuple[str, bool]]:
    """A switch cannot show that its state is unknown, so it is then two keys."""
    for name, value in _KEYS:
        now = settable[name]["value"] if name in settable else None
        if name in settable and (name != "on" or now is None) and (name != "muted" or value != bool(now)):
            yield name, value


class _ControlBuilder(NamedTuple):
    """Builds the controls of one part, as far as the viewer's rights allow."""

    hub: Hub
    viewer: Account
    part: EntityV1

    def rights(self, name: str, value: Value) -> tuple[bool, str | None]:
        """Whether the viewer may send this, and what to ask first."""
        hub = self.hub
        part = self.part
        parameters = {name: value}
        risky = any(capability.risk(parameters) is RiskClass.HIGH for capability in hub.registry.capabilities(part))
        question = template("Unlock {device}?") if name == "locked" else template("Open {device}?")
        asks = say(question, device=hub.layout.label(part.id)) if risky else None
        return self.viewer.may_send(hub, part, parameters), asks

    def key(self, name: str, value: bool, now: Value) -> ControlButton:
        label, icon = _KEYS[name, value]
        pressed = now is value if name in ("locked", "playing") else None
        return ControlButton(say(label), name, spell(value), icon, pressed, *self.rights(name, value))

    def control(self, about: Json, value: Value) -> TileControl:
        name = about["name"]
        kind = about["kind"]
        part = self.part
        label = self.hub.layout.part_label(part) if name == "value" else label_of(name)
        allowed, asks = self.rights(name, about.get("maximum", not about["value"]))
        plain = TileControl("text", part.id, name, label, about["value"], allowed=allowed, asks=asks)
        if kind == "toggle":
            return replace(plain, kind="switch")
        if kind == "press":
            return replace(plain, kind="keys", keys=[ControlButton(label, name, "true", allowed=allowed)])
        if kind == "choice":
            return choice(plain, about["options"])
        if kind == "color":
            return replace(plain, kind="slider", name=HUE, value=_hue_of(value), minimum=0, maximum=359, step=1)
        if kind != "number":
            return plain
        least = about["minimum"]
        most = about["maximum"]
        step = about["step"]
        if name == "color_temperature":
            least, most = part.limits.get(name, _USUAL_WHITES)
            least = math.ceil(least / 50) * 50
            most = math.floor(most / 50) * 50
            step = 50
        number = replace(plain, value=value, minimum=least, maximum=most, step=step, unit=about["unit"])
        if name not in _SLIDERS or least is None or most is None:
            return stepper(number)
        least = 0 if name == "brightness" else least  # which switches it off
        return replace(number, kind="slider", minimum=least, step=max(1, round(step or 1)), value=_whole(value))


def choice(control: TileControl, options: Sequence[str]) -> TileControl:
    keys = [
        ControlButton(option_label(str(option)), control.name, option, "", option == control.value, control.allowed)
        for option in options
    ]
    fit = len(keys) <= MAX_KEYS and sum(len(key.label) for key in keys) <= 28
    return replace(control, kind="keys" if fit else "choice", keys=keys)


def stepper(control: TileControl) -> TileControl:
    """Return the control as a stepper. A temperature is converted to the viewer's scale."""
    is_temperature = control.unit == CELSIUS
    step = max(control.step or 0, 0.5) if control.name == "setpoint" else control.step or (0.5 if is_temperature else 1)
    start = _USUAL_TARGET if control.name == "setpoint" else control.minimum or 0
    control = replace(control, kind="stepper", step=step, start=start)
    # What can be below zero may be an offset, which another scale would convert differently.
    absolute = control.name == "setpoint" or (control.minimum or 0) > 0
    if not (is_temperature and absolute and formats.current().fahrenheit):
        return control

    def converted(celsius: Value) -> int | None:
        return round(in_fahrenheit(celsius)) if isinstance(celsius, int | float) else None

    return replace(
        control,
        value=converted(control.value),
        minimum=converted(control.minimum),
        maximum=converted(control.maximum),
        start=converted(start),
        step=math.ceil(step * 1.8),
        unit=FAHRENHEIT,
    )


def _whole(value: Value) -> int | None:
    return round(value) if isinstance(value, int | float) else None


def _hue_of(color: Value) -> int | None:
    if not isinstance(color, str) or len(color) != len("#rrggbb"):
        return None
    hue, saturation, _ = colorsys.rgb_to_hsv(*(level / 255 for level in bytes.fromhex(color[1:])))
    return round(hue * 360) % 360 if saturation > 0.1 else None


def color_of(hue: str) -> str:
    levels = colorsys.hsv_to_rgb(_number(hue) % 360 / 360, 1, 1)
    return f"#{bytes(round(level * 255) for level in levels).hex()}"


def celsius_of(fahrenheit: str, step: float | None, least: float | None, most: float | None) -> str:
    """Convert °F to the nearest step in °C. A limit that was shown rounded becomes that limit."""
    celsius = (_number(fahrenheit) - 32) / 1.8
    step = step or 0.5
    nearest = round(celsius / step) * step
    for limit, beyond in (least, -1), (most, 1):
        if limit is not None and (nearest - limit) * beyond > 0 and abs(celsius - limit) < 0.5:
            nearest = limit
    return spell(float(nearest))


def _number(typed: str) -> float:
    try:
        number = float(typed)
    except ValueError:
        number = math.nan
    if not abs(number) < 1e9:
        raise Refusal(Cause.INVALID_VALUE, f"{typed[:80]!r} is not a number")
    return number
