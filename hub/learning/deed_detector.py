"""Turns "a person moved it" into deeds, for any integration's devices. The hub's own moves never come here."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace

from engine_sdk import Deed, EntityV1, Value, ValueKind, WorldSnapshotV2
from hub.commands.attribution import Mover
from hub.runtime import Runtime
from hub.world.layout import device_id
from hub.world.scope import scope_of, snapshot_of

SETTLED_AFTER = 90.0  # time for a slow sensor to report, for a second thought, and for a power-up to show as one
SAME_MOMENT = 3.0


class DeedDetector:
    """Gathers a person's quick changes to one entity into one `Deed`."""

    def __init__(self, runtime: Runtime, done: Callable[[Deed], None]) -> None:
        self._world = runtime.world
        self._clock = runtime.clock
        self._done = done
        self._open: dict[str, tuple[Deed, asyncio.TimerHandle]] = {}

    def moved(self, entity_id: str, mover: Mover, values: Mapping[str, Value], was: Mapping[str, Value]) -> None:
        earlier, timer = self._open.pop(entity_id, (None, None))
        if timer:
            timer.cancel()
        entity = self._world.layout.entities.get(entity_id)
        now = self._clock.now()
        if mover is not Mover.PERSON or entity is None or not self._clock.trusted():
            return
        if earlier:
            deed = replace(earlier, values={**earlier.values, **values}, was={**was, **earlier.was})
        else:
            layout = self._world.layout
            before = self._surroundings(entity)
            seen = (before.observations.get((entity_id, name)) for name in values)
            if any(reading and reading.replayed and reading.value == values[reading.property] for reading in seen):
                return  # it changed while the hub was away, at a time that nobody knows
            area = layout.devices[device_id(entity)].area
            zone = layout.names.of(area) if area else layout.name(entity_id)
            ages = {key: self._world.unchanged_for(key, now) for key in before.observations}
            before = self._without_its_effect(before)
            deed = Deed(entity, area, zone, self._clock.local(before.wall), was, values, before, before, ages)
        self._open[entity_id] = deed, asyncio.get_running_loop().call_later(SETTLED_AFTER, self._close, entity_id)

    def stop(self) -> None:
        for _, timer in self._open.values():
            timer.cancel()

    def _close(self, entity_id: str) -> None:
        deed, _ = self._open.pop(entity_id)
        values = {name: value for name, value in deed.values.items() if value != deed.was.get(name)}
        if values and entity_id in self._world.layout.entities:
            self._done(replace(deed, values=values, after=self._surroundings(deed.entity)))

    def _without_its_effect(self, seen: WorldSnapshotV2) -> WorldSnapshotV2:
        """A quick sensor may have measured what the person did before the device itself told of it."""
        measured = (key for key in seen.observations if (spec := seen.spec(*key)) and spec.kind is ValueKind.NUMBER)
        earlier = {key: self._world.read_before(key, seen.now - SAME_MOMENT, seen.now) for key in measured}
        return replace(seen, observations={**seen.observations, **earlier})

    def _surroundings(self, entity: EntityV1) -> WorldSnapshotV2:
        layout = self._world.layout
        area = layout.devices[device_id(entity)].area if device_id(entity) in layout.devices else None
        reads = [(area, name) for name, derived in layout.area(area).derived.items() if derived.members] if area else []
        scope = scope_of(self._world, reads, [entity.id])
        return snapshot_of(self._world, scope, "", self._clock.now(), self._clock.wall())
