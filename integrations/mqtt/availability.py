"""Whether a device is there. Entities that are told so in the same way share one judgement."""

from collections.abc import Callable
from typing import NamedTuple

from integrations.mqtt import templates
from integrations.mqtt.components import values
from integrations.mqtt.config import Config
from integrations.mqtt.payload import Payload, UnreadableError

MAX_SOURCES = 16


class AvailabilitySource(NamedTuple):
    """One topic that says whether a device is online, and the words that it uses."""

    topic: str
    template: str | None = None
    online: str | None = "online"
    offline: str | None = "offline"

    def says(self, payload: Payload) -> bool | None:
        parse = values.words((self.online, True), (self.offline, False), others_ignored=True)
        try:
            said = templates.picker(self.template, {})(payload)
        except UnreadableError:
            said = None
        # Zigbee2MQTT once sent the bare word where it now sends JSON. Old messages and old configs both stay retained.
        meaning = parse(said or (payload.text if payload.raw else ""))
        if meaning is values.NOTHING and self.template is None:
            meaning = parse(str(payload.fields.get("state")))
        return meaning if isinstance(meaning, bool) else None


class AvailabilityRule(NamedTuple):
    """An entity's availability topics, and whether all, any or the latest of them counts."""

    sources: tuple[AvailabilitySource, ...] = ()
    mode: str = "latest"

    @classmethod
    def of(cls, config: Config) -> "AvailabilityRule":
        listed = config.values.get("availability") or []
        blocks = [config.block(source) for source in (listed if isinstance(listed, list) else [listed])[:MAX_SOURCES]]
        online = config.payload("payload_available", "online")
        offline = config.payload("payload_not_available", "offline")
        sources = [
            AvailabilitySource(
                topic,
                block.template("value_template"),
                block.payload("payload_available", online),
                block.payload("payload_not_available", offline),
            )
            for block in blocks
            if (topic := block.topic("topic"))
        ]
        if topic := config.topic("availability_topic"):
            sources.append(AvailabilitySource(topic, config.template("availability_template"), online, offline))
        return cls(tuple(sources), config.text("availability_mode", "latest").lower() if sources[1:] else "latest")

    @property
    def topics(self) -> list[str]:
        return list(dict.fromkeys(source.topic for source in self.sources))


class Availability:
    """Whether the entities that share one rule are online.

    With no source they are online while the broker is connected. Otherwise they are offline until a source says
    that they are online.
    """

    def __init__(self, rule: AvailabilityRule, connected: bool, on_news: Callable[[str], None]) -> None:
        """`on_news` gets the topic of each message that says something else than its source said before."""
        self.rule = rule
        self._on_news = on_news
        self.value = connected and not rule.sources
        self.members: dict[Callable[[float, bool], None], None] = {}
        """The entities' callbacks. Each gets the instant of a change, and whether its message was retained."""
        self._said: dict[AvailabilitySource, bool] = {}
        self._only_retained: set[AvailabilitySource] = set()
        self._before_loss: dict[AvailabilitySource, bool] | None = None
        self._settled = False

    def hear(self, payload: Payload) -> None:
        for source in self.rule.sources:
            if source.topic == payload.filter and (online := source.says(payload)) is not None:
                self._take(source, online, payload)

    def reset(self, connected: bool, now: float) -> None:
        if self.rule.mode == "all" and self._said:
            self._before_loss = (self._before_loss or {}) | self._said
        self._settled = False
        self._said.clear()
        self._only_retained.clear()
        self._become(connected and not self.rule.sources, now, False)

    def settle(self, now: float) -> None:
        """Note that all that the broker has retained has arrived."""
        self._settled = True
        if self._before_loss and self._said:
            self._recall_the_silent()
            self._become(all(map(self._said.get, self.rule.sources)), now, True)

    def _recall_the_silent(self) -> None:
        """A broker may forget at a restart. A bridge then says again that it is online, but not that its devices are.

        So once one source has spoken, the others stand by what they said before the connection was lost.
        """
        if self._settled and self._before_loss:
            self._said = self._before_loss | self._said
            self._before_loss = None

    def _take(self, source: AvailabilitySource, online: bool, payload: Payload) -> None:
        if self._said.get(source) != online:
            self._said[source] = online
            self._on_news(payload.topic)
        self._recall_the_silent()
        # A live "online" after a retained one means that the device has reconnected. It missed any request for its
        # state, so its entities are told again, and ask again.
        reconnected = online and not payload.retained and source in self._only_retained
        if payload.retained:
            self._only_retained.add(source)
        else:
            self._only_retained.discard(source)
        by_mode = {"all": all(map(self._said.get, self.rule.sources)), "any": any(self._said.values())}
        self._become(by_mode.get(self.rule.mode, online), payload.at, payload.retained, again=reconnected)

    def _become(self, value: bool, at: float, retained: bool, *, again: bool = False) -> None:
        if value != self.value or (again and value):
            self.value = value
            for changed in tuple(self.members):
                changed(at, retained)
