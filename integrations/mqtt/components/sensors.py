"""Components that only tell: sensors, events, and the kinds that the hub shows without commanding them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from engine_sdk import AVAILABLE, PropertySpec, Value, ValueKind
from engine_sdk.properties import ACTION, BOOLEAN, PRESSED, TEXT, quantity
from engine_sdk.units import unit_for
from integrations.mqtt.components import values
from integrations.mqtt.components.base import Component, builds
from integrations.mqtt.components.values import NOTHING
from integrations.mqtt.config import Config
from integrations.mqtt.payload import tidy
from integrations.mqtt.templates import Pick, whole

SLIDES = "brightness_move_to_level"  # Zigbee2MQTT's action for a slider or dial that sends a level
_TEXT_CLASSES = frozenset({"date", "enum", "timestamp", "uptime"})
_NUMERIC_CLASSES = """
    absolute_humidity apparent_power aqi area atmospheric_pressure battery blood_glucose_concentration carbon_dioxide
    carbon_monoxide conductivity current data_rate data_size distance duration energy energy_distance energy_storage
    frequency gas humidity illuminance irradiance moisture monetary nitrogen_dioxide nitrogen_monoxide nitrous_oxide
    ozone ph pm1 pm10 pm25 pm4 power power_factor precipitation precipitation_intensity pressure radon reactive_energy
    reactive_power signal_strength sound_pressure speed sulphur_dioxide temperature temperature_delta
    volatile_organic_compounds volatile_organic_compounds_parts voltage volume volume_flow_rate volume_storage water
    weight wind_direction wind_speed
"""
_OPENINGS = frozenset({"door", "garage_door", "opening", "window"})


def device_class(config: Config) -> str:
    name = config.text("device_class").lower()
    return name if re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) and name not in ("none", AVAILABLE) else ""


def _is_numeric(kind: str) -> bool:
    return bool(kind) and kind in _NUMERIC_CLASSES.split()


def state_topic(config: Config) -> str | None:
    if "state_topic" not in config:
        config.fault("state_topic", "is missing")
    return config.topic("state_topic")


@builds("sensor")
class MqttSensor(Component):
    entity_type = "sensor"

    def __init__(self, config: Config) -> None:
        kind = device_class(config)
        spelling = config.text("unit_of_measurement")
        name = kind or "value"
        topic = state_topic(config)
        pick = config.pick("value_template")
        numeric = config.values.get("unit_of_measurement") or config.text("state_class") or _is_numeric(kind)
        if numeric and kind not in _TEXT_CLASSES and not config.words("options"):
            unit = unit_for(spelling, kind)
            if spelling and unit.name is None:
                config.fault("unit_of_measurement", "is not UTF-8")
            spec = quantity(name, unit.name)
            self.reads(name, spec, topic, pick, values.measure(unit, spec))
        else:
            self.reads(name, TEXT, topic, pick, values.text, blank_counts=kind not in _TEXT_CLASSES)


@builds("binary_sensor")
class MqttBinarySensor(Component):
    entity_type = "binary_sensor"

    def __init__(self, config: Config) -> None:
        parse = values.on_off(config.payload("payload_on", "ON"), config.payload("payload_off", "OFF"))
        kind = device_class(config)
        topic = state_topic(config)
        pick = config.pick("value_template")
        for name in (kind, "open") if kind in _OPENINGS else (kind or "value",):
            self.reads(name, BOOLEAN, topic, pick, parse)
        self.resets_after = config.positive("off_delay", None)


class MqttRemote(Component):
    """Something that is pressed. Its sources give the action, and every action is also a press."""

    entity_type = "button"

    def __init__(
        self,
        topic: str | None = None,
        pick: Pick = whole,
        parse: values.Parse = values.text,
        actions: Iterable[str] = (),
    ) -> None:
        self.has("pressed", PRESSED)
        # An empty message is a press to a trigger that takes any. A template's empty output is not.
        self.reads("action", replace(ACTION, options=tuple(actions)), topic, pick, parse, blank_counts=pick is whole)

    @classmethod
    def of_triggers(cls, actions: Sequence[str]) -> "MqttRemote":
        remote = cls(actions=actions)
        if any(action.startswith(SLIDES) for action in actions):
            remote.has("level", PropertySpec(ValueKind.NUMBER, "%", 0, 100))
        return remote


@builds("event")
def event(config: Config) -> MqttRemote:
    kinds = config.words("event_types")
    parse = values.field("event_type", values.one_of(kinds) if kinds else values.text)
    pick = config.pick("value_template")
    return MqttRemote(state_topic(config), pick, lambda said: parse(said) if said else NOTHING, kinds)


def trigger_action(config: Config) -> str:
    """`single` for Zigbee2MQTT's triggers, and such as `button_1_short_press` for the standard ones."""
    kind = config.text("type")
    subtype = config.text("subtype")
    if kind in ("action", "click"):
        return subtype
    return tidy(f"{subtype}_{kind.removeprefix('button_')}".strip("_")) or "press"


@builds("device_automation")
def trigger(config: Config) -> MqttRemote:
    action = trigger_action(config)
    wanted = config.payload("payload")
    parse = (lambda _: action) if wanted is None else (lambda said: action if said == wanted.strip() else NOTHING)
    return MqttRemote(config.topic("topic"), config.pick("value_template"), parse)


@builds("tag")
def tag(config: Config) -> MqttRemote:
    return MqttRemote(config.topic("topic"), config.pick("value_template"), values.text)


def _version(said: str) -> Value:
    return None if said == "-1" else values.text(said)  # Zigbee2MQTT's filler


@builds("update")
class MqttUpdate(Component):
    entity_type = "update"
    _installed = staticmethod(values.field("installed_version", _version))
    _latest = staticmethod(values.field("latest_version", _version, or_bare=False))

    def __init__(self, config: Config) -> None:
        topic = config.topic("state_topic")
        pick = config.pick("value_template")
        self.reads("installed_version", TEXT, topic, pick, self._installed)
        self.reads("latest_version", TEXT, topic, pick, self._latest)
        latest = config.topic("latest_version_topic")
        self.reads("latest_version", TEXT, latest, config.pick("latest_version_template"), _version)


class OtherComponent(Component):
    """Any other kind: its state, if it has one, as text."""

    def __init__(self, config: Config, kind: str) -> None:
        self.entity_type = kind
        topic = config.topic("state_topic") or config.topic("activity_state_topic")
        pick = config.pick("state_value_template", "value_template", "activity_value_template")
        parse = (lambda _: NOTHING) if config.text("mode") == "password" else values.text
        self.reads("value", TEXT, topic, pick, parse, blank_counts=kind == "text")
