"""Readings that pass from a plugin that stops to the one that follows it, when the owner changes a setting.

Most devices do not retain their state, and a sensor may say nothing for hours. The readings stay in memory and only
for a moment, so a hub that was really away starts without them.
"""

import asyncio
import dataclasses
from pathlib import Path

from engine_sdk import ObservationV1
from integrations.mqtt.registry import EntityRegistry

MAX_PAUSE_SECONDS = 10

_left: dict[Path, tuple[float, list[ObservationV1]]] = {}


def leave(folder: Path, registry: EntityRegistry) -> None:
    """What devices have said, without events and the values that end on a timer."""
    readings = [
        latest
        for entity in registry.live.values()
        if not entity.definition.component.resets_after
        for name, spec in entity.definition.component.properties.items()
        if not spec.event and (latest := registry.latest(entity.id, name)) and latest.evidence() is not None
    ]
    _left[folder] = asyncio.get_running_loop().time(), readings


def take(folder: Path, registry: EntityRegistry) -> None:
    """Fill in what nothing has said since, as replays of their true age."""
    left_at, readings = _left.pop(folder, (0, []))
    if not 0 <= asyncio.get_running_loop().time() - left_at <= MAX_PAUSE_SECONDS:
        return
    for reading in readings:
        entity = registry.live.get(reading.entity_id)
        is_announced = entity and reading.property in entity.definition.component.properties
        if is_announced and registry.latest(reading.entity_id, reading.property) is None:
            registry.report(dataclasses.replace(reading, replayed=True))
