"""Who listens to which topic. A filter is subscribed once, and a message is parsed once for all who hear it."""

import asyncio
from collections.abc import Callable
from typing import Protocol, TypeAlias

from engine_sdk import Clock
from integrations.mqtt.payload import MAX_PAYLOAD_BYTES, Payload, Publish
from integrations.wire.mqtt_topics import TopicTree

MAX_MESSAGES_PER_SECOND = 1000  # on one filter; of the rest of that second only the last is read
OWN_ECHO_SECONDS = 5

Listener: TypeAlias = Callable[[Payload], None]


class BrokerConnection(Protocol):
    """What is needed of a connection to the broker."""

    def subscribe(self, *filters: str) -> None: ...
    def unsubscribe(self, topic_filter: str) -> None: ...
    def publish(self, topic: str, payload: bytes | str, *, qos: int = 0, retain: bool = False) -> None: ...


class _Route:
    __slots__ = ("count", "held", "last", "listeners", "second")

    def __init__(self) -> None:
        self.listeners: dict[Listener, None] = {}
        self.last: tuple[str, bytes | None, float, bool] | None = None
        self.held: Payload | None = None
        self.second = self.count = 0


class Router:
    """Hands each message to the listeners of its topic, and keeps the last one for those who come later."""

    def __init__(self, connection: BrokerConnection, clock: Clock, warn: Callable[[str], None]) -> None:
        self._connection = connection
        self._clock = clock
        self._warn = warn
        self._routes: dict[str, _Route] = {}
        self._wildcards: TopicTree[str] = TopicTree()
        self._sent: dict[tuple[str, bytes], float] = {}

    def listen(self, topic_filter: str, listener: Listener) -> None:
        if (route := self._routes.get(topic_filter)) is None:
            route = self._routes[topic_filter] = _Route()
            if _is_wildcard(topic_filter):
                self._wildcards.set(topic_filter, topic_filter)
            self._connection.subscribe(topic_filter)
        elif route.last and _is_wildcard(topic_filter):
            self._connection.subscribe(topic_filter)  # the one message kept here may not be the one that it wants
        route.listeners[listener] = None

    def leave(self, topic_filter: str, listener: Listener) -> None:
        route = self._routes[topic_filter]
        del route.listeners[listener]
        if not route.listeners:
            del self._routes[topic_filter]
            if _is_wildcard(topic_filter):
                self._wildcards.remove(topic_filter)
            self._connection.unsubscribe(topic_filter)

    def last(self, topic_filter: str) -> Payload | None:
        """The latest message of this connection, as it came."""
        route = self._routes.get(topic_filter)
        if not route or not route.last:
            return None
        payload = Payload(*route.last)
        payload.filter = topic_filter
        return payload

    def recall(self, topic_filters: list[str]) -> list[Payload]:
        """What a new listener has missed, oldest first. It is as good as retained."""
        missed = [payload for topic_filter in topic_filters if (payload := self.last(topic_filter))]
        for payload in missed:
            payload.retained = payload.cached = True
        return sorted(missed, key=lambda payload: payload.at)

    def forget(self) -> None:
        """The connection is lost, and what came over it is no longer the latest."""
        self._sent.clear()
        for route in self._routes.values():
            route.last = route.held = None

    def publish(self, message: Publish, qos: int = 0, retain: bool = False) -> None:
        self._connection.publish(message.topic, message.payload, qos=qos, retain=retain)
        if self._matching(message.topic):
            now = self._clock.now()
            raw = message.payload.encode() if isinstance(message.payload, str) else message.payload
            self._sent = {sent: at for sent, at in self._sent.items() if now - at < OWN_ECHO_SECONDS}
            self._sent[message.topic, raw] = now

    def deliver(self, topic: str, raw: bytes | None, retained: bool) -> None:
        """`raw` is None for a message too large to take in."""
        now = self._clock.now()
        raw = raw if raw is not None and len(raw) <= MAX_PAYLOAD_BYTES else None
        sent_at = self._sent.pop((topic, raw), None) if self._sent and raw is not None else None
        for topic_filter in self._matching(topic):
            route = self._routes[topic_filter]
            if retained and route.last and route.last[0] == topic and not route.last[3]:
                continue  # an overlapping filter fetched it again, and newer word has come since
            payload = Payload(topic, raw, now, retained)
            payload.filter = topic_filter
            if sent_at is not None and now - sent_at < OWN_ECHO_SECONDS:
                payload.own = payload.cached = True
            if retained or self._within_rate(route, payload):
                self._hand_over(route, payload)

    def _matching(self, topic: str) -> list[str]:
        exact = [topic] if topic in self._routes and not _is_wildcard(topic) else []
        return [*exact, *self._wildcards.matching(topic)] if self._wildcards.nodes else exact

    def _within_rate(self, route: _Route, payload: Payload) -> bool:
        if route.second != int(payload.at):
            route.second = int(payload.at)
            route.count = 0
            route.held = None
        route.count += 1
        if route.count <= MAX_MESSAGES_PER_SECOND:
            return True
        if route.held is None:
            self._warn(
                f"{payload.filter} carries more than {MAX_MESSAGES_PER_SECOND} messages a second; some are skipped."
            )
            asyncio.get_running_loop().call_later(route.second + 1 - payload.at, self._release, route)
        route.held = payload
        return False

    def _release(self, route: _Route) -> None:
        if held := route.held:
            route.held = None
            self._hand_over(route, held)

    @staticmethod
    def _hand_over(route: _Route, payload: Payload) -> None:
        route.last = payload.topic, payload.raw, payload.at, payload.retained
        for listener in tuple(route.listeners):
            listener(payload)


def _is_wildcard(topic_filter: str) -> bool:
    return "+" in topic_filter or "#" in topic_filter
