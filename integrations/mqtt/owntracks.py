"""OwnTracks phones, which announce nothing: each becomes a tracker with its first message."""

import json
from collections.abc import Mapping
from typing import Any

from engine_sdk import Device, Value
from engine_sdk.properties import TEXT
from integrations.mqtt.components import values
from integrations.mqtt.components.base import Component
from integrations.mqtt.components.trackers import Geofence
from integrations.mqtt.components.values import NOTHING
from integrations.mqtt.entity import EntityDefinition
from integrations.mqtt.identity import PREFIX
from integrations.mqtt.payload import Payload, tidy
from integrations.mqtt.registry import OWNTRACKS, EntityRegistry
from integrations.mqtt.saved_state import SavedState
from integrations.mqtt.templates import whole

FILTERS = (f"{OWNTRACKS}+/+", f"{OWNTRACKS}+/+/event")
MAX_PHONES = 100
MAX_TOPIC = 200
MAX_LATENESS = 86_400  # seconds. A message that is dated still earlier means that the phone's clock was wrong.


class OwnTracksPhone(Component):
    """One phone's tracker, which reads `home` or `not_home` from its regions or its position."""

    entity_type = "device_tracker"

    def __init__(self, topic: str, fence: Geofence) -> None:
        self._fence = fence
        self._latest = 0.0
        for state_topic in topic, f"{topic}/event":
            self.reads("value", TEXT, state_topic, whole, self._parse)

    def _parse(self, said: str) -> Value:
        message = values.fields(said) or {}
        dated = message.get("tst")
        dated = dated if isinstance(dated, int | float) and 0 < dated < 1e11 else self._latest
        if 0 < self._latest - dated < MAX_LATENESS:
            return NOTHING
        if (state := self._state(message)) is not NOTHING:
            self._latest = dated
        return state

    def _state(self, message: Mapping[str, Any]) -> Value:
        """Anything but a location or a transition, such as the last will of a phone that sleeps, is no news."""
        fence = self._fence
        regions = message.get("inregions")
        if message.get("_type") == "transition":
            crossed = _is_home(message.get("desc")) and message.get("event") in ("enter", "leave")
            return fence.by_region(message["event"] == "enter") if crossed else NOTHING
        if message.get("_type") != "location":
            return NOTHING
        if isinstance(regions, list) and any(map(_is_home, regions)):
            return fence.by_region(True)
        if fence.has_region and (isinstance(regions, list) or not fence.has_position):
            return fence.by_region(False)
        # `inregions` is left out when it is empty, but also by an app that has only just started.
        return fence.by_position(message.get("lat"), message.get("lon"), message.get("acc"))


def _is_home(region: object) -> bool:
    return isinstance(region, str) and region.strip().casefold() == "home"


class OwnTracks:
    """Finds the phones, and remembers them: one that stays at home may say nothing for days."""

    def __init__(self, registry: EntityRegistry, saved: SavedState) -> None:
        self._registry = registry
        self._saved = saved
        self._topics: list[str] = json.loads(saved.get("owntracks", "phones") or "[]")
        for topic in self._topics:
            self._add(topic)
        for topic_filter in FILTERS:
            registry.router.listen(topic_filter, self._hear)

    def _hear(self, payload: Payload) -> None:
        topic = "/".join(payload.topic.split("/")[:3])
        kind = payload.fields.get("_type")
        if kind == "encrypted":
            self._registry.warn(f"OwnTracks encrypts its messages on {topic}, so the hub cannot read them.")
        elif topic in self._topics:
            if payload.raw == b"" and payload.topic == topic:  # how OwnTracks itself removes a phone
                self._topics.remove(topic)
                self._registry.replace(topic, [])
                self._saved.set("seen_home", topic, None)
                self._save()
        elif kind in ("location", "transition") and len(topic) <= MAX_TOPIC:
            self._meet(topic, payload)

    def _meet(self, topic: str, first: Payload) -> None:
        if len(self._topics) >= MAX_PHONES:
            self._registry.warn(f"More than {MAX_PHONES} phones use OwnTracks; the rest are left out.")
            return
        self._topics.append(topic)
        if entity := self._registry.live.get(self._add(topic)):
            entity.hear(Payload(first.topic, first.raw, first.at, first.retained))
        self._save()

    def _add(self, topic: str) -> str:
        device = Device(f"{PREFIX}{topic}", tidy(" ".join(topic.split("/")[1:])), model="OwnTracks")
        phone = OwnTracksPhone(topic, Geofence(self._registry.place, self._saved, topic))
        definition = EntityDefinition(f"{device.id}/device_tracker", topic, "", phone, device, silent_after=0)
        self._registry.replace(topic, [definition])
        return definition.id

    def _save(self) -> None:
        self._saved.set("owntracks", "phones", json.dumps(self._topics) if self._topics else None)
        self._saved.flush()
