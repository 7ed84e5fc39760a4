"""What a discovery config says of a part's role. The hub works out the rest from its siblings."""

import functools
import re
from collections.abc import Mapping

from engine_sdk import Role
from engine_sdk.roles import DEVICE_CLASS, holds_a_secret
from integrations.mqtt.components.base import Component
from integrations.mqtt.components.sensors import device_class
from integrations.mqtt.config import Config

_JSON_KEY = re.compile(r"""(?:\.|\[["'])(\w{1,100})""")


def declared_role(config: Config, component: Component, *names: str) -> Role:
    if config.text("mode") == "password":
        return Role.SECRET
    if "value" in component.properties:
        keys = _JSON_KEY.findall(config.text("value_template"))
        if holds_a_secret(component.properties, *names, *keys):
            return Role.SECRET
    return {"config": Role.SETTING, "diagnostic": Role.DIAGNOSTIC}.get(config.text("entity_category"), Role.AUTO)


def class_of(config: Config, component: Component) -> Mapping[str, str] | None:
    """The attributes that give a switch's or a button's class, if it has one."""
    if component.entity_type not in ("switch", "button") or component.outlet is None:
        return None
    kind = device_class(config)
    if not kind and component.entity_type == "switch" and _is_zigbee2mqtt(config):
        # It takes a relay's commands on `set`, and those of any other switch on `set/NAME`.
        kind = "switch" if component.outlet.topic.endswith("/set") else ""
    return _attributes(kind) if kind else None


def _is_zigbee2mqtt(config: Config) -> bool:
    origin = config.values.get("origin")
    identifiers = config.block(config.values.get("device")).words("identifiers")
    by_origin = isinstance(origin, dict) and origin.get("name") == "Zigbee2MQTT"
    return by_origin or any(identifier.startswith("zigbee2mqtt_") for identifier in identifiers)


@functools.lru_cache(maxsize=64)
def _attributes(kind: str) -> Mapping[str, str]:
    return {DEVICE_CLASS: kind}
