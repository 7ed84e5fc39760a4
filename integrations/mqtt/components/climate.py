"""Thermostats. One with a low and a high setpoint shows as `setpoint` the one that its mode uses."""

import dataclasses
import functools

from engine_sdk import Value
from engine_sdk.properties import TEXT, quantity, setpoint
from engine_sdk.units import CELSIUS, FAHRENHEIT, unit_for
from integrations.mqtt.components import values
from integrations.mqtt.components.base import CommandTopic, Component, Known, Parameters, builds, choice, chosen, send
from integrations.mqtt.components.values import NOTHING
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Publish
from integrations.mqtt.templates import Pick

_MODES = ("auto", "off", "cool", "heat", "dry", "fan_only")
# The property, the stem of its config keys, the key of its options, and their default.
_CHOICES = (
    ("mode", "mode", "modes", _MODES),
    ("preset", "preset_mode", "preset_modes", ()),
    ("fan_mode", "fan_mode", "fan_modes", ("auto", "low", "medium", "high")),
)
_SETPOINTS = {"setpoint": "temperature", "setpoint_low": "temperature_low", "setpoint_high": "temperature_high"}


def _pick(config: Config, *keys: str) -> Pick:
    return config.pick(*keys, "value_template")


@builds("climate")
class MqttClimate(Component):
    entity_type = "climate"

    def __init__(self, config: Config) -> None:
        self.optimistic = config.flag("optimistic")
        self._unit = FAHRENHEIT if unit_for(config.text("temperature_unit"), "temperature") is FAHRENHEIT else CELSIUS
        self._outlets: dict[str, CommandTopic] = {}
        self._options: dict[str, tuple[str, ...]] = {}
        self._said: dict[str, Value] = {}
        self._declare_choices(config)
        self._declare_setpoints(config)
        for name, unit in ("temperature", self._unit), ("humidity", unit_for("%")):
            if topic := config.topic(f"current_{name}_topic"):
                pick = _pick(config, f"current_{name}_template")
                self.reads(name, quantity(name), topic, pick, values.measure(unit, quantity(name)))
        if topic := config.topic("action_topic"):
            self.reads("action", TEXT, topic, _pick(config, "action_template"), values.text)
        self.family = "home.climate" if self._outlets else None

    def _declare_choices(self, config: Config) -> None:
        for name, stem, options_key, default in _CHOICES:
            topic = config.topic(f"{stem}_state_topic")
            if self._add_outlet(config, name, stem) or topic:
                options = config.words(options_key, default) + (("none",) if name == "preset" else ())
                self._options[name] = options = tuple(dict.fromkeys(options))
                pick = _pick(config, f"{stem}_state_template", f"{stem}_value_template")
                self.reads(name, choice(options), topic, pick, self._remembering(name, values.one_of(options)))

    def _declare_setpoints(self, config: Config) -> None:
        unit = self._unit
        self._step = config.positive("temp_step", 1 if unit is FAHRENHEIT else 0)
        spec = setpoint(self._step * unit.factor)
        if unit is FAHRENHEIT:  # its steps fall on no multiple in °C
            spec = dataclasses.replace(spec, step=None)
        for name, stem in _SETPOINTS.items():
            topic = config.topic(f"{stem}_state_topic")
            if self._add_outlet(config, name, stem) or topic:
                parse = self._remembering(name, values.measure(unit, spec))
                self.reads(name, spec, topic, _pick(config, f"{stem}_state_template"), parse)
        self._ranged = "setpoint" not in self.properties and any(name in self.properties for name in _SETPOINTS)
        if self._ranged:
            self.has("setpoint", spec)
            for source in self.sources:
                if source.property == "mode" or source.property in _SETPOINTS:
                    self.reads(
                        "setpoint", spec, source.topic, source.pick, functools.partial(self._in_use, source.property)
                    )
        ends = config.number("min_temp", unit.theirs(7)), config.number("max_temp", unit.theirs(35))
        self._range = min(ends), max(ends)
        self.limits = {"setpoint": (unit.ours(min(ends)), unit.ours(max(ends)))}

    def _add_outlet(self, config: Config, name: str, stem: str) -> bool:
        if outlet := CommandTopic.of(config, f"{stem}_command_topic", f"{stem}_command_template"):
            self._outlets[name] = outlet
        return outlet is not None

    def _remembering(self, name: str, parse: values.Parse) -> values.Parse:
        def remember(said: str) -> Value:
            before = self._said.get(name)
            self._said[name] = None
            self._said[name] = value = parse(said)
            if name == "mode":
                self._said["switched"] = self._end(before) != self._end(value)
            return value

        return remember

    def _end(self, mode: Value) -> str:
        high = "setpoint_high" in self.properties and (mode == "cool" or "setpoint_low" not in self.properties)
        return "setpoint_high" if high else "setpoint_low"

    def _in_use(self, heard: str, _: str) -> Value:
        end = self._end(self._said.get("mode"))
        return self._said.get(end) if heard == end or (heard == "mode" and self._said.get("switched")) else NOTHING

    def _on_step(self, degrees: float) -> float:
        """Round to the thermostat's step, since some reset at a setpoint between their steps."""
        if self._step and (stepped := round(degrees / self._step) * self._step) != degrees:
            degrees = min(max(stepped, self._range[0]), self._range[1])
        return round(degrees, 2)

    def command(self, parameters: Parameters, known: Known) -> list[Publish]:
        messages = []
        for name in "mode", "preset", "fan_mode":
            if name in parameters and not self._is_needless(name, parameters, known):
                option = chosen(self._options[name], parameters[name]) if name in self._options else None
                messages.append(send(self._outlets.get(name), f"change its {name.replace('_', ' ')}", option))
        if "setpoint" in parameters:
            name = self._end(parameters.get("mode", known("mode"))) if self._ranged else "setpoint"
            degrees = self._on_step(self._unit.theirs(parameters["setpoint"]))
            messages.append(send(self._outlets.get(name), "change its setpoint", degrees))
        return messages

    def _is_needless(self, name: str, parameters: Parameters, known: Known) -> bool:
        """Return whether a mode need not be sent.

        Some thermostats reset their setpoint whenever they are told a mode, even the one that they are in.
        """
        adjusts = parameters.get("setpoint") not in (None, known("setpoint"))
        return name == "mode" and adjusts and parameters[name] == self._said.get(name) == known(name)


@builds("water_heater")
def water_heater(config: Config) -> MqttClimate:
    modes = ["off", "eco", "electric", "gas", "heat_pump", "high_demand", "performance"]
    config.values.setdefault("modes", modes)
    fahrenheit = unit_for(config.text("temperature_unit"), "temperature") is FAHRENHEIT
    config.values.setdefault("min_temp", 110 if fahrenheit else 43.3)
    config.values.setdefault("max_temp", 140 if fahrenheit else 60)
    heater = MqttClimate(config)
    heater.entity_type = "water_heater"
    heater.family = heater.family and "home.water_heater"
    return heater
