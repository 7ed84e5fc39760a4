"""The plugin with no hub around it, on a real broker or on one in memory that needs no socket and no real time."""

import asyncio
import json

from paho.mqtt.client import topic_matches_sub

from engine_sdk import ActionRequestV1, AuthorizationV1, ExecutionStateV2, PluginContext
from integrations.mqtt import refusals
from integrations.mqtt.plugin import Mqtt
from integrations.wire.mqtt import Broker, MqttConnection
from integrations.wire.mqtt_packets import Message
from tests.integrations.lender import AMSTERDAM, LoopClock
from tests.support.mosquitto import until


def encoded(payload):
    if isinstance(payload, bytes):
        return payload
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


class Rig:
    """`rig[name]` finds an entity by its origin, its id, or its device's and its own name."""

    def __init__(self, folder, hub=None):
        self.folder, self.hub, self.clock = folder, hub, LoopClock("2026-03-02T00:00+01:00")
        self.notes, self.health = [], []
        self.plugin, self._by_origin = None, {}

    async def start(self, connect=MqttConnection, **settings):
        self.plugin = Mqtt(connect)
        [self.provider] = self.plugin.providers
        await self.provider.observe(None)
        lent = settings, self.clock, self.folder, self.folder / "mqtt", AMSTERDAM, self.hub
        await self.plugin.start(PluginContext(*lent, self.notes.append, self.health.append))
        return self

    async def stop(self):
        await self.plugin.stop()

    @property
    def entities(self):
        return [each for each in self.provider.entities.values() if each.id != refusals.ID]

    def find(self, name):
        def names(entity):
            full = f"{entity.device.name}.{entity.name}".rstrip(".") if entity.device else entity.name
            return entity.id, entity.origin, full

        if (known := self.provider.entities.get(self._by_origin.get(name))) and known.origin == name:
            return [known]
        self._by_origin = {each.origin: each.id for each in self.entities}
        return [each for each in self.entities if name in names(each)]

    def __getitem__(self, name):
        [entity] = self.find(name)
        return entity

    def reading(self, name, property):
        return self.provider.latest(self[name].id, property)

    def value(self, name, property):
        """What a decision could rest on."""
        if not self.find(name):
            return None
        reading, available = self.reading(name, property), self.reading(name, "available")
        return reading.evidence() if reading and (available.value or property == "available") else None

    def state(self, name):
        return {each: self.value(name, each) for each in self[name].properties}

    def describe(self, name):
        return self.provider.describe(self[name].id)

    async def actions(self, name):
        """Those since the last call."""
        events = (await self.provider.observe(None)).events
        return [each.value for each in events if (each.entity_id, each.property) == (self[name].id, "action")]

    async def restarted(self):
        return set((await self.provider.observe(None)).restarted)

    async def dispatch(self, name, **parameters):
        """The cause of a refusal, or None."""
        entity = self[name]
        family = "".join(entity.families)
        request = ActionRequestV1(
            "r", "p", "g", "engine.mqtt", "mqtt", entity.id, f"{family}/v1", family, parameters, "s", 0, 0, (), "k", ""
        )
        authorization = AuthorizationV1("a", "r", request.sha256, "d", "m", "mqtt", entity.id, "c", "s", 0, 0)
        receipt = await self.plugin.executors[0].dispatch(request, authorization)
        assert (receipt.state is ExecutionStateV2.SUCCEEDED) == (receipt.error is None)
        return receipt.error


class Offline(Rig):
    """With a broker in memory. `say` returns once the plugin has heard it, and whatever followed from it."""

    def __init__(self, folder):
        super().__init__(folder)
        self.retained, self.sent = {}, []
        self.broker = Broker("memory")
        self._queue = []
        self._up = False

    async def boot(self, **settings):
        """Start, or start again."""
        if self.plugin:
            await self.stop()
        await self.start(self.link, host="memory", **settings)
        self.connect()
        return self

    def link(self, *args, **callbacks):
        """What the plugin takes for its connection."""
        self._filters, self._wildcards, self._queue, self._up = set(), [], [], False
        return _Link(self, *args, **callbacks)

    def connect(self):
        self._up = True
        self._link.callbacks["on_up"]()
        self._link.subscribe(*self._filters)
        self._drain()
        self._link.callbacks["on_subscribed"]()
        self._drain()

    def disconnect(self):
        self._up = False
        self._link.callbacks["on_down"]("it closed the connection")

    def say(self, topic, payload, retain=False):
        if retain:
            self.retained[topic] = encoded(payload)
        self._offer(topic, encoded(payload))
        self._drain()

    def announce(self, kind, name, **config):
        """An entity that is a device of its own, with its state on `name` and its commands on `name/set`."""
        config = {"name": name, "unique_id": name, "state_topic": name, "command_topic": f"{name}/set", **config}
        self.say(f"homeassistant/{kind}/{name}/config", config, retain=True)

    async def command(self, name, **parameters):
        """What it sent, as topics and texts."""
        self.sent.clear()
        assert (refusal := await self.dispatch(name, **parameters)) is None, refusal
        return self.take_sent()

    def take_sent(self):
        self._drain()
        sent, self.sent = self.sent, []
        return sent

    def _offer(self, topic, raw):
        if self._up and (topic in self._filters or any(topic_matches_sub(each, topic) for each in self._wildcards)):
            self._queue.append(Message(topic, raw))

    def _drain(self):
        while self._queue:
            self._link.on_message(self._queue.pop(0))


class _Link:
    def __init__(self, rig, broker, on_message, **callbacks):
        self.rig, self.broker, self.on_message, self.callbacks = rig, broker, on_message, callbacks
        rig._link = self

    @property
    def connected(self):
        return self.rig._up

    def start(self):
        pass

    async def stop(self):
        self.rig._up = False

    def subscribe(self, *filters):
        rig = self.rig
        for each in filters:
            wild = "+" in each or "#" in each
            if wild and each not in rig._filters:
                rig._wildcards.append(each)
            rig._filters.add(each)
            topics = [topic for topic in rig.retained if topic_matches_sub(each, topic)] if wild else [each]
            rig._queue += [
                Message(topic, rig.retained[topic], True) for topic in topics if rig._up and rig.retained.get(topic)
            ]

    def unsubscribe(self, topic_filter):
        self.rig._filters.remove(topic_filter)
        self.rig._wildcards = [each for each in self.rig._wildcards if each != topic_filter]

    def publish(self, topic, payload, *, qos=0, retain=False):
        if not self.rig._up:
            raise ConnectionError("the broker at memory is not connected")
        self.rig.sent.append((topic, encoded(payload).decode(errors="backslashreplace")))
        self.rig.flags = qos, retain
        self.rig._offer(topic, encoded(payload))


class Peer:
    """Another client of a real broker."""

    def __init__(self, port, *filters, will=None, **broker):
        self.heard, self.ready, self.causes = [], asyncio.Event(), []
        self.connection = MqttConnection(
            Broker("127.0.0.1", port, **broker),
            self.heard.append,
            on_subscribed=self.ready.set,
            on_down=self._down,
            will=will,
        )
        self.connection.subscribe(*filters)

    def _down(self, cause):
        self.ready.clear()
        self.causes.append(cause)

    async def __aenter__(self):
        self.connection.start()
        await until(self.ready.is_set)
        return self

    async def __aexit__(self, *_):
        await self.connection.stop()

    def say(self, topic, payload, retain=False, qos=0):
        self.connection.publish(topic, encoded(payload), retain=retain, qos=qos)

    def on(self, topic):
        return [each.payload.decode() for each in self.heard if each.topic == topic]
