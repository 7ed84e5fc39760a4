"""Keeps a room in a lux band: move a lamp, wait for the sensors, learn what that did, and choose again."""

import copy
import math
from dataclasses import dataclass, field
from typing import Any

from engine_sdk import (
    EntityV1,
    GoalSpecV2,
    Move,
    ReadingKey,
    SpecialistAdviceV1,
    SpecialistRequest,
    WorldSnapshotV2,
)
from integrations.home import running
from integrations.home.curves import expected, reach, with_point
from integrations.home.lamps import FIRST_LEVEL, LampModel, RoomLight, choose, held_back_by_cap

STEADY_AFTER = 1.0  # a lamp may say that it is there while it is still fading
SENSOR_LAG = 30.0  # an earlier report that shows no change may have been measured before it
SENSOR_SILENCE = 360.0  # a sensor that reports only changes has seen none by then
ANSWER_WAIT = 20.0
SURPRISE = 2.5  # a change this many times more or less than foreseen
DEAD_FROM_LEVEL = 60
RETRY_DEAD_AFTER = 600.0


@dataclass
class LightingMemory:
    """What the specialist keeps between the steps of one goal. The hub stores it by these names."""

    lux: dict[str, list[list[float]]] = field(default_factory=dict)
    """By lamp, what it adds at each level. Only this and `watts` outlast a run."""
    watts: dict[str, list[list[float]]] = field(default_factory=dict)
    unmetered: list[str] = field(default_factory=list)
    tried: dict[str, float] = field(default_factory=dict)
    dead: dict[str, list[float]] = field(default_factory=dict)
    """By lamp, when it was given up and the lux at that time."""
    wanted: dict[str, float] = field(default_factory=dict)
    levels: dict[str, float] = field(default_factory=dict)
    changed_at: float | None = None
    """When a level last changed, until the sensors have caught up."""
    before: dict[str, Any] | None = None
    """The levels, lux and watts from which the change under way was chosen, and when."""


class Lighting:
    """The specialist for a goal about lux."""

    id = "home.lighting"
    supported_families: tuple[str, ...] = ("home.light", "home.switch")

    def advise(
        self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, request: SpecialistRequest
    ) -> SpecialistAdviceV1 | None:
        spec = snapshot.spec(*request.aim.reading)
        lamps = [entity for entity in running.runnable(snapshot, request.entity_ids) if _is_lamp(entity)]
        if spec is None or spec.unit != "lx" or not lamps:
            return None
        memory = LightingMemory(**copy.deepcopy(dict(request.memory)))
        if request.ending:
            return SpecialistAdviceV1(memory=vars(LightingMemory(memory.lux, memory.watts, memory.unmetered)))
        return _LightingStep(snapshot, request, {lamp.id: lamp for lamp in lamps}, memory).advise()


def _is_lamp(entity: EntityV1) -> bool:
    family = running.family_of(entity)
    return family == "home.light" or (family == "home.switch" and entity.attributes.get("does", "light") == "light")


