"""Relays, lights, shutters and the iFan's fan."""

from collections.abc import Iterator, Mapping

from engine_sdk import ACTIVITY, IDLE, Value, colour
from engine_sdk.properties import BOOLEAN, COLOR, LEVEL, MOTOR
from integrations.mqtt.components import values
from integrations.mqtt.components.base import CommandRefusedError, Component, Known, Parameters, level
from integrations.mqtt.components.covers import opening_outcome
from integrations.mqtt.components.fan import speed_step
from integrations.mqtt.components.light import MqttLight, Whites
from integrations.mqtt.components.light_schemas import split_channels
from integrations.mqtt.components.values import Scale
from integrations.mqtt.payload import Payload, Publish, tidy
from integrations.mqtt.saved_state import SavedState
from integrations.mqtt.tasmota.node import TasmotaNode, first
from integrations.mqtt.tasmota.pulse_time import PulseTime
from integrations.mqtt.templates import whole

RELAY = 1
LIGHT = 2
SHUTTER = 3
DIMMER = 1
WHITES = 2
RGB = 3
RGBW = 4
RGBCW = 5
MAX_TIMER_SECONDS = 64_800


class Power:
    """One output's switch and its timer."""

    def __init__(self, node: TasmotaNode, number: int, saved: SavedState) -> None:
        self._node = node
        self._number = number
        self._timer = PulseTime(node, number, saved)
        self._keys = (f"POWER{number}", "POWER") if number == 1 else (f"POWER{number}",)
        self._pick = first(*((key,) for key in self._keys))

    def declare(self, component: Component) -> None:
        node = self._node
        parse = values.words((node.on, True), (node.off, False), ("ON", True), ("OFF", False))
        for topic in node.state_topics:
            component.reads("on", BOOLEAN, topic, self._pick, parse)
        for key in () if node.option(4) else self._keys:
            component.reads("on", BOOLEAN, node.stat + key, whole, parse)
        component.has_timer = True
        component.limits = {**component.limits, "off_after": (1, MAX_TIMER_SECONDS)}

    def switch(self, on: bool, seconds: int | None = None) -> list[Publish]:
        power = self._node.order(f"POWER{self._number}", "ON" if on else "OFF")
        if not on:
            return [power, *self._timer.give_back()]
        return [*(self._timer.borrow(seconds) if seconds else self._timer.give_back()), power]

    def follow_run(self, payload: Payload) -> list[Publish]:
        """What to send so that the owner has their timer back once a timed run is over."""
        if not self._timer.is_borrowed or payload.retained or not payload.fields:
            return []
        if (value := first((self._timer.name, "Set"))(payload) or "").isdecimal():
            self._timer.hear_value(value[:5])
        said = self._pick(payload)
        known = (self._node.on, "ON", self._node.off, "OFF")
        return self._timer.hear_power(said in known[:2]) if said in known else []


class TasmotaRelay(Component):
    def __init__(self, power: Power, entity_type: str) -> None:
        self.entity_type = entity_type
        self.family = f"home.{entity_type}"
        self._power = power
        power.declare(self)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        if extra := parameters.keys() - {"on", "off_after"}:
            raise CommandRefusedError(f"it has no {min(extra).replace('_', ' ')}")
        return self._power.switch(parameters.get("on", True), parameters.get("off_after"))

    def outcome(self, parameters: Parameters) -> Mapping[str, Value]:
        return {"on": parameters.get("on", True)}


class TasmotaLamp(MqttLight):
    family = "home.light"
    color_mode = "rgb"
    scale = Scale(0, 100)

    def __init__(self, node: TasmotaNode, power: Power, kind: int, dimmer: str) -> None:
        self._node = node
        self._power = power
        self._dimmer = dimmer
        power.declare(self)
        whites = Whites(1e6 / 380, 1e6 / 200) if node.option(82) else Whites(1e6 / 500, 1e6 / 153)
        for topic in node.state_topics:
            self.reads("brightness", LEVEL, topic, first((dimmer,)), self.read_brightness)
            if kind in (WHITES, RGBCW):
                pick = self._pick_white if kind == RGBCW else first(("CT",))
                self.reads("color_temperature", self.has_whites(whites), topic, pick, self.whites)
            if kind >= RGB:
                self.reads("color", COLOR, topic, first(("Color",)), self._read_color)

    @staticmethod
    def _pick_white(payload: Payload) -> str | None:
        channels = [channel.strip() != "0" for channel in split_channels(first(("Color",))(payload) or "0")]
        return "None" if any(channels[:3]) and not any(channels[3:]) else first(("CT",))(payload)

    def _read_color(self, said: str) -> Value:
        return self.read_color(split_channels(said)[:3], "rgb")

    def turn_on(self, parameters: Parameters, known: Known) -> list[Publish]:
        order = self._node.order
        messages = []
        if "color" in parameters:  # Color2 leaves the brightness as it is
            channels = ",".join(map(str, colour.encode(parameters["color"], "rgb")))
            messages.append(order("Color2", channels + "=" * (self._dimmer == "Dimmer1")))  # = spares the white half
        if "color_temperature" in parameters:
            messages.append(order("CT", self.whites.raw(parameters["color_temperature"])))
        if "brightness" in parameters:
            dimmer = "Dimmer3" if self._dimmer == "Dimmer" and self._node.config.get("ty") else self._dimmer  # Tuya's
            messages.append(order(dimmer, self.raw_brightness(parameters["brightness"])))
        return messages + self._power.switch(True, parameters.get("off_after"))

    def turn_off(self, parameters: Parameters) -> list[Publish]:
        return self._power.switch(False)


