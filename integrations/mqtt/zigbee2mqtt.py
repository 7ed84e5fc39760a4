"""Which of Zigbee2MQTT's messages come from a device.

Every message repeats its whole cache, it publishes what it was told to set, and it replays everything at its own
start and after a hub's. Nothing in a message says which of these it is, so this goes by what changed, and when.
"""

import asyncio
import contextlib
import math
import re
import weakref
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engine_sdk import Value
from integrations.mqtt.availability import AvailabilityRule, AvailabilitySource
from integrations.mqtt.entity import Entity, Producer
from integrations.mqtt.payload import Payload, Publish, UnreadableError, compact_json, parse_json
from integrations.mqtt.registry import EntityRegistry
from integrations.mqtt.saved_state import SavedState
from integrations.mqtt.zigbee2mqtt_options import BridgeOptions, fade_seconds

ECHO_SECONDS = 15  # a send that has not failed by then has been echoed
FIRST_ECHO_SECONDS = 1.5  # a device that has never been echoed is read after this, as its bridge may not echo it
READ_DELAY_SECONDS = 0.3  # for a device to finish what it was told
ANSWER_SECONDS = 10
USUAL_ANSWER_SECONDS = 2
GROUP_SECONDS = 2
START_REPLAY_SECONDS = 15
BIRTH_REPLAY_SECONDS = (29, 40)

_RADIO_KEYS = frozenset({"linkquality", "last_seen", "elapsed"})  # these move with any frame at all
_TIMED_OUT = frozenset({"occupancy", "motion"})
_SET = re.compile(r"(.+)/set(?:/([^/]+))?")


@dataclass(slots=True)
class _ReadBack:
    """The reads that would show whether the latest command to an entity worked."""

    requests: list[Publish]
    sent_at: float
    ends_at: float
    """When the device should have finished."""
    postponed: bool = False


class Zigbee2MqttBridge:
    """One Zigbee2MQTT bridge: its options, and until when its messages may be replays or guesses."""

    def __init__(self, options: BridgeOptions) -> None:
        self.options = options
        self.replays_until = self.guesses_until = -math.inf

    def hear(self, payload: Payload) -> None:
        if not payload.retained and AvailabilitySource("", "{{ value_json.state }}").says(payload):
            self.replays_until = payload.at + START_REPLAY_SECONDS


class Zigbee2Mqtt:
    """Hands out one `Zigbee2MqttDevice` for each state topic."""

    MAX_BRIDGES = 32

    def __init__(self, registry: EntityRegistry, saved: SavedState) -> None:
        self.registry = registry
        self._saved = saved
        self.judged: tuple[Zigbee2MqttDevice, Payload] | None = None
        """The message that was classified last. A device's entities all ask about it in turn, and it is done once."""
        self._bridges: dict[str, Zigbee2MqttBridge] = {}
        self._caches: weakref.WeakValueDictionary[str, Zigbee2MqttDevice] = weakref.WeakValueDictionary()
        self._births: list[float] = []

    def hub_born(self, at: float) -> None:
        self._births = [*self._births[-15:], at]

    def birth_replays_until(self, at: float) -> float:
        """The end of the last replay that a birth may have set off by this instant."""
        begins, ends = BIRTH_REPLAY_SECONDS
        return next((born + ends for born in reversed(self._births) if born + begins <= at), -math.inf)

    def producer(self, rule: AvailabilityRule, topics: Sequence[str], *, group: bool) -> "Zigbee2MqttDevice | None":
        status = next((topic for topic in rule.topics if topic.endswith("/bridge/state")), "")
        base_topic = status.removesuffix("/bridge/state") or "zigbee2mqtt"
        if not topics or topics[0].startswith(f"{base_topic}/bridge/"):
            return None  # the bridge's own entities are not cached
        if (cache := self._caches.get(topics[0])) is None:
            cache = self._caches[topics[0]] = Zigbee2MqttDevice(self, self._bridge(base_topic), group)
        return cache

    def _bridge(self, base_topic: str) -> Zigbee2MqttBridge:
        if bridge := self._bridges.get(base_topic):
            return bridge
        bridge = Zigbee2MqttBridge(BridgeOptions(base_topic, self._saved))
        if len(self._bridges) < self.MAX_BRIDGES:
            self._bridges[base_topic] = bridge
            router = self.registry.router
            router.listen(f"{base_topic}/bridge/state", bridge.hear)
            router.listen(f"{base_topic}/bridge/info", bridge.options.hear)
            for payload in router.recall([f"{base_topic}/bridge/info"]):
                bridge.options.hear(payload)
        return bridge


