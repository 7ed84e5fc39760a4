"""Sirens and humidifiers. Each also gives its state as the text `value`, as the kinds that are only shown do."""

from engine_sdk.properties import BOOLEAN, LEVEL, SIREN_SECONDS, TEXT, quantity
from engine_sdk.units import unit_for
from integrations.mqtt.components import values
from integrations.mqtt.components.base import CommandTopic, Known, Parameters, builds, choice, chosen, send
from integrations.mqtt.components.controls import CommandedComponent, is_toggle
from integrations.mqtt.components.sensors import device_class
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Publish, compact_json


@builds("siren")
class MqttSiren(CommandedComponent):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "siren")
        self._on = config.payload("payload_on", "ON")
        self._off = config.payload("payload_off", "OFF")
        has_own_off = config.template("command_off_template")
        self._off_outlet = (
            CommandTopic.of(config, "command_topic", "command_off_template") if has_own_off else self.outlet
        )
        topic = config.topic("state_topic")
        pick = config.pick("state_value_template", "value_template")
        parse = values.on_off(config.payload("state_on") or self._on, config.payload("state_off") or self._off)
        self.reads("on", BOOLEAN, topic, pick, values.field("state", parse))
        self.reads("value", TEXT, topic, pick, values.field("state", values.text))

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        outlet, word = (self.outlet, self._on) if parameters["on"] else (self._off_outlet, self._off)
        plain = outlet is not None and outlet.template is None and word is not None
        value = compact_json({"state": word}) if plain else word
        return [send(outlet, "be switched that way", value, state=word, duration=SIREN_SECONDS)]


@builds("humidifier")
class MqttHumidifier(CommandedComponent):
    def __init__(self, config: Config) -> None:
        super().__init__(config, "humidifier")
        self.attributes = {"does": "dry" if device_class(config) == "dehumidifier" else "humidify"}
        self._on = config.payload("payload_on", "ON")
        self._off = config.payload("payload_off", "OFF")
        self.toggles = "on" if is_toggle(self._on, self._off) else None
        self._target = CommandTopic.of(config, "target_humidity_command_topic", "target_humidity_command_template")
        self._mode = CommandTopic.of(config, "mode_command_topic", "mode_command_template")
        self._modes = config.words("modes")
        topic = config.topic("state_topic")
        pick = config.pick("state_value_template", "value_template")
        self.reads("on", BOOLEAN, topic, pick, values.on_off(self._on, self._off))
        self._declare_levels(config)
        if self._modes:
            parse = values.one_of(self._modes, others_ignored=True)
            self.reads(
                "mode", choice(self._modes), config.topic("mode_state_topic"), config.pick("mode_state_template"), parse
            )
        self.reads("value", TEXT, topic, pick, values.text)

    def _declare_levels(self, config: Config) -> None:
        percent = values.measure(unit_for("%"), LEVEL)
        topic = config.topic("target_humidity_state_topic")
        if self._target or topic:
            self.reads("target_humidity", LEVEL, topic, config.pick("target_humidity_state_template"), percent)
            ends = config.number("min_humidity", 0), config.number("max_humidity", 100)
            self.limits = {"target_humidity": (min(ends), max(ends))}
        if topic := config.topic("current_humidity_topic"):
            self.reads("humidity", quantity("humidity"), topic, config.pick("current_humidity_template"), percent)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        messages = []
        if "on" in parameters:
            messages.append(send(self.outlet, "be switched that way", self._on if parameters["on"] else self._off))
        if "mode" in parameters:
            messages.append(send(self._mode, "change its mode", chosen(self._modes, parameters["mode"])))
        if "target_humidity" in parameters:
            messages.append(send(self._target, "change its target", round(parameters["target_humidity"])))
        return messages
