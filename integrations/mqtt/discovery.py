"""Home Assistant's discovery: from config topics to the registry's entities."""

from collections.abc import Iterator

from engine_sdk import Device
from integrations.mqtt import components, producers, roles
from integrations.mqtt.availability import AvailabilityRule, AvailabilitySource
from integrations.mqtt.components.base import Component
from integrations.mqtt.components.sensors import MqttRemote, trigger_action
from integrations.mqtt.components.trackers import Geofence, Tracker
from integrations.mqtt.config import Config
from integrations.mqtt.config_cache import ConfigCache
from integrations.mqtt.entity import FIRST_PRESS_SECONDS, TRUSTED, EntityDefinition, Producer
from integrations.mqtt.hub_device import NODE_PREFIX
from integrations.mqtt.identity import PREFIX, DeviceIndex, device_keys, part_name
from integrations.mqtt.payload import Payload, tidy
from integrations.mqtt.registry import EntityRegistry
from integrations.mqtt.saved_state import SavedState
from integrations.mqtt.zigbee2mqtt import Zigbee2Mqtt

MAX_COMPONENTS = 1000

_AVAILABILITY_KEYS = ("availability", "availability_topic")
_INHERITED_KEYS = (
    *("~", "device", "origin", "state_topic", "command_topic", "qos", "encoding"),
    *("availability_mode", "availability_template", "payload_available", "payload_not_available"),
)