class _LightingStep:
    """The work of one step: wait for the sensors, learn from the last change, or choose the next."""

    def __init__(
        self,
        snapshot: WorldSnapshotV2,
        request: SpecialistRequest,
        entities: dict[str, EntityV1],
        memory: LightingMemory,
    ) -> None:
        self.snapshot = snapshot
        self.now = snapshot.now
        self.entities = entities
        self.memory = memory
        self.sensor = request.aim.reading
        aim = request.aim
        caps = (
            constraint
            for constraint in request.constraints
            if (spec := snapshot.spec(*constraint.reading)) and spec.unit == "W"
        )
        cap = next((cap for cap in caps if cap.high is not None), None)
        self.meter = cap.reading if cap else None
        low, high = (aim.value * 0.9, aim.value * 1.1) if isinstance(aim.value, int | float) else (aim.low, aim.high)
        self.room = RoomLight(
            lux=snapshot.number(*self.sensor) or 0,
            low=low or 0,
            high=math.inf if high is None else high,
            watts=(snapshot.number(*cap.reading) or 0) if cap else 0,
            cap=cap.high if cap and cap.high is not None else math.inf,
        )
        self.free = [id for id in entities if id not in request.blocked]
        self.levels = {id: self._level(entity) for id, entity in entities.items()}
        memory.wanted = {id: level for id, level in memory.wanted.items() if id in self.free}

    def advise(self) -> SpecialistAdviceV1:
        memory = self.memory
        if any(self._differs(id, memory.levels.get(id, level)) for id, level in self.levels.items()):
            memory.changed_at = self.now
        if memory.changed_at == self.now or memory.levels.keys() != self.levels.keys():
            memory.levels = self.levels
        on_its_way = any(self._differs(id, level) for id, level in memory.wanted.items())
        asked_at = max(memory.before["at"] if memory.before else 0, memory.changed_at or 0)
        if on_its_way and self.now < asked_at + ANSWER_WAIT:
            return self._advice("", asked_at + ANSWER_WAIT)
        if memory.changed_at is not None:
            if look_again_at := self._sensors_behind(memory.changed_at):
                return self._advice("waiting for the sensors to show the last change", look_again_at)
            self._learn()
        memory.changed_at = memory.before = None
        return self._choose()

    def _sensors_behind(self, changed_at: float) -> float | None:
        """When to look again, if a sensor has yet to show the last change."""
        if self.now < changed_at + STEADY_AFTER:
            return changed_at + STEADY_AFTER
        before = self.memory.before
        changed = self._changed()
        foreseen = sum(self._gain(self.memory.lux, id) for id in changed)
        rise = sum(self.levels[id] - before["levels"][id] for id in changed) if before else 0
        lit = bool(before) and self._shows(self.room.lux - self._was("lux"), rise, max(self._noticeable, foreseen / 3))
        behind = not lit and not self._had_time(self.sensor, changed_at)
        if self.meter and lit and not set(changed) <= set(self.memory.unmetered):
            drawn = self._shows(self.room.watts - self._was("watts"), rise, 0.05)
            behind = not drawn and not self._had_time(self.meter, changed_at)
        return max(changed_at + SENSOR_LAG, self.now + 5) if behind else None

    def _had_time(self, key: ReadingKey, changed_at: float) -> bool:
        reported_at = self.snapshot.observations[key].observed_at
        # After someone else's change there is nothing to learn, so a sensor gets less patience.
        lag, silence = (SENSOR_LAG, SENSOR_SILENCE) if self.memory.before else (0, SENSOR_LAG)
        return reported_at >= changed_at + lag or self.now >= changed_at + silence

    def _learn(self) -> None:
        memory = self.memory
        changed = self._changed()
        if not memory.before or len(changed) != 1:
            return
        [id] = changed
        old = memory.before["levels"][id]
        new = self.levels[id]
        more_lux = self.room.lux - self._was("lux")
        more_watts = self.room.watts - self._was("watts")
        if self._shows(more_lux, new - old, self._noticeable):
            curve = memory.lux.get(id, [])
            foreseen = self._gain(memory.lux, id)
            # A result far from the curve means that daylight changed during this or an earlier measurement.
            # Start the curve afresh.
            surprising = (
                max(old, new) <= reach(curve) and not foreseen / SURPRISE <= abs(more_lux) <= foreseen * SURPRISE
            )
            memory.lux[id] = _revised([] if surprising else curve, old, new, more_lux)
            memory.tried.pop(id, None)
            memory.dead.pop(id, None)
            if self.meter and not more_watts and abs(new - old) >= FIRST_LEVEL and id not in memory.unmetered:
                memory.unmetered.append(id)
        elif new >= 1.5 * old:
            memory.lux.pop(id, None)
            memory.tried[id] = new
        if self.meter and self._shows(more_watts, new - old, 0.05):
            memory.watts[id] = _revised(memory.watts.get(id, []), old, new, more_watts)

    def _choose(self) -> SpecialistAdviceV1:
        memory = self.memory
        room = self.room
        for id, (at, lux) in list(memory.dead.items()):
            if self.now >= at + RETRY_DEAD_AFTER and room.lux > lux * 1.1 + 5:  # perhaps a new bulb
                del memory.dead[id]
        lamps = [self._lamp(id) for id in self.free if id not in memory.dead]
        for lamp in lamps:
            if lamp.tried and room.lux < room.low and (lamp.tried >= DEAD_FROM_LEVEL or not choose([lamp], room)):
                # Turn a dead lamp down again, or the bulb that replaces it would start at full.
                memory.dead[lamp.id] = [self.now, room.lux]
                memory.wanted[lamp.id] = max(FIRST_LEVEL, lamp.step)
                del memory.tried[lamp.id]
        lamps = [lamp for lamp in lamps if lamp.id not in memory.dead]
        chosen = choose(lamps, room)
        for lamp in (lamp for lamp in lamps if lamp.id in memory.wanted or lamp.id in chosen):
            level = chosen.get(lamp.id, lamp.level)
            asked = memory.wanted.get(lamp.id, -100)
            # Keep asking for the same level if the new one is near it. The hub then counts the tries at a
            # lamp that does not answer as retries of one command.
            unanswered = lamp.id in chosen and self._differs(lamp.id, asked) and 0 <= level - asked < 10
            memory.wanted[lamp.id] = asked if unanswered or abs(level - asked) < lamp.step / 2 else level
        if chosen:
            memory.before = {"at": self.now, "levels": self.levels, "lux": room.lux, "watts": room.watts}
            return self._advice("", self.now + ANSWER_WAIT)
        why = self._why_not(lamps)
        return self._advice(why, None, stuck=bool(why))

    def _why_not(self, lamps: list[LampModel]) -> str:
        room = self.room
        if room.watts > room.cap:
            return f"it draws more than {room.cap:g} W even with its lamps off"
        if room.lux > room.high:
            return "it is too bright, and its lamps can give no less"
        if room.lux >= room.low:
            return ""
        if dead := [running.label(self.entities[id]) for id in self.memory.dead if id in self.entities]:
            return f"it is too dark: {', '.join(dead)} had no effect on the sensor"
        if held_back_by_cap(lamps, room):
            return f"it is too dark because of the power cap of {room.cap:g} W"
        return "it is too dark with its lamps at full"

    def _advice(self, rationale: str, look_again_at: float | None, *, stuck: bool = False) -> SpecialistAdviceV1:
        if self.memory.dead and not stuck and not self.memory.before and self.room.lux < self.room.low:
            rationale = self._why_not([])
            stuck = True
        moves = []
        watts = self.room.watts
        for id, level in self.memory.wanted.items():
            entity = self.entities[id]
            lamp = self._lamp(id)
            if self._differs(id, level):
                # With nothing measured, less light is still less power: dimming must count as a move toward the cap.
                unmeasured = not lamp.watts and level < lamp.level and watts > self.room.cap
                watts += -min(watts, 1) if unmeasured else lamp.more_watts(level)
            parameters = {"on": bool(level)} | ({"brightness": level} if level and lamp.step < 100 else {})
            why = f"toward {self.room.target:g} lx" if id not in self.memory.dead else "it had no effect"
            predicted = {self.meter: watts} if self.meter else {}
            moves.append(Move(id, running.family_of(entity), parameters, why, predicted=predicted))
        return SpecialistAdviceV1(tuple(moves), rationale, stuck, look_again_at, vars(self.memory))

    def _lamp(self, id: str) -> LampModel:
        memory = self.memory
        dimmer = self.entities[id].properties.get("brightness")
        step = math.floor(dimmer.tolerance) + 1 if dimmer else 100
        lux = memory.lux.get(id, [])
        # A lamp cannot be giving more than the sensor sees: it has faded or failed, or daylight was taken for it.
        if (given := expected(lux, self.levels[id])) > self.room.lux * 1.2 + 2:
            lux = [[level, amount * self.room.lux / given] for level, amount in lux] if self.room.lux else []
        return LampModel(id, self.levels[id], step, lux, memory.watts.get(id, []), memory.tried.get(id, 0))

    def _level(self, entity: EntityV1) -> float:
        brightness = running.believed(self.snapshot, entity.id, "brightness")
        if not running.is_running(self.snapshot, entity):
            return 0
        if isinstance(brightness, int | float):
            return max(brightness, 1)
        return (self.memory.wanted.get(entity.id) or 100) if "brightness" in entity.properties else 100

    def _differs(self, id: str, level: float) -> bool:
        dimmer = self.entities[id].properties.get("brightness")
        return bool(level) != bool(self.levels[id]) or bool(dimmer and not dimmer.same(level, self.levels[id]))

    def _changed(self) -> list[str]:
        levels = self.memory.before["levels"] if self.memory.before else {}
        return [id for id in self.levels if id in levels and self._differs(id, levels[id])]

    def _gain(self, curves: dict[str, list[list[float]]], id: str) -> float:
        assert self.memory.before
        curve = curves.get(id, [])
        return abs(expected(curve, self.levels[id]) - expected(curve, self.memory.before["levels"][id]))

    def _was(self, name: str) -> float:
        return float(self.memory.before[name]) if self.memory.before else 0

    @property
    def _noticeable(self) -> float:
        return max(1, self._was("lux") * 0.02)

    @staticmethod
    def _shows(change: float, rise: float, least: float) -> bool:
        return change * rise > 0 and abs(change) >= least


def _revised(curve: list[list[float]], old: float, new: float, change: float) -> list[list[float]]:
    """The curve, given that going from one level to another made this change."""
    if not (old and new):
        return with_point(curve, old or new, abs(change))
    at_old = expected(curve, old)
    if at_old + change <= 0 or not at_old:  # nothing to build on, so suppose a straight line through both
        at_old = change / (new - old) * old
    return with_point(with_point(curve, old, at_old), new, at_old + change)
