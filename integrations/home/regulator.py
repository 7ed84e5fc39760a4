"""Keeps a temperature, humidity or any other level by running things: relays, fans, valves and thermostats.

A device starts when the level leaves its range and runs on to the middle of it, or a margin past its one
bound, so that it does not chatter. A thermostat does that itself, and is given a mode and a setpoint.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from engine_sdk import (
    Aim,
    ContractError,
    EntityV1,
    GoalSpecV2,
    Move,
    PropertySpec,
    SpecialistAdviceV1,
    SpecialistRequest,
    ValueKind,
    WorldSnapshotV2,
)
from integrations.home import running, thermostats
from integrations.home.direction import Direction, DirectionTrial, directions_of
from integrations.home.safety import FROST_CELSIUS
from integrations.home.thermostats import DOWN, UP

NO_PROGRESS_AFTER = 7200.0
TRIM_EVERY = 1800.0
TRIM_STEP = 0.5
MAX_TRIM = 3.0
_MARGINS = {"°C": 0.5, "%": 3.0}
OVERHEATED_BY = 2.0  # °C gained above its target, where a goal has no upper bound


@dataclass(frozen=True)
class Band:
    """The range in which a goal wants a level, and the target within it."""

    low: float
    high: float
    margin: float
    unit: str | None

    @classmethod
    def of(cls, aim: Aim, spec: PropertySpec) -> "Band":
        low = -math.inf if aim.low is None else aim.low
        high = math.inf if aim.high is None else aim.high
        bound = low if low > -math.inf else high
        if isinstance(aim.value, int | float):
            bound = aim.value
        margin = _MARGINS.get(spec.unit or "", abs(bound) * 0.05)
        if aim.value is not None:
            low = bound - (spec.tolerance or margin)
            high = bound + (spec.tolerance or margin)
        return cls(low, high, margin, spec.unit)

    @property
    def target(self) -> float:
        if self.high == math.inf:
            return self.low + self.margin
        return self.high - self.margin if self.low == -math.inf else (self.low + self.high) / 2

    def need(self, level: float) -> int:
        return UP if level < self.low else DOWN if level > self.high else 0


@dataclass(frozen=True)
class RegulatorMemory:
    """What the specialist keeps between the steps of one goal. The hub stores it by these names."""

    pushing: int = 0
    """The way in which it is driving the level, until that reaches the target."""
    target: float | None = None
    setting: dict[str, Any] | None = None
    """What thermostats were last told, for as long as this goal is in charge of them."""
    trim: float = 0
    """What is added to a setpoint, because a thermostat's own sensor differs from the goal's."""
    trimmed_at: float = 0
    best: tuple[float, float] | None = None
    """When it last came nearer, and how far off it was then."""
    trial: dict[str, Any] | None = None
    """The fields of a `DirectionTrial`."""
    overheated_at: float | None = None
    """For a goal with no upper bound, the level past which its thermostats leave `heat`."""


class Regulator:
    """The specialist for a goal about any number that running a device moves."""

    id = "home.regulator"
    supported_families: tuple[str, ...] = tuple(family for family in running.FAMILIES if family != "home.light")

    def advise(
        self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, request: SpecialistRequest
    ) -> SpecialistAdviceV1 | None:
        spec = snapshot.spec(*request.aim.reading)
        level = snapshot.number(*request.aim.reading)
        if spec is None or spec.kind is not ValueKind.NUMBER:
            return None
        band = Band.of(request.aim, spec)
        memory = RegulatorMemory(**request.memory)
        entities = running.runnable(snapshot, request.entity_ids)
        directions = directions_of(goal, request.aim, spec, entities)
        devices = [(entity, directions[entity.id].ways) for entity in entities if directions[entity.id].ways]
        unsaid = [entity for entity in entities if directions[entity.id].question]
        if unsaid and not request.ending:
            name = running.label(unsaid[0])
            question = directions[unsaid[0].id].question
            raise ContractError(f"nothing says whether {name} raises or lowers the reading; {question}")
        heating = [entity for entity in entities if band.unit == "°C" and "heat" in thermostats.modes_of(entity)]
        if not (devices or heating):
            return None
        if request.ending or level is None:
            return _wind_down([entity for entity, _ in devices], snapshot, memory)
        need = band.need(level)
        driven = [entity for entity, ways in devices if memory.pushing in ways]
        stopped = all(running.is_running(snapshot, entity) is False for entity in driven)
        arrived = (level - band.target) * memory.pushing >= 0
        memory = replace(memory, pushing=need or (0 if arrived or stopped else memory.pushing))
        memory, doubted = _try_out(entities, directions, snapshot, band, level, memory)
        devices = [(entity, ways) for entity, ways in devices if entity not in doubted]
        climates = [(entity, ways) for entity, ways in devices if running.family_of(entity) == "home.climate"]
        memory = _thermostat_setting(climates, snapshot, band, level, memory)
        memory, leaving = _leave_heat(heating, snapshot, band, level, memory)
        moves = [move for entity, ways in devices for move in _moves(entity, ways, snapshot, band, level, memory)]
        moves += leaving
        moves += (
            Move(entity.id, "home.switch", running.stop(entity), "it ran the wrong way", bool(need))
            for entity in doubted
        )
        if doubted and need:
            return SpecialistAdviceV1(tuple(moves), _wrong_way(doubted, need), True, memory=vars(memory))
        return _report(tuple(moves), any(need in ways for _, ways in devices), band, level, snapshot.now, memory)


def _try_out(
    entities: list[EntityV1],
    directions: Mapping[str, Direction],
    snapshot: WorldSnapshotV2,
    band: Band,
    level: float,
    memory: RegulatorMemory,
) -> tuple[RegulatorMemory, list[EntityV1]]:
    """Watch the switches that are only taken to heat or cool, and name them if the level has run the wrong way."""
    implied = [entity for entity in entities if directions[entity.id].implied]
    if not implied:
        return replace(memory, trial=None), []
    [way] = directions[implied[0].id].ways
    trial = DirectionTrial(**memory.trial) if memory.trial and memory.trial["way"] == way else DirectionTrial(way)
    runs = memory.pushing == way and any(running.is_running(snapshot, entity) for entity in implied)
    coldest = min(band.target - band.margin, level) if way == UP else band.target - band.margin
    trial = trial.after(level, snapshot.now, runs=runs, guards_cold=coldest <= FROST_CELSIUS)
    return replace(memory, trial=vars(trial)), [] if trial.stopped_at is None else implied


def _wrong_way(switches: list[EntityV1], need: int) -> str:
    names = " and ".join(map(running.label, switches))
    went = "fell" if need == UP else "rose"
    advice = 'set does = "heat" or "cool" in its [devices] table'
    return f"the temperature {went} with {names} on, which is the wrong way, so the hub has stopped it; {advice}"


def _leave_heat(
    heating: list[EntityV1], snapshot: WorldSnapshotV2, band: Band, level: float, memory: RegulatorMemory
) -> tuple[RegulatorMemory, list[Move]]:
    """Take thermostats out of `heat` once the room is too warm.

    On some valves `heat` means fully open, whatever the setpoint.
    """
    cooling = bool(memory.setting and memory.setting["way"] == DOWN)
    limit = band.high
    overheated_at = None
    if limit == math.inf and (memory.setting or memory.overheated_at):
        # A room that is cooling down from a higher target is not being overheated.
        limit = min(max(band.target, level) + OVERHEATED_BY, memory.overheated_at or math.inf)
        overheated_at = limit = max(limit, band.target + OVERHEATED_BY)
        heating = [entity for entity in heating if snapshot.value(entity.id, "action") not in ("idle", "off")]
    if level <= limit:
        return replace(memory, overheated_at=overheated_at if memory.setting else None), []
    moves = []
    for entity in heating:
        modes = thermostats.modes_of(entity)
        if running.believed(snapshot, entity.id, "mode") != "heat" or (cooling and thermostats.can_drive(entity, DOWN)):
            continue
        parameters = running.stop(entity)
        if "off" not in modes and "auto" in modes:
            parameters = parameters | {"mode": "auto"}
        if len(modes) > 1 or band.need(level):
            moves.append(Move(entity.id, "home.climate", parameters, "it is too warm", needed=bool(band.need(level))))
    setting = None if moves and not cooling else memory.setting
    return replace(memory, setting=setting, overheated_at=overheated_at), moves


def _thermostat_setting(
    climates: list[tuple[EntityV1, tuple[int, ...]]],
    snapshot: WorldSnapshotV2,
    band: Band,
    level: float,
    memory: RegulatorMemory,
) -> RegulatorMemory:
    """Work out what to tell the thermostats.

    The goal sets them when the level leaves its range or the range changes. It lets go once someone else has set them.
    """
    if not climates:
        return memory
    setting = memory.setting
    entities = [entity for entity, _ in climates]
    possible = {way for _, ways in climates for way in ways}
    retargeted = memory.target is not None and memory.target != band.target
    way = setting["way"] if setting else 0
    if memory.pushing in possible:
        way = memory.pushing
    if retargeted and way not in possible:
        way = UP if UP in possible else DOWN
    obeyed = setting is not None and all(_is_set(snapshot, entity, setting) for entity in entities)
    if setting and setting["seen"] and not (obeyed or retargeted or memory.pushing):
        way = 0
    trim = memory.trim
    trimmed_at = memory.trimmed_at
    if not obeyed:
        trimmed_at = trimmed_at if setting and not retargeted else snapshot.now
    elif snapshot.now >= trimmed_at + TRIM_EVERY:
        idle = all(_is_content(snapshot, entity, way) for entity in entities)
        if band.need(level) == way and idle:
            trim = min(max(trim + way * TRIM_STEP, -MAX_TRIM), MAX_TRIM)
            trimmed_at = snapshot.now
        elif trim * way > 0 and (level - band.target) * way > 2 * band.margin and not idle:
            trim = trim - way * TRIM_STEP
            trimmed_at = snapshot.now
    setpoint = _to_half(band.target + trim)
    seen = bool(setting and setting["setpoint"] == setpoint and (obeyed or setting["seen"]))
    setting = {"way": way, "setpoint": setpoint, "seen": seen} if way else None
    return replace(memory, target=band.target, setting=setting, trim=trim, trimmed_at=trimmed_at)


def _to_half(degrees: float) -> float:
    return round(degrees * 2) / 2


def _is_set(snapshot: WorldSnapshotV2, thermostat: EntityV1, setting: Mapping[str, Any]) -> bool:
    spec = thermostat.properties.get("setpoint")
    present = running.believed(snapshot, thermostat.id, "setpoint")
    return spec is None or spec.same(present, thermostats.setpoint_for(thermostat, setting["setpoint"], setting["way"]))


def _is_content(snapshot: WorldSnapshotV2, thermostat: EntityV1, way: int) -> bool:
    """Return whether the thermostat has nearly reached its setpoint, by its own sensor."""
    own = snapshot.number(thermostat.id, "temperature")
    setpoint = snapshot.number(thermostat.id, "setpoint")
    return own is not None and setpoint is not None and (own - setpoint) * way >= -0.3


def _moves(
    entity: EntityV1,
    ways: tuple[int, ...],
    snapshot: WorldSnapshotV2,
    band: Band,
    level: float,
    memory: RegulatorMemory,
) -> Iterator[Move]:
    family = running.family_of(entity)
    setting = memory.setting
    why = f"toward {band.target:g} {band.unit or ''}".strip()
    if family == "home.climate":
        if setting and thermostats.can_drive(entity, way := setting["way"]):
            parameters = thermostats.parameters_for(entity, setting["setpoint"], way)
            modes = {running.believed(snapshot, entity.id, "mode"), parameters.get("mode")}
            # By way of off, so that the rest a compressor needs applies.
            if modes == {"heat", "cool"} and "off" in thermostats.modes_of(entity):
                parameters = running.stop(entity)
            untrimmed = thermostats.setpoint_for(entity, _to_half(band.target), way)
            on_release = {"setpoint": untrimmed} if parameters.get("setpoint", untrimmed) != untrimmed else {}
            yield Move(entity.id, family, parameters, why, needed=memory.pushing in ways, on_release=on_release)
    elif memory.pushing in ways:
        yield Move(entity.id, family, _start(entity, snapshot, band, memory.pushing), why)
    elif (level - band.target) * ways[0] >= 0:
        yield Move(entity.id, family, running.stop(entity), "the level is reached", needed=band.need(level) == -ways[0])


def _start(entity: EntityV1, snapshot: WorldSnapshotV2, band: Band, way: int) -> dict[str, Any]:
    """A humidifier or water heater stops at a target of its own, which must lie beyond the goal's."""
    parameters = running.start(entity)
    own = "target_humidity"
    if running.family_of(entity) == "home.water_heater":
        modes = [mode for mode in thermostats.modes_of(entity) if mode != "off"] or ["off"]
        present = running.believed(snapshot, entity.id, "mode")
        parameters = {"mode": present if present in modes else modes[0]}
        own = "setpoint"
    if own in entity.properties:
        beyond = way * math.ceil(way * band.target + band.margin)
        present = running.believed(snapshot, entity.id, own)
        low, high = entity.limits.get(own, (0, 100))
        if not isinstance(present, int | float) or (present - beyond) * way < 0:
            parameters[own] = min(max(beyond, low), high)
    return parameters


