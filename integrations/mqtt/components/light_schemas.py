"""The three ways in which a discovery config can describe a light."""

import functools
import re
from typing import Any

from engine_sdk import Value, colour
from engine_sdk.properties import BOOLEAN, COLOR, LEVEL, TRANSITION
from integrations.mqtt.components import values
from integrations.mqtt.components.base import CommandTopic, Known, Parameters, builds, level, send
from integrations.mqtt.components.controls import is_toggle
from integrations.mqtt.components.light import MqttLight, Whites
from integrations.mqtt.components.values import NOTHING, Scale
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Payload, Publish, compact_json
from integrations.mqtt.templates import key

_TEMPLATE_NAMES = {
    "rgb": ("red", "green", "blue"),
    "rgbw": ("red", "green", "blue", "white"),
    "rgbww": ("red", "green", "blue", "cold_white", "warm_white"),
    "hs": ("hue", "sat"),
    "xy": ("x", "y"),
}


@builds("light")
def light(config: Config) -> MqttLight:
    # Before there was a `schema`, each had a platform of its own.
    schema = (config.text("schema") or config.text("platform").removeprefix("mqtt_")).lower()
    made = (
        JsonLight(config) if schema == "json" else TemplateLight(config) if schema == "template" else BasicLight(config)
    )
    made.optimistic = config.flag("optimistic")
    if config.topic("command_topic", wildcards=False):
        made.family = "home.light"
    return made


def _dimmed(channels: tuple[float, ...], brightness: Value) -> tuple[float, ...]:
    """Scale the colour channels, for a light that has no other brightness."""
    return tuple(int(channel * float(brightness or 100) / 100) for channel in channels)


def _transition(parameters: Parameters) -> dict[str, Any]:
    return {"transition": parameters["transition"]} if "transition" in parameters else {}


class JsonLight(MqttLight):
    """A light with `schema: json`, whose state and commands are JSON objects."""

    def __init__(self, config: Config) -> None:
        topic = config.topic("state_topic")
        self.outlet = CommandTopic.of(config, "command_topic")
        # Before there was a list of modes there was a flag for each.
        flagged = tuple(mode for mode in ("color_temp", "rgb", "hs", "xy") if config.flag(mode))
        modes = config.words("supported_color_modes") or flagged
        self.reads("on", BOOLEAN, topic, key("state"), values.on_off("ON", "OFF"))
        if config.flag("brightness") or set(modes) - {"onoff"}:
            self.scale = Scale(0, config.positive("brightness_scale", 255))
            self.reads("brightness", level(self.scale.step / 2), topic, key("brightness"), self.read_brightness)
            if config.values.get("transition") is not False:
                self.limits = {"transition": TRANSITION}
        if "color_temp" in modes:
            self.reads("color_temperature", self.has_whites(Whites.of(config)), topic, self._pick_white, self.whites)
        if mode := next((mode for mode in colour.CHANNELS if mode in modes), None):
            self.color_mode = mode
            self.reads("color", COLOR, topic, self._pick_color, values.text)

    @staticmethod
    def _pick_white(payload: Payload) -> str | None:
        return "None" if str(payload.fields.get("color_mode")) in colour.CHANNELS else key("color_temp")(payload)

    def _pick_color(self, payload: Payload) -> str | None:
        said_mode = key("color_mode")(payload)
        color = payload.fields.get("color")
        if said_mode in ("color_temp", "white") or (color is None and "color" in payload.fields):
            return "None"
        if isinstance(color, dict):
            color = {"h": color.get("hue"), "s": color.get("saturation")} | color
            for mode in str(said_mode), self.color_mode, *colour.CHANNELS:
                channels = [color.get(name) for name in colour.CHANNELS.get(mode, "?")]
                if None not in channels:
                    return str(self.read_color(channels, mode))
        return None

    def turn_on(self, parameters: Parameters, known: Known) -> list[Publish]:
        message: dict[str, Any] = {"state": "ON"}
        if "color" in parameters:
            channels = colour.encode(parameters["color"], self.color_mode)
            message["color"] = dict(zip(colour.CHANNELS[self.color_mode], channels, strict=True))
        if "brightness" in parameters:
            message["brightness"] = self.raw_brightness(parameters["brightness"])
        if "color_temperature" in parameters:
            message["color_temp"] = self.whites.raw(parameters["color_temperature"])
        return [send(self.outlet, "be switched", compact_json(message | _transition(parameters)))]

    def turn_off(self, parameters: Parameters) -> list[Publish]:
        return [send(self.outlet, "be switched", compact_json({"state": "OFF"} | _transition(parameters)))]