class Zigbee2MqttDevice(Producer):
    """Tells which values in one device's messages are new, and reads the device back after a command."""

    answers = True

    def __init__(self, network: Zigbee2Mqtt, bridge: Zigbee2MqttBridge, group: bool) -> None:
        self._network = network
        self._bridge = bridge
        self._group = group
        self._content: int | None = None
        # Of the latest message: it may be a replay, it says the same as the one before, it is the first one heard.
        self._replay = self._unchanged = self._first = False
        self._prompted_until = -math.inf
        # By entity: the echo that is due, the request that would check it, and until when an answer to one is due.
        self._echoes: dict[str, tuple[Mapping[str, Value], float]] = {}
        self._checks: dict[str, _ReadBack] = {}
        self._asked_until: dict[str, float] = {}
        self._has_echoed = False
        self._gaps: list[str] | None = None
        """The keys that a lamp's cache lacks. They are asked for once, which empties the list."""

    def commanded(self, entity: Entity, messages: Sequence[Publish], outcome: Mapping[str, Value], at: float) -> float:
        options = self._bridge.options.of(entity.topics[0])
        fade = 0.0
        if _is_lamp(entity):
            fade = max(
                (fade_seconds(_fields(message).get("transition", options.transition)) for message in messages),
                default=0,
            )
        self._prompted_until = at + ECHO_SECONDS
        self._asked_until.pop(entity.id, None)
        self._echoes.pop(entity.id, None)
        if options.optimistic:
            self._echoes[entity.id] = outcome, at + ECHO_SECONDS
        requests = [request for message in messages if (request := _request(message, entity))]
        check = self._checks[entity.id] = _ReadBack(requests, at, at + fade)
        loop = asyncio.get_running_loop()
        if fade or not options.optimistic:
            loop.call_later(fade + READ_DELAY_SECONDS, self._check_now, entity, check)
        if fade and not options.optimistic and outcome.get("on"):  # only a read shows that it is lit
            loop.call_later(READ_DELAY_SECONDS, self._network.registry.send, _read(entity, ["state"]))
        if self._group:
            self._bridge.guesses_until = at + GROUP_SECONDS
        return fade

    def _check_now(self, entity: Entity, check: _ReadBack) -> None:
        if self._checks.get(entity.id) is check and entity.available:  # otherwise it is asked when it is back
            self._network.registry.ask(entity)

    def has_gaps(self, entity: Entity) -> bool:
        return bool(self._gaps) and _is_lamp(entity)

    def ask(self, entity: Entity, at: float) -> Sequence[Publish]:
        check = self._checks.get(entity.id)
        if self._group:
            return ()
        if check and self._too_soon(entity, check, at):
            self._postpone(entity, check, at)
            return ()
        if check and check.requests:
            requests = check.requests
            if (wait := self._replays_until(at + USUAL_ANSWER_SECONDS) - at) >= 0:  # the answer may pass for a replay
                asyncio.get_running_loop().call_later(wait + READ_DELAY_SECONDS, self._check_now, entity, check)
            elif at > self._echo_due(entity):  # else the answer will pass for the echo, and a second read must follow
                del self._checks[entity.id]
        elif self._gaps and _is_lamp(entity):
            requests = _read(entity, self._gaps)
            self._gaps = []
        elif at > self._asked_until.get(entity.id, -math.inf):
            requests = _read(entity, ["state"])
        else:
            return ()
        if requests:
            self._asked_until[entity.id] = at + ANSWER_SECONDS
            self._prompted_until = max(self._prompted_until, at + ANSWER_SECONDS)
        return requests

    def _too_soon(self, entity: Entity, check: _ReadBack, at: float) -> bool:
        """A read would catch a fade on its way, or its answer could not be told from the echo."""
        expects_echo = self._has_echoed or at < check.sent_at + FIRST_ECHO_SECONDS
        return at < check.ends_at or (expects_echo and at <= self._echo_due(entity))

    def _postpone(self, entity: Entity, check: _ReadBack, at: float) -> None:
        """The device may have obeyed though the echo is lost, as when the bridge dies. Only a read would show it."""
        if not check.postponed:
            check.postponed = True
            wait = max(check.ends_at, self._echo_due(entity)) + READ_DELAY_SECONDS - at
            asyncio.get_running_loop().call_later(wait, self._check_now, entity, check)

    def _note_gaps(self, entity: Entity, payload: Payload) -> None:
        missing = _missing_keys(entity, payload.fields)
        if not missing:
            self._gaps = None
        elif self._gaps is None:
            self._gaps = missing
            self._network.registry.ask_soon(entity)

    def repeats(self, entity: Entity, payload: Payload, readings: Mapping[str, Value]) -> Collection[str]:
        self._judge(payload)
        if _is_lamp(entity) and readings.get("on") is not None:
            self._note_gaps(entity, payload)
        if payload.retained or self._is_echo(entity, readings, payload.at) or self._replay or self._group:
            return readings
        if entity.definition.component.family:
            if payload.at <= self._bridge.guesses_until:
                return readings
            # If the device obeyed, its answer to our read equals the echo before it. So an unchanged message confirms
            # the command, and a changed one is about something else.
            confirmed = (self._unchanged or self._first) and payload.at <= self._asked_until.get(entity.id, -math.inf)
            if confirmed:
                del self._asked_until[entity.id]
        else:
            if self._first and payload.at <= self._prompted_until:
                return readings
            confirmed = self._unchanged and payload.at > self._prompted_until
        return [
            name
            for name, value in readings.items()
            if (name in _TIMED_OUT and value is False and not self._unchanged)
            or (not confirmed and value == entity.known(name))
        ]

    def _judge(self, payload: Payload) -> None:
        if self._network.judged == (self, payload):
            return
        self._network.judged = self, payload
        content = hash(repr([item for item in payload.fields.items() if item[0] not in _RADIO_KEYS]))
        self._first = self._content is None
        self._unchanged = content == self._content
        self._content = content
        self._replay = (self._first or self._unchanged) and payload.at <= self._replays_until(payload.at)

    def _replays_until(self, at: float) -> float:
        return max(self._bridge.replays_until, self._network.birth_replays_until(at))

    def _echo_due(self, entity: Entity) -> float:
        return self._echoes[entity.id][1] if entity.id in self._echoes else -math.inf

    def _is_echo(self, entity: Entity, readings: Mapping[str, Value], at: float) -> bool:
        if at > self._echo_due(entity):
            return False
        specs = entity.definition.component.properties
        (outcome, until) = self._echoes[entity.id]
        echoed = [
            name for name, value in outcome.items() if name in readings and specs[name].same(readings[name], value)
        ]
        if not echoed:
            return False
        # A value that the device already had appears in every message. So the echo has come only once every value
        # that was set has appeared.
        if due := {name: value for name, value in outcome.items() if name in readings and name not in echoed}:
            self._echoes[entity.id] = due, until
        else:
            del self._echoes[entity.id]
            unasked = self._asked_until.pop(entity.id, None) is None
            self._has_echoed = self._has_echoed or unasked
            asyncio.get_running_loop().call_soon(self._network.registry.ask, entity)
        return True


