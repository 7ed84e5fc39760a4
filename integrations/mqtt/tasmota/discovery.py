"""From `tasmota/discovery/MAC/...` to the registry's entities."""

import re
from typing import Any

from engine_sdk import Device, Role
from engine_sdk.roles import holds_a_secret
from integrations.mqtt.components.base import Component
from integrations.mqtt.config import Config
from integrations.mqtt.config_cache import ConfigCache
from integrations.mqtt.entity import EntityDefinition, Producer
from integrations.mqtt.identity import DeviceIndex, part_name
from integrations.mqtt.payload import Payload, UnreadableError, tidy
from integrations.mqtt.registry import EntityRegistry
from integrations.mqtt.saved_state import SavedState
from integrations.mqtt.tasmota import inputs, outputs
from integrations.mqtt.tasmota.node import TasmotaNode, body
from integrations.mqtt.templates import Path

MAX_READINGS = 200  # of one device

_TOPIC = re.compile(r"tasmota/discovery/([^/]+)/(config|sensors)")
_NUMBERED = re.compile(r"(POWER|Shutter|Switch|Button)(\d+)")


class Tasmota:
    """Reads Tasmota's own discovery topics, and keeps one `_TasmotaDevice` for each device."""

    filters = ("tasmota/discovery/+/config", "tasmota/discovery/+/sensors")

    def __init__(self, registry: EntityRegistry, devices: DeviceIndex, configs: ConfigCache, saved: SavedState) -> None:
        self._registry = registry
        self._devices = devices
        self._configs = configs
        self._saved = saved
        self._units: dict[str, _TasmotaDevice] = {}
        self._samples: dict[str, Payload] = {}

    def claims(self, topic: str) -> bool:
        return bool(_TOPIC.fullmatch(topic))

    def hear(self, payload: Payload) -> None:
        if (document := self._configs.take(payload)) is None:
            return
        mac, kind = payload.topic.split("/")[2:]
        unit = self._units.get(mac)
        if kind == "sensors":
            self._samples[mac] = payload
            if not document:
                del self._samples[mac]
            if unit:
                unit.take_sample(self._samples.get(mac))
            return
        try:
            node = TasmotaNode(mac, document) if document else None
        except UnreadableError as error:
            self._configs.forget(payload.topic)
            self._configs.refuse(payload, str(error))
            return
        if node:
            block = {"connections": [["mac", mac]], "name": document.get("dn"), "model": document.get("md")}
            device = self._devices.meet(Config(block), tidy(str(document.get("t", mac))))
            self._units[mac] = new = _TasmotaDevice(
                self._registry, node, device or Device(f"mqtt:mac={mac}", mac), payload
            )
            new.open(self._saved, self._samples.get(mac), unit)
        elif unit:
            del self._units[mac]
            unit.remove()
        if unit:
            unit.close()


class _TasmotaDevice:
    """One device, for as long as its config stands."""

    def __init__(self, registry: EntityRegistry, node: TasmotaNode, device: Device, config: Payload) -> None:
        self._registry = registry
        self._node = node
        self._device = device
        self._topic = config.topic
        self._raw = config.raw or b""
        self._sensors_topic = self._topic.removesuffix("config") + "sensors"
        self._sample_raw = b""
        self._sample: dict[str, Any] = {}
        self.readings: dict[Path, Any] = {}
        self._powers: dict[int, outputs.Power] = {}
        self._listeners = [
            (f"{node.tele}INFO1", self._hear_boot),
            *((topic, self._hear) for topic in node.sensor_topics),
            *((topic, self._follow_runs) for topic in node.state_topics),
        ]

    def open(self, saved: SavedState, sample: Payload | None, before: "_TasmotaDevice | None") -> None:
        for topic, listener in self._listeners:
            self._registry.router.listen(topic, listener)
        self._powers = outputs.powers(self._node, saved)
        found = list(outputs.outputs(self._node, self._powers))
        definitions = []
        for key, name, component in found:
            if len(found) == 1:
                name = ""
            elif name != self._device.name:
                name = part_name(name, self._device) or key
            asks = self._node.asks_sensors if component.entity_type == "cover" else self._node.asks_state
            definitions.append(self._definition(self._topic, key, key if name.isdigit() else name, component, asks))
        self._registry.replace(self._topic, definitions)
        self.take_sample(sample, before.readings if before else None)

    def close(self) -> None:
        for topic, listener in self._listeners:
            self._registry.router.leave(topic, listener)

    def take_sample(self, payload: Payload | None, learned: dict[Path, Any] | None = None) -> None:
        sample = payload.fields.get("sn") if payload else None
        self._sample = sample if isinstance(sample, dict) else {}
        self._sample_raw = (payload and payload.raw) or b""
        self.readings = dict(learned or {})
        self._learn(self._sample)
        self._install()

    def remove(self) -> None:
        for owner in self._topic, self._sensors_topic:
            self._registry.replace(owner, [])

    def _learn(self, message: Any) -> bool:
        count = len(self.readings)
        for path, example in inputs.readings(message):
            if len(self.readings) < MAX_READINGS:
                self.readings.setdefault(path, example)
        return len(self.readings) > count

    def _install(self) -> None:
        node = self._node
        asks = self._node.asks_sensors
        definitions = [
            self._definition(self._topic, key, key, component, asks)
            for key, component in inputs.controls(node, self._sample)
        ]
        for path, example in self.readings.items():
            steps = [str(step + 1) if isinstance(step, int) else tidy(step) for step in path]
            component = inputs.TasmotaSensor(node, path, example, self._sample)
            name = " ".join(steps[1:] if steps[0] == "ENERGY" else steps)
            definition = self._definition(self._sensors_topic, ".".join(steps), name, component, asks)
            definition.raw = self._sample_raw
            definition.label = _spaced(name)
            if holds_a_secret(component.properties, name):
                definition.role = Role.SECRET
            else:
                definition.role = Role.DIAGNOSTIC if inputs.is_diagnostic(path) else Role.AUTO
            definitions.append(definition)
        self._registry.replace(self._sensors_topic, definitions)

    def _hear(self, payload: Payload) -> None:
        if payload.topic.endswith(("/SENSOR", "/STATUS10")) and payload.fields and self._learn(body(payload)):
            self._install()

    def _follow_runs(self, payload: Payload) -> None:
        for power in self._powers.values():
            if messages := power.follow_run(payload):
                self._registry.send(messages)

    def _hear_boot(self, payload: Payload) -> None:
        if not payload.retained:
            self._registry.rebooted(self._device)

    def _definition(
        self, topic: str, key: str, name: str, component: Component, producer: Producer
    ) -> EntityDefinition:
        device = self._device
        rule = self._node.rule
        definition = EntityDefinition(f"{device.id}/{key}", f"{topic}#{key}", name, component, device, rule, producer)
        definition.raw = self._raw
        if numbered := _NUMBERED.fullmatch(name):
            kind = numbered[1] if numbered[1] != "POWER" else "Light" if component.entity_type == "light" else "Relay"
            definition.label = f"{kind} {numbered[2]}"
        return definition


def _spaced(name: str) -> str:
    """`AM2301 DewPoint` is "AM2301 Dew point"."""
    return re.sub(r"(?<=[a-z]{2})[A-Z](?=[a-z])", lambda letter: f" {letter[0].lower()}", name)