class TasmotaShutter(Component):
    entity_type = "cover"
    family = "home.cover"

    def __init__(self, node: TasmotaNode, number: int) -> None:
        self._node = node
        self._number = number
        options = node.entry("sho", number - 1)
        tilt = node.entry("sht", number - 1)
        self._scale = Scale(100, 0) if isinstance(options, int) and options & 1 else Scale(0, 100)
        tilts = isinstance(tilt, list) and len(tilt) == 3 and all(isinstance(end, int) for end in tilt)
        self._tilt = Scale(tilt[0], tilt[1]) if tilts and tilt[2] and tilt[0] != tilt[1] else None
        up, down = ("1", "-1") if self._scale.full else ("-1", "1")
        directions = values.words((up, "opening"), (down, "closing"), ("0", IDLE))
        position = first((f"Shutter{number}", "Position"))
        for topic in dict.fromkeys((node.result, *node.sensor_topics)):
            self.reads("position", LEVEL, topic, position, self._scale)
            self.reads("open", BOOLEAN, topic, position, self._is_open)
            if self._tilt:
                self.reads("tilt", level(self._tilt.step / 2), topic, first((f"Shutter{number}", "Tilt")), self._tilt)
            self.reads(ACTIVITY, MOTOR, topic, first((f"Shutter{number}", "Direction")), directions)

    def _is_open(self, said: str) -> Value:
        return None if (position := self._scale(said)) is None else position > 0

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        orders: dict[str, object] = {}
        if parameters.get("stop"):
            orders["Stop"] = ""
        elif "position" in parameters:
            orders["Position"] = self._scale.raw(parameters["position"])
        elif "open" in parameters:
            orders["Open" if parameters["open"] else "Close"] = ""
        if "tilt" in parameters:
            if not self._tilt:
                raise CommandRefusedError("it cannot tilt")
            orders["Tilt"] = self._tilt.raw(parameters["tilt"])
        return [self._node.order(f"Shutter{name}{self._number}", value) for name, value in orders.items()]

    def outcome(self, parameters: Parameters) -> Mapping[str, Value]:
        return opening_outcome(parameters)


class CeilingFan(Component):
    entity_type = "fan"
    family = "home.fan"
    _scale = Scale(0, 3)

    def __init__(self, node: TasmotaNode) -> None:
        self._node = node
        for topic in node.state_topics:
            self.reads("on", BOOLEAN, topic, first(("FanSpeed",)), self._is_on)
            self.reads("speed", level(self._scale.step - 0.2), topic, first(("FanSpeed",)), self._scale)

    def _is_on(self, said: str) -> Value:
        return None if (speed := self._scale(said)) is None else speed > 0

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        if "preset" in parameters:
            raise CommandRefusedError("it has no presets")
        speed = 0 if parameters.get("on") is False else parameters.get("speed", known("speed") or 50)
        return [self._node.order("FanSpeed", speed_step(self._scale, speed))]


def powers(node: TasmotaNode, saved: SavedState) -> dict[int, Power]:
    """Return the switch of each relay and light, by its place among the outputs."""
    return {place: Power(node, place + 1, saved) for place, kind in enumerate(node.outputs) if kind in (RELAY, LIGHT)}


def outputs(node: TasmotaNode, switches: Mapping[int, Power]) -> Iterator[tuple[str, str, Component]]:
    """Yield each output's key, name and component."""
    kinds = node.outputs
    is_fan = bool(node.config.get("if"))
    for place, power in switches.items():
        kind = kinds[place]
        name = tidy(str(node.entry("fn", place) or ""))
        if kind == LIGHT and not is_fan and node.config.get("lt_st") in range(DIMMER, RGBCW + 1):
            yield f"POWER{place + 1}", name, TasmotaLamp(node, power, *_abilities(node, place))
        elif place == 0 or not is_fan:
            lights = kind == LIGHT or is_fan or node.option(30)
            yield f"POWER{place + 1}", name, TasmotaRelay(power, "light" if lights else "switch")
    for number in range(1, kinds.count(SHUTTER) // 2 + 1):  # each takes two relays
        yield f"Shutter{number}", "", TasmotaShutter(node, number)
    if is_fan:
        yield "Fan", "Fan", CeilingFan(node)


def _abilities(node: TasmotaNode, place: int) -> tuple[int, str]:
    """What kind of light an output is, and the command that dims it."""
    kind = int(node.config["lt_st"])
    if node.option(68):  # every channel is a light of its own
        return DIMMER, f"Channel{place + 1}"
    if kind >= RGBW and not node.config.get("lk", 1):  # colour and white are two lights
        if place == node.outputs.index(LIGHT):
            return RGB, "Dimmer1"
        return WHITES if kind == RGBCW else DIMMER, "Dimmer2"
    return kind, "Dimmer"
