"""Keeps power under a limit: stop the last device in `using` first, and bring each back once it fits."""

import copy
from dataclasses import dataclass, field
from typing import Any

from engine_sdk import EntityV1, GoalSpecV2, Move, SpecialistAdviceV1, SpecialistRequest, WorldSnapshotV2
from integrations.home import running
from integrations.home.direction import WATTS_PER_UNIT, is_power_limit, sheds

METER_WAIT = 30.0  # for the meter to show a change, before the next device is shed
ANSWER_WAIT = 8.0  # for a device to stop, before the next one is shed in its place
FIT_FOR = 60.0  # how long there must have been room, so that an oven's thermostat does not cycle the rest
HEADROOM = 0.98
IDLE_WATTS = 5.0


@dataclass
class SheddingMemory:
    """What the specialist keeps between the steps of one goal. The hub stores it by these names."""

    shed: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By entity: `was`, the parameters that bring it back, and the `watts` it drew."""
    returning: dict[str, dict[str, Any]] = field(default_factory=dict)
    moved_by_hand: dict[str, float] = field(default_factory=dict)
    """By entity that was shed, when a person had last moved it by then."""
    change: dict[str, Any] | None = None
    """The `ids` last shed or brought back, `at` when, and the meter's `watts` before."""
    fits_since: float | None = None


class Shedding:
    """The specialist for a goal that limits power or current."""

    id = "home.shedding"
    supported_families: tuple[str, ...] = running.FAMILIES

    def advise(
        self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, request: SpecialistRequest
    ) -> SpecialistAdviceV1 | None:
        aim = request.aim
        spec = snapshot.spec(*request.aim.reading)
        entities = [entity for entity in running.runnable(snapshot, request.entity_ids) if sheds(entity)]
        if spec is None or aim.high is None or not is_power_limit(aim, spec) or not entities:
            return None
        by_id = {entity.id: entity for entity in entities}
        return _SheddingStep(snapshot, request, by_id, aim.high, spec.unit or "W").advise(request.ending)


class _SheddingStep:
    """The work of one step: wait for the meter, shed more, or bring one load back."""

    def __init__(
        self,
        snapshot: WorldSnapshotV2,
        request: SpecialistRequest,
        entities: dict[str, EntityV1],
        limit: float,
        unit: str,
    ) -> None:
        self.snapshot = snapshot
        self.now = snapshot.now
        self.entities = entities
        self.limit = limit * WATTS_PER_UNIT[unit]
        self.watts = (snapshot.number(*request.aim.reading) or 0) * WATTS_PER_UNIT[unit]
        self.why = f"to keep under {limit:g} {unit}"
        self.in_watts = unit in ("W", "kW")
        """If not, a device's own watts do not say what it adds to the reading, and only shedding it shows that."""
        self.memory = memory = SheddingMemory(**copy.deepcopy(dict(request.memory)))
        self.blocked = request.blocked
        self.moved_by_hand = request.moved_by_hand
        # What a person has moved since, or a higher goal has started again, is no longer ours to bring back.
        taken = {id for id, at in request.moved_by_hand.items() if at != memory.moved_by_hand.get(id)}
        taken |= {id for id in memory.shed if id not in entities or (id in self.blocked and self._runs(id))}
        memory.shed = {id: load for id, load in memory.shed.items() if id not in taken}
        memory.returning = {id: was for id, was in memory.returning.items() if id not in taken}
        if memory.change and taken.intersection(memory.change["ids"]):
            memory.change = None

    def advise(self, ending: bool) -> SpecialistAdviceV1:
        memory = self.memory
        if ending:
            memory.returning |= {id: load["was"] for id, load in memory.shed.items()}
            memory.shed = {}
            memory.change = None
            memory.returning = {id: was for id, was in memory.returning.items() if not self._runs(id)}
            return self._advice()
        if wait_until := self._measuring():
            return self._advice("waiting for the meter", wait_until)
        memory.returning = {}
        memory.change = None
        if self.watts > self.limit:
            memory.fits_since = None
            if self._shed_more():
                return self._advice("", self.now + ANSWER_WAIT)
            return self._advice("it is over the limit with nothing left to shed", stuck=True)
        return self._advice("", self._bring_back())

    def _measuring(self) -> float | None:
        """Return until when to wait for the meter to show the last change, and note the drop as that load's draw."""
        memory = self.memory
        change = self.memory.change
        if change is None:
            return None
        shedding = not memory.returning
        done = all(self._runs(id) is not shedding for id in change["ids"] if id in self.entities)
        drop = change["watts"] - self.watts
        if done and (drop if shedding else -drop) > IDLE_WATTS:
            unmetered = [load for id in change["ids"] if (load := memory.shed.get(id)) and not load["metered"]]
            if len(change["ids"]) == 1 and unmetered:
                unmetered[0]["watts"] = drop
            return None
        until = change["at"] + (METER_WAIT if done else ANSWER_WAIT)
        return until if self.now < until and (shedding or self.watts <= self.limit) else None

    def _shed_more(self) -> bool:
        memory = self.memory
        over = self.watts - self.limit
        ids = []
        for id, entity in reversed(self.entities.items()):
            meter = running.own_power(self.snapshot, entity)
            own = self.snapshot.number(meter.entity_id, "power") if meter else None
            if id in memory.shed or id in self.blocked or not self._runs(id) or (own is not None and own <= IDLE_WATTS):
                continue
            # A load with no meter of its own is taken to draw the whole excess, until the house's meter shows better.
            metered = bool(own) and self.in_watts
            memory.shed[id] = {"was": running.state(self.snapshot, entity), "watts": own or over, "metered": metered}
            if id in self.moved_by_hand:
                memory.moved_by_hand[id] = self.moved_by_hand[id]
            ids.append(id)
            if (over := over - (own or over)) <= 0 or not self.in_watts:
                break
        memory.change = {"ids": ids, "at": self.now, "watts": self.watts} if ids else None
        return bool(ids)

    def _bring_back(self) -> float | None:
        """Restart the first shed load in `using` that fits under the limit. Returns when to look again."""
        memory = self.memory
        room = self.limit * HEADROOM - self.watts
        fitting = [id for id in self.entities if id in memory.shed and memory.shed[id]["watts"] <= room]
        if not fitting:
            memory.fits_since = None
            return None
        memory.fits_since = memory.fits_since or self.now
        if self.now < memory.fits_since + FIT_FOR:
            return memory.fits_since + FIT_FOR
        memory.returning = {fitting[0]: memory.shed.pop(fitting[0])["was"]}
        memory.fits_since = None
        memory.change = {"ids": fitting[:1], "at": self.now + FIT_FOR, "watts": self.watts}  # time for a few tries
        return self.now + FIT_FOR + METER_WAIT

    def _advice(
        self, rationale: str = "", look_again_at: float | None = None, stuck: bool = False
    ) -> SpecialistAdviceV1:
        memory = self.memory
        entities = self.entities
        family = running.family_of
        stops = (Move(id, family(entities[id]), running.stop(entities[id]), self.why) for id in memory.shed)
        starts = (
            Move(id, family(entities[id]), was, "there is room for it again", needed=False)
            for id, was in memory.returning.items()
            if id in entities
        )
        return SpecialistAdviceV1((*stops, *starts), rationale, stuck, look_again_at, vars(memory))

    def _runs(self, id: str) -> bool:
        return id in self.entities and bool(running.is_running(self.snapshot, self.entities[id]))
