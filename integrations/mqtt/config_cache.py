"""The configs that have been read, by topic, so that one that comes again costs nothing."""

from collections.abc import Iterator
from typing import Any

from integrations.mqtt.payload import Payload, UnreadableError
from integrations.mqtt.registry import EntityRegistry

MAX_CONFIGS = 40_000
MAX_BYTES = 48 * 2**20


class ConfigCache:
    """The raw config last taken from each topic, within a limit on their number and size."""

    def __init__(self, registry: EntityRegistry) -> None:
        self._registry = registry
        self._configs: dict[str, bytes] = {}
        self._bytes = 0

    def __iter__(self) -> Iterator[str]:
        return iter(self._configs)

    def __contains__(self, topic: str) -> bool:
        return topic in self._configs

    def take(self, payload: Payload) -> dict[str, Any] | None:
        """Store a config, and return it parsed. It is empty if the config was removed.

        None means that it is unchanged or refused. The last one then stays in force.
        """
        topic = payload.topic
        raw = payload.raw
        if raw and raw == self._configs.get(topic) and topic not in self._registry.refusals:
            return None
        self._registry.refusals.withdraw(topic, payload.at)
        try:
            document = payload.json if payload.text else {}
            if not isinstance(document, dict):
                raise UnreadableError("the message is not a JSON object")
            grown = self._bytes + len(raw or b"") - len(self._configs.get(topic, b""))
            if document and (grown > MAX_BYTES or (topic not in self._configs and len(self._configs) >= MAX_CONFIGS)):
                raise UnreadableError(f"the hub holds at most {MAX_CONFIGS} configs, of {MAX_BYTES >> 20} MiB in all")
        except UnreadableError as error:
            self.refuse(payload, str(error))
            return None
        self.forget(topic)
        if raw and document:
            self._configs[topic] = raw
            self._bytes += len(raw)
        return document

    def forget(self, topic: str) -> None:
        """Treat the topic's next config as news."""
        self._bytes -= len(self._configs.pop(topic, b""))

    def refuse(self, config: Payload, cause: str) -> None:
        """Tell the owner that a config, or a part of one, is refused. If it comes again, it is read again."""
        self._registry.refusals.add(config.topic, cause, config.raw, config.at)
        self._registry.warn(f"The config on {config.topic} is refused: {cause}.")
