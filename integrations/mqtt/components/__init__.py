"""From a discovery config to the component that it describes."""

# Importing a module registers its builders.
from integrations.mqtt.components import appliances, climate, controls, covers, fan, light_schemas, sensors  # noqa: F401
from integrations.mqtt.components.base import BUILDERS, Component
from integrations.mqtt.config import Config

_SHOWN_AS_TEXT = """
    alarm_control_panel camera date datetime image infrared lawn_mower notify scene text time
"""
KINDS = tuple(dict.fromkeys([*sorted(BUILDERS), "device_tracker", *_SHOWN_AS_TEXT.split()]))


def build(kind: str, config: Config) -> Component:
    made = BUILDERS[kind](config) if kind in BUILDERS else sensors.OtherComponent(config, kind)
    # A toggle with no state to go by is a button. A gate or lock stays what it is, or it would lose its risk class.
    if made.toggles and not made.sources and made.family not in ("home.gate", "home.lock"):
        return controls.MqttButton(config, config.payload("payload_on") or config.payload("payload_open"))
    return made