def _is_lamp(entity: Entity) -> bool:
    return entity.definition.component.family == "home.light"


def _fields(command: Publish) -> dict[str, Any]:
    if isinstance(command.payload, str) and command.payload.startswith("{"):
        with contextlib.suppress(UnreadableError):
            return dict(parse_json(command.payload))
    return {}


def _missing_keys(lamp: Entity, cache: Mapping[str, Any]) -> list[str]:
    """A bridge knows only what it has set or read since its cache was last emptied."""
    properties = lamp.definition.component.properties
    missing = ["brightness"] if "brightness" in properties and cache.get("brightness") is None else []
    hues = [key for name, key in (("color_temperature", "color_temp"), ("color", "color")) if name in properties]
    return missing + hues[:1] if all(cache.get(key) is None for key in hues) else missing


def _request(command: Publish, entity: Entity) -> Publish | None:
    """The read that goes with a write."""
    if not (found := _SET.fullmatch(command.topic)):
        return None
    written = [found[2]] if found[2] else [key for key in _fields(command) if key != "transition"]
    return _get(found[1], written or ["position" if entity.definition.component.entity_type == "cover" else "state"])


def _read(entity: Entity, keys: Sequence[str]) -> list[Publish]:
    """Lamps and plugs are awake and can be read. Any answer brings the rest of the device's cache with it."""
    definition = entity.definition
    if definition.diagnostic or definition.component.family not in ("home.light", "home.switch"):
        return []
    outlet = definition.component.outlet
    if not outlet or not outlet.topic.endswith("/set"):
        return []  # one of the device's settings
    return [_get(outlet.topic.removesuffix("/set"), keys)]


def _get(topic: str, keys: Sequence[str]) -> Publish:
    return Publish(f"{topic}/get", compact_json(dict.fromkeys(keys, "")))
