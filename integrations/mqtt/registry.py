"""The entities on the broker, as the hub's provider. Each config owns some, and replaces them all at once."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from engine_sdk import AVAILABLE, Clock, Device, Mirror, Place, PluginContext, Role
from integrations.mqtt import describe, refusals
from integrations.mqtt.availability import Availability, AvailabilityRule
from integrations.mqtt.entity import Entity, EntityDefinition
from integrations.mqtt.off_delays import OffDelays
from integrations.mqtt.payload import Publish, tidy
from integrations.mqtt.router import BrokerConnection, Router
from integrations.wire.mqtt_topics import TopicTree

MAX_ENTITIES = 20_000
MAX_WARNINGS = 2_000
OWNTRACKS = "owntracks/"  # all under it may hold coordinates
ASKS_PER_SECOND = 5  # each may be a radio read
ASK_AFTER_SECONDS = 0.5  # by when a retained state has come


class EntityRegistry(Mirror):
    """Holds the live entities, subscribes each to its topics, and asks devices for a state that is missing."""

    clock: Clock
    place: Place
    router: Router
    off_delays: OffDelays

    def __init__(self, plugin_id: str) -> None:
        super().__init__("mqtt.devices", plugin_id, "mqtt")
        self.live: dict[str, Entity] = {}
        self.refusals = refusals.RefusedConfigs(self)
        self.on_device_gone: Callable[[str], None] = lambda device_id: None
        self.on_availability_news: Callable[[str], None] = lambda topic: None
        self._connected = False
        self._owned: dict[str, tuple[str, ...]] = {}
        self._owners: dict[str, str] = {}
        self._parts: dict[str, dict[str, Entity]] = {}
        self._availabilities: dict[AvailabilityRule, Availability] = {}
        self._secrets: TopicTree[set[Entity]] = TopicTree()
        """By topic filter, the secret parts whose values come there."""
        self._warned: set[str] = set()
        self._to_ask: dict[str, None] = {}
        self._asking: asyncio.Task[None] | None = None

    def open(self, context: PluginContext, connection: BrokerConnection) -> None:
        self.clock = context.clock
        self._note = context.note
        self.place = context.place
        self.router = Router(connection, context.clock, self.warn)

    def warn(self, text: str) -> None:
        """Tell the owner, once."""
        if text not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(text)
            self._note(tidy(text, 600))

    def set_connected(self, connected: bool) -> None:
        if connected == self._connected:
            return
        self._connected, now = connected, self.clock.now()
        for availability in self._availabilities.values():
            availability.reset(connected, now)
        if not connected:
            self.router.forget()
            if self._asking:
                self._asking.cancel()
            self._asking = None
            self._to_ask.clear()
            for entity in self.live.values():
                entity.forget(now)

    def settle(self) -> None:
        """Note that all that the broker had retained when this connection began has arrived."""
        now = self.clock.now()
        for availability in self._availabilities.values():
            availability.settle(now)

    def replace(self, owner: str, definitions: Sequence[EntityDefinition]) -> None:
        """Make these the entities of `owner`, which is usually a config's topic. It takes over any that another has."""
        before = self._owned.pop(owner, ())
        admitted = tuple(definition.id for definition in definitions if self._admit(definition, owner))
        if admitted:
            self._owned[owner] = admitted
        for entity_id in set(before).difference(admitted):
            if self._owners.get(entity_id) == owner:
                del self._owners[entity_id]
                self._retire(gone := self.live.pop(entity_id))
                self.remove(entity_id)
                if (device := gone.definition.device) and device.id not in self._parts:
                    self.on_device_gone(device.id)

    def parts(self, device_id: str) -> list[Entity]:
        return list(self._parts.get(device_id, {}).values())

    def redescribe(self, device: Device) -> None:
        parts = self._parts.get(device.id, {}).values()
        if all(oldest.definition.device is device for oldest in itertools.islice(parts, 1)):
            return
        for entity in parts:
            if entity.definition.device is not device:
                entity.definition.device = device
                self.put(entity.description(self.target_id))

    def rebooted(self, device: Device | None) -> None:
        for entity in self.parts(device.id) if device else ():
            self.restart(entity.id)

    def ask(self, entity: Entity) -> None:
        self._send_asks(entity, set())

    def send(self, requests: Sequence[Publish]) -> None:
        """Publish requests for a device's state. They are dropped while the broker is away."""
        with contextlib.suppress(ConnectionError):
            for request in requests:
                self.router.publish(request)

    def ask_soon(self, entity: Entity) -> None:
        """Queue a request for the entity's state. It is dropped if the state comes first."""
        definition = entity.definition
        if definition.producer.answers and definition.component.sources and definition.role is not Role.SECRET:
            self._to_ask[entity.id] = None
            self._asking = self._asking or asyncio.create_task(self._ask_in_turn())

    def carries_a_secret(self, topic: str) -> bool:
        return topic.startswith(OWNTRACKS) or bool(self._secrets.matching(topic))

    def describe(self, entity_id: str) -> Mapping[str, Any]:
        if entity_id == refusals.ID:
            return describe.refused(self.refusals)
        entity = self.live.get(entity_id)
        if entity is None:
            return {}
        return describe.entity(entity, self.router, self.refusals, self.clock.now(), self.carries_a_secret)

    def _admit(self, definition: EntityDefinition, owner: str) -> bool:
        old = self.live.get(definition.id)
        if old is None and len(self.live) >= MAX_ENTITIES:
            self.warn(f"The broker announces more than {MAX_ENTITIES} entities; the rest are left out.")
            return False
        availability = self._availability(definition.rule)
        entity = self.live[definition.id] = Entity(definition, availability, self)
        self._owners[entity.id] = owner
        for topic in entity.secret_topics:
            self._secrets.set(topic, {entity, *(self._secrets.get(topic) or ())})
        availability.members[entity.availability_changed] = None
        topics = entity.topics
        for topic in topics:
            self.router.listen(topic, entity.hear)
        self.put(entity.description(self.target_id))
        if old:  # only now, so that a topic they share stays subscribed
            self._retire(old)
            self._forget_what_differs(old, entity)
        if definition.device:
            self._parts.setdefault(definition.device.id, {})[entity.id] = entity
        entity.availability_changed(self.clock.now(), True)
        for payload in self.router.recall(topics):
            entity.hear(payload)
        return True

    def _forget_what_differs(self, old: Entity, new: Entity) -> None:
        specs = new.definition.component.properties
        before = old.definition.component
        # A value with an off delay is forgotten too, since its timer went with the old entity.
        differing = (name for name, spec in before.properties.items() if before.resets_after or specs.get(name) != spec)
        for name in differing:
            if latest := self.latest(new.id, name):
                new.forget(latest.observed_at, (name,))

    def _availability(self, rule: AvailabilityRule) -> Availability:
        if (availability := self._availabilities.get(rule)) is None:
            availability = self._availabilities[rule] = Availability(rule, self._connected, self.on_availability_news)
            for topic in rule.topics:
                self.router.listen(topic, availability.hear)
            for payload in self.router.recall(rule.topics):
                availability.hear(payload)
        return availability

    def _retire(self, entity: Entity) -> None:
        entity.cancel_timer()
        for topic in entity.secret_topics:
            if others := (self._secrets.get(topic) or set()) - {entity}:
                self._secrets.set(topic, others)
            else:
                self._secrets.remove(topic)
        rule = entity.definition.rule
        device = entity.definition.device
        for topic in entity.topics:
            self.router.leave(topic, entity.hear)
        availability = self._availabilities[rule]
        del availability.members[entity.availability_changed]
        if not availability.members:
            for topic in rule.topics:
                self.router.leave(topic, availability.hear)
            del self._availabilities[rule]
        if device:
            del self._parts[device.id][entity.id]
            if not self._parts[device.id]:
                del self._parts[device.id]

    async def _ask_in_turn(self) -> None:
        while self._to_ask:
            waiting = self._to_ask
            self._to_ask = {}
            sent: set[Publish] = set()
            await asyncio.sleep(ASK_AFTER_SECONDS)
            for entity_id in waiting:
                if (entity := self.live.get(entity_id)) and self._is_in_doubt(entity) and self._send_asks(entity, sent):
                    await asyncio.sleep(1 / ASKS_PER_SECOND)
        self._asking = None

    def _is_in_doubt(self, entity: Entity) -> bool:
        """Whether it has reported nothing since it came online, or has left something out."""
        if entity.definition.producer.has_gaps(entity):
            return entity.available
        back = self.latest(entity.id, AVAILABLE)
        heard = (self.latest(entity.id, name) for name in entity.definition.component.properties)
        since = back.observed_at - ASK_AFTER_SECONDS if back else 0
        return entity.available and not any(
            reading and reading.value is not None and reading.observed_at >= since for reading in heard
        )

    def _send_asks(self, entity: Entity, sent: set[Publish]) -> bool:
        requests = [
            question for question in entity.definition.producer.ask(entity, self.clock.now()) if question not in sent
        ]
        sent.update(requests)
        self.send(requests)
        return bool(requests)
