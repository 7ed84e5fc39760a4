"""Subscriptions and retained messages."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from integrations.mqtt.embedded.packets import Publication, Subscription
from integrations.wire.mqtt_topics import TopicTree

MAX_RETAINED = 100_000
MAX_RETAINED_BYTES = 64 * 2**20
MAX_SUBSCRIPTIONS = 200_000
MAX_LEVELS = 400_000  # distinct levels in all retained topics, and again in all filters


class Subscriber(Protocol):
    def deliver(self, message: Publication, through: Sequence[Subscription]) -> None: ...


class Exchange:
    """The broker's core: it keeps retained messages, and hands each message to those who subscribe to it."""

    def __init__(
        self, now: Callable[[], float], on_retained: Callable[[str], None], on_full: Callable[[str], None]
    ) -> None:
        """`on_retained` gets each topic whose retained payload changes, and `on_full` one that found no room."""
        self.now = now
        self.retained: TopicTree[Publication] = TopicTree()
        self.serial = 0
        """That of the latest retained message."""
        self._on_retained = on_retained
        self._on_full = on_full
        self._retained_count = self._retained_bytes = self._subscription_count = 0
        self._subscribers: TopicTree[dict[Subscriber, Subscription]] = TopicTree()

    def subscribe(self, topic_filter: str, subscriber: Subscriber, subscription: Subscription) -> bool:
        """Add a subscription. Return False if there is no room for it."""
        subscribers = self._subscribers.get(topic_filter) or {}
        if subscriber not in subscribers:
            if self._subscription_count >= MAX_SUBSCRIPTIONS or self._subscribers.nodes >= MAX_LEVELS:
                return False
            self._subscription_count += 1
        subscribers[subscriber] = subscription
        self._subscribers.set(topic_filter, subscribers)
        return True

    def unsubscribe(self, topic_filter: str, subscriber: Subscriber) -> None:
        subscribers = self._subscribers.get(topic_filter) or {}
        del subscribers[subscriber]
        self._subscription_count -= 1
        if not subscribers:
            self._subscribers.remove(topic_filter)

    def replay(self, topic_filter: str, up_to: int) -> Iterator[Publication | None]:
        """The retained messages that match, with None for each step that found nothing.

        Those after the serial `up_to` are left out: whoever subscribed before them gets them live.
        """
        for message in self.retained.search(topic_filter):
            if message and message.expired(self.now()):
                self._retain(Publication(message.topic, b""))
                yield None
            else:
                yield message if message and message.serial <= up_to else None

    def publish(self, message: Publication, sender: Subscriber | None = None) -> None:
        message.at = self.now()
        if message.retain:
            self._retain(message)
        receivers: dict[Subscriber, list[Subscription]] = {}
        for subscribers in self._subscribers.matching(message.topic):
            for subscriber, subscription in subscribers.items():
                if not (subscription.no_local and subscriber is sender):
                    receivers.setdefault(subscriber, []).append(subscription)
        for subscriber, through in receivers.items():
            subscriber.deliver(message, through)

    def _retain(self, message: Publication) -> None:
        old = self.retained.get(message.topic)
        if old:
            self._retained_count -= 1
            self._retained_bytes -= _size(old)
        fits = self._retained_bytes + _size(message) <= MAX_RETAINED_BYTES and (
            old or (self._retained_count < MAX_RETAINED and self.retained.nodes < MAX_LEVELS)
        )
        if message.payload and fits:
            self.serial += 1
            message.serial = self.serial
            self.retained.set(message.topic, message)
            self._retained_count += 1
            self._retained_bytes += _size(message)
            if not old or (old.payload, old.lifetime) != (message.payload, message.lifetime):
                self._on_retained(message.topic)
            return
        if old:
            self.retained.remove(message.topic)
            self._on_retained(message.topic)
        if message.payload:
            self._on_full(message.topic)


def _size(message: Publication) -> int:
    return len(message.topic) + len(message.payload) + len(message.properties)