def _wind_down(entities: list[EntityV1], snapshot: WorldSnapshotV2, memory: RegulatorMemory) -> SpecialistAdviceV1:
    ours = [entity for entity in entities if (memory.setting if running.family_of(entity) == "home.climate" else True)]
    left = [entity for entity in ours if running.is_running(snapshot, entity) is not False]
    moves = (
        Move(entity.id, running.family_of(entity), running.stop(entity), "no longer wanted", False) for entity in left
    )
    return SpecialistAdviceV1(
        tuple(moves), memory=vars(memory if left else RegulatorMemory(trim=memory.trim, trial=memory.trial))
    )


def _report(
    moves: tuple[Move, ...], able: bool, band: Band, level: float, now: float, memory: RegulatorMemory
) -> SpecialistAdviceV1:
    need = band.need(level)
    if not need:
        return SpecialistAdviceV1(moves, memory=vars(replace(memory, best=None)))
    verb = "raise" if need == UP else "lower"
    if not able:
        return SpecialistAdviceV1(moves, f"nothing that it may use can {verb} the reading", True, memory=vars(memory))
    off_by = (band.target - level) * need
    since, best = memory.best if memory.best and off_by > memory.best[1] - band.margin else (now, off_by)
    # It keeps running all the same: a heater that cannot win is still better on than off. A level that merely
    # holds is no alarm, since a coarse sensor shows a slow gain as none.
    stalled = now >= since + NO_PROGRESS_AFTER
    stuck = stalled and off_by >= best + band.margin
    rationale = f"working to {verb} the reading"
    if stuck:
        rationale = "it is not getting there, and has lost ground for two hours"
    elif stalled:
        rationale += ", which has come no nearer in two hours"
    trim_at = max(memory.trimmed_at + TRIM_EVERY, now + TRIM_EVERY / 6) if memory.setting else math.inf
    look_again_at = min(trim_at, math.inf if stalled else since + NO_PROGRESS_AFTER)
    memory = replace(memory, best=(since, best))
    return SpecialistAdviceV1(
        moves, rationale, stuck, look_again_at if look_again_at < math.inf else None, vars(memory)
    )