class BasicLight(MqttLight):
    """A light with the default schema, which has a topic for each property."""

    def __init__(self, config: Config) -> None:
        self._on = config.payload("payload_on", "ON")
        self._off = config.payload("payload_off", "OFF")
        self.toggles = "on" if is_toggle(self._on, self._off) else None
        self._order = config.text("on_command_type", "last")
        self.outlet = CommandTopic.of(config, "command_topic")
        self._outlets = {
            stem: outlet
            for stem in ("brightness", "color_temp", *colour.CHANNELS)
            if (outlet := CommandTopic.of(config, f"{stem}_command_topic", f"{stem}_command_template"))
        }
        self.color_mode = next((mode for mode in colour.CHANNELS if mode in self._outlets), "")
        self._dims_by_color = "brightness" not in self._outlets and self.color_mode.startswith("rgb")
        pick = config.pick("state_value_template", "value_template")  # the second is old Tasmota's
        self.reads("on", BOOLEAN, config.topic("state_topic"), pick, values.on_off(self._on, self._off))

        self.scale = Scale(0, config.positive("brightness_scale", 255))
        if (level_topic := config.topic("brightness_state_topic")) or "brightness" in self._outlets:
            pick = config.pick("brightness_value_template")
            self.reads("brightness", level(self.scale.step / 2), level_topic, pick, self.read_brightness)
        if (topic := config.topic("color_temp_state_topic")) or "color_temp" in self._outlets:
            spec = self.has_whites(Whites.of(config))
            self.reads("color_temperature", spec, topic, config.pick("color_temp_value_template"), self.whites)
        for mode in colour.CHANNELS:
            if (topic := config.topic(f"{mode}_state_topic")) or mode in self._outlets:
                pick = config.pick(f"{mode}_value_template")
                self.reads("color", COLOR, topic, pick, functools.partial(self._read_channels, mode))
                if self._dims_by_color and mode.startswith("rgb") and not level_topic:
                    self.reads("brightness", LEVEL, topic, pick, self._read_strongest_channel)
        if topic := config.topic("color_mode_state_topic"):
            self._declare_modes(config, topic)

    def _declare_modes(self, config: Config, topic: str) -> None:
        """The setting that the light's mode does not use is not what it shows."""
        unused = {"color": ("color_temp", "white"), "color_temperature": tuple(colour.CHANNELS)}
        for name, modes in unused.items():
            if name in self.properties:
                parse = values.words(*((mode, None) for mode in modes), others_ignored=True)
                self.reads(name, self.properties[name], topic, config.pick("color_mode_value_template"), parse)

    def _read_channels(self, mode: str, said: str) -> Value:
        return self.read_color(split_channels(said), mode)

    @staticmethod
    def _read_strongest_channel(said: str) -> Value:
        strongest = max(values.number(channel.strip()) or 0 for channel in split_channels(said))
        return Scale(0, 255)(str(strongest)) or NOTHING

    def turn_on(self, parameters: Parameters, known: Known) -> list[Publish]:
        brightness = parameters.get("brightness")
        color = parameters.get("color")
        by_level = self._order == "brightness" and "brightness" in self.properties
        if by_level and brightness is None:
            brightness = known("brightness") or 100
        messages = []
        if color or (brightness and self._dims_by_color):
            mode = self.color_mode or "rgb"
            channels = colour.encode(color or str(known("color") or "#ffffff"), mode)
            if self._dims_by_color:
                channels = _dimmed(channels, brightness or known("brightness"))
            names = dict(zip(_TEMPLATE_NAMES[mode], channels, strict=True))
            messages.append(send(self._outlets.get(mode), "change colour", ",".join(map(str, channels)), **names))
        if brightness and not self._dims_by_color:
            messages.append(send(self._outlets.get("brightness"), "be dimmed", self.raw_brightness(float(brightness))))
        if "color_temperature" in parameters:
            white = self.whites.raw(parameters["color_temperature"])
            messages.append(send(self._outlets.get("color_temp"), "change its white", white))
        if by_level or (self.toggles and known("on")):
            return messages
        power = send(self.outlet, "be switched on", self._on)
        return [power, *messages] if self._order == "first" else [*messages, power]

    def turn_off(self, parameters: Parameters) -> list[Publish]:
        return [send(self.outlet, "be switched off", self._off)]