class MqttDiscovery:
    """Reads each discovery config, and gives the registry the entities that it defines."""

    def __init__(
        self, prefix: str, registry: EntityRegistry, devices: DeviceIndex, configs: ConfigCache, saved: SavedState
    ) -> None:
        self._prefix = prefix
        self._registry = registry
        self._devices = devices
        self._configs = configs
        self._saved = saved
        self.filters = (f"{prefix}/+/+/config", f"{prefix}/+/+/+/config")
        self.status_topic = f"{prefix}/status"
        self._zigbee = Zigbee2Mqtt(registry, saved)
        self._unnamed: dict[str, Payload] = {}
        self._migrating: set[str] = set()
        self._triggers: dict[str, Device] = {}
        """By config topic, the device whose presses it announces."""
        registry.router.listen(self.status_topic, self._hear_status)

    def claims(self, topic: str) -> bool:
        return topic.endswith("/config") and topic.startswith(f"{self._prefix}/") and 2 <= len(self._levels(topic)) <= 3

    def narrower(self, topic_filter: str) -> list[str]:
        """Filters that fetch in parts what the broker would not send at once."""
        kind, *rest = self._levels(topic_filter)
        if kind == "+":
            return ["/".join([self._prefix, component, *rest, "config"]) for component in (*components.KINDS, "device")]
        if rest == ["+", "+"]:
            nodes = {levels[1] for topic in self._configs if self.claims(topic) and (levels := self._levels(topic))[2:]}
            return [f"{self._prefix}/{kind}/{node}/+/config" for node in sorted(nodes)]
        return []

    def hear(self, payload: Payload, *, even_if_unnamed: bool = False) -> None:
        topic = payload.topic
        self._unnamed.pop(topic, None)
        if self._levels(topic)[1].startswith(NODE_PREFIX) or (document := self._configs.take(payload)) is None:
            return
        config = Config(document)
        if config.flag("migrate_discovery"):
            self._migrating.add(topic)  # its entities stay until the new topic claims them
            return
        block = config.block(config.values.get("device"))
        if payload.retained and not even_if_unnamed and not self._devices.is_named(block) and device_keys(block):
            self._configs.forget(topic)
            self._unnamed[topic] = payload
            return
        if document or topic not in self._migrating:
            self._install(topic, list(self._definitions(payload, config, block)) if document else [])
        self._migrating.discard(topic)
        if not payload.retained and topic in self._triggers:
            self._catch_first_press(topic, config)

    def settle(self) -> None:
        """Take in the devices that have no name. All retained configs have arrived, so none is about to get one."""
        for payload in list(self._unnamed.values()):
            self.hear(payload, even_if_unnamed=True)

    def _catch_first_press(self, topic: str, config: Config) -> None:
        """Zigbee2MQTT announces a trigger as it is first pressed, and sends the press before anyone has subscribed.

        The device's state, which came just before, has the same action.
        """
        router = self._registry.router
        action_topic = config.text("topic")
        state = router.last(action_topic.removesuffix("/action")) if action_topic.endswith("/action") else None
        if not state or state.retained or router.last(action_topic):
            return
        is_recent = self._registry.clock.now() - state.at < FIRST_PRESS_SECONDS
        if is_recent and state.fields.get("action") == config.text("payload"):
            for part in self._registry.parts(self._triggers[topic].id):
                if part.definition.origin == topic:
                    part.press_early(part.definition.name, state.at)

    def _hear_status(self, payload: Payload) -> None:
        if not payload.retained and AvailabilitySource("").says(payload):
            self._zigbee.hub_born(payload.at)

    def _levels(self, topic: str) -> list[str]:
        return topic[len(self._prefix) + 1 :].split("/")[:-1]

    def _install(self, topic: str, definitions: list[EntityDefinition]) -> None:
        self._registry.replace(topic, definitions)
        for device in {definition.device for definition in definitions if definition.device}:
            self._registry.redescribe(device)
        remotes = {self._triggers.pop(topic, None)}
        for definition in definitions:
            if definition.forwards_to and definition.device:
                self._triggers[topic] = definition.device
                remotes.add(definition.device)
        for device in filter(None, remotes):
            self._gather_triggers(device)

    def _gather_triggers(self, device: Device) -> None:
        """Combine a device's triggers, each of which is one kind of press, into one remote."""
        remote_id = _remote_id(device)
        triggers = [part.definition for part in self._registry.parts(device.id) if part.definition.forwards_to]
        remote = MqttRemote.of_triggers(sorted({trigger.name for trigger in triggers}))
        remotes = [
            EntityDefinition(remote_id, None, "", remote, trigger.device, trigger.rule) for trigger in triggers[:1]
        ]
        self._registry.replace(remote_id, remotes)

    def _definitions(self, payload: Payload, config: Config, block: Config) -> Iterator[EntityDefinition]:
        kind, *path = self._levels(payload.topic)
        if kind == "device":
            parts = self._components(payload, config, block)
        else:
            parts = iter([("", kind, config, _child(block, block.values.get("child_device")))])
        taken: set[str] = set()
        for key, platform, part, device_block in parts:
            origin = f"{payload.topic}#{key}" if key else payload.topic
            definition = self._definition(origin, tidy(platform), [*path, key] if key else path, part, device_block)
            definition.raw = payload.raw or b""
            if definition.id in taken or self._id_is_taken(definition, payload):
                definition.id = f"{definition.id}@{origin}"
            taken.add(definition.id)
            for fault in definition.faults:
                self._registry.warn(f"In the config on {origin}, {fault}.")
            yield definition

    def _components(self, payload: Payload, config: Config, block: Config) -> Iterator[tuple[str, str, Config, Config]]:
        children = config.values.get("child_devices")
        holders = [(config, block)]
        holders += [
            (config.block(child), _child(block, child)) for child in (children if isinstance(children, list) else ())
        ]
        listed = [
            (tidy(key), values, device)
            for holder, device in holders
            if isinstance(entries := holder.values.get("components"), dict)
            for key, values in entries.items()
        ]
        if len(listed) > MAX_COMPONENTS:
            self._configs.refuse(payload, f"it has more than {MAX_COMPONENTS} components, and the rest are left out")
        elif not listed and config.values.get("components") != {}:
            self._configs.refuse(payload, "it has no components")
        for key, values, device in listed[:MAX_COMPONENTS]:
            part = Config(values if isinstance(values, dict) else {})
            if not part.text("platform"):
                self._configs.refuse(payload, f"its component {key} names no platform")
            elif len(part.values) > 1:
                own = any(name in part for name in _AVAILABILITY_KEYS)
                for name in (*_INHERITED_KEYS, *(() if own else _AVAILABILITY_KEYS)):
                    if name in config:
                        part.values.setdefault(name, config.values[name])
                yield key, part.text("platform"), part, device

    def _definition(self, origin: str, kind: str, path: list[str], config: Config, block: Config) -> EntityDefinition:
        tracks = kind == "device_tracker"
        if tracks:
            component: Component = Tracker(config, Geofence(self._registry.place, self._saved, origin))
        else:
            component = components.build(kind, config)
        rule = AvailabilityRule.of(config)
        name = config.text("name")
        device = self._devices.meet(block, name or path[0])
        unique = config.text("unique_id") or "/".join(path)
        if kind == "device_automation":
            unique = name = trigger_action(config)
        elif "name" not in config.values and kind.endswith("sensor"):
            name = config.text("device_class")
        diagnostic = config.text("entity_category") in ("diagnostic", "config")
        definition = EntityDefinition(
            f"{device.id}/{kind}/{unique}" if device else f"{PREFIX}{kind}/{unique}",
            origin,
            part_name(name, device) if device else name or tidy(path[-1]),
            component,
            device,
            rule,
            self._producer(config, block, component, rule),
            diagnostic or _permits_joining(component),
            silent_after=config.positive("expire_after", None) or (0 if tracks else None),
            qos=min(int(config.positive("qos", 0)), 2),
            retain=config.flag("retain"),
            encoding=config.encoding(),
            counts_uptime=kind == "sensor" and name.lower().endswith(("uptime", "uptime sensor")),
            forwards_to=_remote_id(device) if device and kind == "device_automation" else None,
        )
        definition.role = roles.declared_role(config, component, name, path[-1])
        if switched := roles.class_of(config, component):
            component.attributes = switched
        definition.faults = tuple(config.faults)
        return definition

    def _producer(self, config: Config, block: Config, component: Component, rule: AvailabilityRule) -> Producer:
        identifier = "".join(block.words("identifiers")[:1])
        origin = config.values.get("origin")
        if identifier.startswith("zigbee2mqtt_") or (isinstance(origin, dict) and origin.get("name") == "Zigbee2MQTT"):
            topics = [source.topic for source in component.sources]
            return self._zigbee.producer(rule, topics, group=block.text("model") == "Group") or TRUSTED
        return producers.recognise(config, rule, identifier)

    def _id_is_taken(self, new: EntityDefinition, payload: Payload) -> bool:
        """Whether another config already uses this id for a different entity, and not for this one moved or renamed.

        The answer is saved. Otherwise whichever came first after a restart would get the id, and the other's goals.
        """
        if self._saved.get("twin", str(new.origin)) == new.id:
            return True
        holder = self._registry.live.get(new.id)
        if holder is None:
            return False
        old = holder.definition
        old_topic = str(old.origin).partition("#")[0]
        if old_topic == payload.topic or old_topic in self._migrating or old_topic not in self._configs:
            return False
        if _wiring(old) == _wiring(new):
            return False
        renamed = not payload.retained and old.device and new.device and old.device.name != new.device.name
        self._saved.set("twin", str(old.origin if renamed else new.origin), new.id)
        return not renamed


def _child(parent: Config, values: object) -> Config:
    """The block of a device within a device, such as one outlet of a strip. It is where its parent is."""
    child = parent.block(values)
    if not (keys := device_keys(child)):
        return parent
    name = child.text("name") or f"{parent.text('name')} {keys[0]}"
    return parent.block({"identifiers": keys, "name": name, "suggested_area": parent.values.get("suggested_area")})


def _remote_id(device: Device) -> str:
    return f"{device.id}/remote"


def _wiring(definition: EntityDefinition) -> object:
    component = definition.component
    return definition.name, component.outlet, [source.topic for source in component.sources]


def _permits_joining(component: Component) -> bool:
    """Opening a network to new devices is the owner's to do, so it joins no area's switches."""
    return component.outlet is not None and component.outlet.topic.endswith("/bridge/request/permit_join")
