"""From a tracker's name, as the owner typed it, to the reading that tells whether someone is home."""

import contextlib

from engine_sdk import ReadingKey, ValueKind
from hub.errors import Cause, Refusal
from hub.words import listing
from hub.world.layout import Layout
from hub.world.lookup import ResolvedReading, find_entities, find_reading, path_of
from hub.world.names import HOUSE
from hub.world.people import TRACKER_TYPES

_NEARBY = ("connectivity", "presence", "value")  # what a key fob or a router's binary sensor reads


def find_tracker(layout: Layout, name: str) -> ReadingKey:
    """A device that tracks or tells presence, or any device's reading that is true or false."""
    path = path_of(name)
    with contextlib.suppress(Refusal):
        if (
            len(path) > 1
            and isinstance(found := find_reading(layout, path), ResolvedReading)
            and _can_track(layout, found)
        ):
            return found.key
    parts = find_entities(layout, path)
    keys = [(part.id, "value") for part in parts if part.entity_type in TRACKER_TYPES and "value" in part.properties]
    sensors = (part for part in parts if part.entity_type == "binary_sensor")
    keys = keys or [(part.id, reading) for part in sensors for reading in part.properties if reading in _NEARBY]
    if len(keys) > 1:
        choices = listing([layout.reading_name(key) for key in keys], 10)
        raise Refusal(Cause.UNKNOWN_NAME, f"{name} has several trackers; name one: {choices}")
    if not keys:
        advice = "name a phone, or a reading that is true while someone is home"
        raise Refusal(Cause.UNKNOWN_NAME, f"{name} does not tell who is home; {advice}")
    return keys[0]


def _can_track(layout: Layout, reading: ResolvedReading) -> bool:
    entity = layout.entities.get(reading.key[0])
    if entity is None or entity.id == HOUSE or reading.negated or reading.spec.event:
        return False
    return reading.spec.kind is ValueKind.BOOLEAN or entity.entity_type in TRACKER_TYPES
