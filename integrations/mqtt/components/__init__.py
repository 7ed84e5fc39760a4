"""From a discovery config to the component that it describes."""

from collections.abc import Callable

from integrations.mqtt.components import appliances, climate, controls, covers, fan, light_schemas, sensors
from integrations.mqtt.components.base import Component
from integrations.mqtt.config import Config

_BUILDERS: dict[str, Callable[[Config], Component]] = {
    "binary_sensor": sensors.BinarySensor,
    "button": controls.Button,
    "climate": climate.Climate,
    "cover": covers.Cover,
    "device_automation": sensors.trigger,
    "event": sensors.event,
    "fan": fan.Fan,
    "humidifier": appliances.Humidifier,
    "light": light_schemas.light,
    "lock": controls.Lock,
    "number": controls.Number,
    "select": controls.Select,
    "sensor": sensors.Sensor,
    "siren": appliances.Siren,
    "switch": controls.switch,
    "tag": sensors.tag,
    "update": sensors.Update,
    "vacuum": controls.Vacuum,
    "valve": covers.Valve,
    "water_heater": climate.water_heater,
}
_SHOWN_AS_TEXT = """
    alarm_control_panel camera date datetime image infrared lawn_mower notify scene text time
"""
KINDS = (*_BUILDERS, "device_tracker", *_SHOWN_AS_TEXT.split())


def build(kind: str, config: Config) -> Component:
    made = _BUILDERS[kind](config) if kind in _BUILDERS else sensors.Other(config, kind)
    # A toggle with no state to go by is a button. A gate or lock stays what it is, or it would lose its risk class.
    if made.toggles and not made.feeds and made.family not in ("home.gate", "home.lock"):
        return controls.Button(config, config.payload("payload_on") or config.payload("payload_open"))
    return made