def split_channels(said: str) -> list[str]:
    """`255,128,0`, or the hexadecimal that Tasmota sends by default."""
    if said == "None" or not re.fullmatch(r"#?(?:[0-9a-fA-F]{2}){3,5}", said):
        return said.split(",")
    return [str(channel) for channel in bytes.fromhex(said.removeprefix("#"))]


class TemplateLight(MqttLight):
    """A light with `schema: template`, whose state and commands go through templates."""

    color_mode = "rgb"

    def __init__(self, config: Config) -> None:
        topic = config.topic("state_topic")
        self._on = CommandTopic.of(config, "command_topic", "command_on_template")
        self._off = CommandTopic.of(config, "command_topic", "command_off_template")
        if "transition" in (config.text("command_on_template") or ""):
            self.limits = {"transition": TRANSITION}
        self.reads("on", BOOLEAN, topic, config.pick("state_template"), values.on_off("on", "off"))
        if "brightness_template" in config:
            self.reads("brightness", LEVEL, topic, config.pick("brightness_template"), self.read_brightness)
        if "color_temp_template" in config:
            spec = self.has_whites(Whites.of(config))
            self.reads("color_temperature", spec, topic, config.pick("color_temp_template"), self.whites)
        self._dims_by_color = False
        if all(f"{name}_template" in config for name in _TEMPLATE_NAMES["rgb"]):
            self._channels = [config.pick(f"{name}_template") for name in _TEMPLATE_NAMES["rgb"]]
            self._dims_by_color = "brightness" not in self.properties
            self.reads("color", COLOR, topic, self._pick_color, values.text)
            self.has("brightness", LEVEL)

    def _pick_color(self, payload: Payload) -> str | None:
        channels = [pick(payload) for pick in self._channels]
        return str(self.read_color(channels, "rgb")) if all(channels) else None

    def turn_on(self, parameters: Parameters, known: Known) -> list[Publish]:
        variables: dict[str, Any] = {"state": True, **_transition(parameters)}
        brightness = parameters.get("brightness")
        color = parameters.get("color")
        if brightness:
            variables["brightness"] = self.raw_brightness(brightness)
        if "color_temperature" in parameters:
            variables["color_temp"] = self.whites.raw(parameters["color_temperature"])
        if color:
            rgb = colour.encode(color, "rgb")
            channels = _dimmed(rgb, brightness or known("brightness")) if self._dims_by_color else rgb
            variables |= zip(_TEMPLATE_NAMES["rgb"], channels, strict=True)
            variables |= zip(_TEMPLATE_NAMES["hs"], colour.encode(color, "hs"), strict=True)
        return [send(self._on, "be switched on", "on", **variables)]

    def turn_off(self, parameters: Parameters) -> list[Publish]:
        return [send(self._off, "be switched off", "off", state=False, **_transition(parameters))]
