"""A sensor that has said nothing while its goal kept something running. Its last value is then no longer trusted."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from engine_sdk import AVAILABLE, DesiredEffectV1, EntityV1, EvidenceGrade, ReadingKey, ValueKind
from hub.commands.device import UNSEEN_RUN_LIMIT
from hub.heart.situation import GoalSituation
from hub.world.layout import device_id
from hub.world.names import AREA


class Silence(NamedTuple):
    readings: tuple[ReadingKey, ...] = ()
    sensor_ids: frozenset[str] = frozenset()
    begins_at: float = math.inf
    """When a reading will have been silent for too long, unless its sensor speaks."""


NO_SILENCE = Silence()


def silence_in(situation: GoalSituation, effect: DesiredEffectV1) -> Silence:
    devices = [
        device for id in effect.entity_ids if (device := situation.devices.get(id)) and (device.run or device.past_runs)
    ]
    if not devices:
        return NO_SILENCE
    now = situation.snapshot.now
    silent = dict[ReadingKey, list[EntityV1]]()
    begins_at = math.inf
    for key, sensors in _sensors(situation, effect).items():
        if any(situation.layout.settings(sensor).silent_after for sensor in sensors):
            continue  # the owner's limit makes the reading itself unknown
        heard_at = max(situation.spoke_at.get(device_id(sensor), now) for sensor in sensors)
        for seconds, running in (device.run_time(situation.actor, heard_at, now) for device in devices):
            if seconds >= UNSEEN_RUN_LIMIT:
                silent[key] = sensors
            elif running:
                begins_at = min(begins_at, now + UNSEEN_RUN_LIMIT - seconds)
    return Silence(tuple(silent), frozenset(sensor.id for sensors in silent.values() for sensor in sensors), begins_at)


def is_past_owners_limit(situation: GoalSituation) -> bool:
    """Whether one of the goal's sensors has been silent for as long as its `silent_after` allows."""
    snapshot = situation.snapshot
    stale = (id for id, name in situation.inputs if snapshot.observations[id, name].grade is EvidenceGrade.STALE)
    return any(situation.layout.settings(snapshot.entities[id]).silent_after for id in stale)


def _sensors(situation: GoalSituation, effect: DesiredEffectV1) -> dict[ReadingKey, list[EntityV1]]:
    """Return the sensors that would end the run: those of its level, else of the guard's levels, else of the guard."""
    when = situation.activation.goal.when

    if found := _speaking(situation, effect.condition.reads()):
        return found
    guarding = _speaking(situation, when.reads() if when else ())
    levels = {key: sensors for key, sensors in guarding.items() if _is_level(situation, key)}
    return levels or guarding


def _speaking(situation: GoalSituation, keys: Iterable[ReadingKey]) -> dict[ReadingKey, list[EntityV1]]:
    """Return the readings that come from sensors, with those sensors. They are expected to report now and then."""
    found = {}
    for key in keys:
        derived = situation.layout.area(key[0]).derived.get(key[1]) if key[0].startswith(AREA) else None
        members = [situation.layout.entities.get(id) for id, _ in (derived.members if derived else [key])]
        sensors = [member for member in members if member and member.silent_after != 0]
        spec = situation.snapshot.spec(*key)
        # What is only switched has nothing to say until it is switched again.
        measures = _is_level(situation, key) or not any(sensor.families for sensor in sensors)
        if sensors and measures and key[1] != AVAILABLE and spec and not spec.event:
            found[key] = sensors
    return {key: sensors for key, sensors in found.items() if not _is_set_directly(situation, key)}


def _is_level(situation: GoalSituation, key: ReadingKey) -> bool:
    spec = situation.snapshot.spec(*key)
    return spec is not None and spec.kind is ValueKind.NUMBER


def _is_set_directly(situation: GoalSituation, key: ReadingKey) -> bool:
    entity = situation.layout.entities.get(key[0])
    return entity is not None and situation.registry.setter(entity, key[1]) is not None
