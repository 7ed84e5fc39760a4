"""Devices that announce nothing: a `[mqtt.devices.NAME]` table stands in for the discovery config."""

import json
import re
from collections.abc import Mapping
from typing import Any

from engine_sdk import ContractError, Device
from integrations.mqtt import components
from integrations.mqtt.availability import AvailabilityRule
from integrations.mqtt.config import Config
from integrations.mqtt.entity import EntityDefinition
from integrations.mqtt.identity import PREFIX


def definition(name: str, table: Mapping[str, Any]) -> EntityDefinition:
    where = f"[mqtt.devices.{name}]"
    kind = table.get("type", "switch" if "command_topic" in table else "sensor")
    needed = "command_topic" if kind in ("switch", "light", "button") else "state_topic"
    if needed not in table:
        raise ContractError(f"{where} needs a {needed}")
    if needed == "state_topic" and "command_topic" in table:
        raise ContractError(f"{where}: a {kind} takes no command_topic")
    values = {key: json.dumps(value) if isinstance(value, bool) else value for key, value in table.items()}
    values |= {"unit_of_measurement": table.get("unit"), "payload_press": values.get("payload_on", "PRESS")}
    if kind == "sensor":
        values["state_class"] = "measurement"
    if "key" in table:
        steps = table["key"].split(".") if isinstance(table["key"], str) else table["key"]
        if re.search(r'["\\]', "".join(steps)):
            raise ContractError(f"{where}: key cannot hold a quote or a backslash")
        path = "".join(f"[{step}]" if re.fullmatch("[0-9]{1,9}", step) else f'["{step}"]' for step in steps)
        values["value_template"] = f"{{{{ value_json{path} }}}}"
    config = Config(values)
    component = components.build("sensor" if kind == "text" else kind, config)
    rule = AvailabilityRule.of(config)
    if config.faults:
        raise ContractError(f"{where}: {'; '.join(config.faults)}")
    owner = table.get("device", name)
    device = Device(f"{PREFIX}engine.toml/{owner}", owner)
    origin = table.get("state_topic") or table["command_topic"]
    raw = json.dumps(table).encode()
    return EntityDefinition(
        f"{device.id}/{name}", origin, "" if owner == name else name, component, device, rule, raw=raw
    )
