"""Fans: on or off, a speed in steps, and presets."""

import math
from collections.abc import Mapping

from engine_sdk import Value
from engine_sdk.properties import BOOLEAN
from integrations.mqtt.components import values
from integrations.mqtt.components.base import CommandTopic, Known, Parameters, builds, choice, chosen, level, send
from integrations.mqtt.components.controls import CommandedComponent, is_toggle
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Publish


def speed_step(scale: values.Scale, speed: float) -> int:
    """The slowest step that is at least this fast. The slack lets a reported 66.7 be commanded back."""
    return int(scale.zero) + max(math.ceil((speed - 0.1) / scale.step), 1) if speed else 0


@builds("fan")
class MqttFan(CommandedComponent):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "fan")
        self._on = config.payload("payload_on", "ON")
        self._off = config.payload("payload_off", "OFF")
        self.toggles = "on" if is_toggle(self._on, self._off) else None
        pick = config.pick("state_value_template", "value_template")
        self.reads("on", BOOLEAN, config.topic("state_topic"), pick, values.on_off(self._on, self._off))

        slowest, fastest = sorted((config.number("speed_range_min", 1), config.number("speed_range_max", 100)))
        self._scale = values.Scale(max(slowest, 1) - 1, max(fastest, 1))
        self._speed = CommandTopic.of(config, "percentage_command_topic", "percentage_command_template")
        self._no_speed = config.payload("payload_reset_percentage")
        if (topic := config.topic("percentage_state_topic")) or self._speed:
            pick = config.pick("percentage_value_template")
            self.reads("speed", level(self._scale.step - 0.2), topic, pick, self._read_speed)

        self._presets = config.words("preset_modes")
        self._preset = CommandTopic.of(config, "preset_mode_command_topic", "preset_mode_command_template")
        if self._presets:
            reset = config.payload("payload_reset_preset_mode")
            parse = values.words(*((preset, values.text(preset)) for preset in self._presets), (reset, None))
            topic = config.topic("preset_mode_state_topic")
            pick = config.pick("preset_mode_value_template")
            self.reads("preset", choice(self._presets), topic, pick, parse)

    def _read_speed(self, said: str) -> Value:
        return None if said == self._no_speed else 0 if values.number(said) == 0 else self._scale(said)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        if parameters.get("on") is False:
            return [send(self.outlet, "be switched off", self._off)]
        messages = []
        if parameters.get("on") or (parameters.get("speed") and known("on") is False):
            messages.append(send(self.outlet, "be switched on", self._on))
        if "speed" in parameters:
            messages.append(send(self._speed, "change speed", speed_step(self._scale, parameters["speed"])))
        if "preset" in parameters:
            messages.append(send(self._preset, "take a preset", chosen(self._presets, parameters["preset"])))
        return messages

    def outcome(self, parameters: Parameters) -> Mapping[str, Value]:
        return {"on": True, **parameters} if parameters.get("speed") else parameters
