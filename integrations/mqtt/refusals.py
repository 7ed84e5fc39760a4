"""The configs that could not be read. Their devices are missing, so one device shows how many there are."""

from collections.abc import Iterator
from typing import NamedTuple

from engine_sdk import Device, EntityV1, Mirror, ObservationV1, PropertySpec, ValueKind

MAX_REFUSALS = 1_000
MAX_KEPT_BYTES = 4096  # of each config
ID = "mqtt:refused configs"


class RefusedConfig(NamedTuple):
    topic: str
    cause: str
    raw: bytes | None


class RefusedConfigs:
    """The refused configs by topic, and the entity that counts them."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._by_topic: dict[str, RefusedConfig] = {}

    def __iter__(self) -> Iterator[RefusedConfig]:
        return iter(self._by_topic.values())

    def __contains__(self, topic: str) -> bool:
        return topic in self._by_topic

    def add(self, topic: str, cause: str, raw: bytes | None, at: float) -> None:
        if len(self._by_topic) < MAX_REFUSALS:
            self._by_topic[topic] = RefusedConfig(topic, cause, raw and raw[:MAX_KEPT_BYTES])
            self._show(at)

    def withdraw(self, topic: str, at: float) -> None:
        if self._by_topic.pop(topic, None):
            self._show(at)

    def _show(self, at: float) -> None:
        mirror = self._mirror
        properties = {"value": PropertySpec(ValueKind.NUMBER)}
        if self._by_topic:
            device = Device(ID, "Refused configs")
            mirror.put(EntityV1(ID, mirror.target_id, "sensor", "", properties, device=device, silent_after=0))
            mirror.report(ObservationV1(ID, "value", len(self._by_topic), at))
        else:
            mirror.remove(ID)
