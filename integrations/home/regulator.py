"""Keeps a temperature, humidity or any other level by running things: relays, fans, valves and thermostats.

A device starts when the level leaves its range and runs on to the middle of it, or a margin past its one
bound, so that it does not chatter. A thermostat does that itself, and is given a mode and a setpoint.
"""

import math
from collections.abc import Iterator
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
from integrations.home import running

UP, DOWN = 1, -1
NO_PROGRESS_AFTER = 7200.0
TRIM_EVERY, TRIM_STEP, MAX_TRIM = 1800.0, 0.5, 3.0
_MARGINS = {"°C": 0.5, "%": 3.0}
_DOES = {"heat": ("°C", UP), "cool": ("°C", DOWN), "humidify": ("%", UP), "dry": ("%", DOWN), "light": ("lx", UP)}
_MODES = {UP: ("heat", "heat_cool", "auto"), DOWN: ("cool", "heat_cool", "auto")}


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    margin: float
    unit: str | None

    @classmethod
    def of(cls, aim: Aim, spec: PropertySpec) -> "Band":
        low, high = -math.inf if aim.low is None else aim.low, math.inf if aim.high is None else aim.high
        bound = aim.value if isinstance(aim.value, int | float) else low if low > -math.inf else high
        margin = _MARGINS.get(spec.unit or "", abs(bound) * 0.05)
        if aim.value is not None:
            low, high = bound - (spec.tolerance or margin), bound + (spec.tolerance or margin)
        return cls(low, high, margin, spec.unit)

    @property
    def target(self) -> float:
        if self.high == math.inf:
            return self.low + self.margin
        return self.high - self.margin if self.low == -math.inf else (self.low + self.high) / 2

    @property
    def directions(self) -> list[int]:
        return [each for each, bound in ((UP, self.low), (DOWN, self.high)) if math.isfinite(bound)]

    def need(self, level: float) -> int:
        return UP if level < self.low else DOWN if level > self.high else 0


@dataclass(frozen=True)
class Memory:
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


class Regulator:
    id = "home.regulator"
    supported_families: tuple[str, ...] = ("home.switch", "home.fan", "home.valve", "home.climate")

    def advise(
        self, goal: GoalSpecV2, snapshot: WorldSnapshotV2, request: SpecialistRequest
    ) -> SpecialistAdviceV1 | None:
        spec, level = snapshot.spec(*request.aim.reading), snapshot.number(*request.aim.reading)
        if spec is None or spec.kind is not ValueKind.NUMBER:
            return None
        band, memory = Band.of(request.aim, spec), Memory(**request.memory)
        devices = [
            (each, ways) for each in running.runnable(snapshot, request.entity_ids) if (ways := _ways(each, band))
        ]
        if not devices:
            return None
        if request.ending or level is None:
            return _wind_down([entity for entity, _ in devices], snapshot, memory)
        need = band.need(level)
        driven = [entity for entity, ways in devices if memory.pushing in ways]
        stopped = all(running.is_running(snapshot, entity) is False for entity in driven)
        arrived = (level - band.target) * memory.pushing >= 0
        memory = replace(memory, pushing=need or (0 if arrived or stopped else memory.pushing))
        thermostats = [(entity, ways) for entity, ways in devices if running.family_of(entity) == "home.climate"]
        memory = _thermostat_setting(thermostats, snapshot, band, level, memory)
        moves = [move for entity, ways in devices for move in _moves(entity, ways, snapshot, band, level, memory)]
        return _report(tuple(moves), any(need in ways for _, ways in devices), band, level, snapshot.now, memory)


def _ways(entity: EntityV1, band: Band) -> list[int]:
    """The directions in which running it moves the level."""
    family, does = running.family_of(entity), entity.attributes.get("does")
    if family == "home.climate":
        return [way for way in band.directions if band.unit == "°C" and _mode(entity, way)]
    if does:
        if does not in _DOES:
            raise ContractError(f"{running.label(entity)}: does must be one of {', '.join(_DOES)}, not {does!r}")
        unit, way = _DOES[does]
        return [way] if unit == band.unit else []
    if family == "home.light":
        return []
    if len(band.directions) == 1:
        return band.directions
    if family == "home.fan":
        return [DOWN]
    choices = " or ".join(f'"{word}"' for word, (unit, _) in _DOES.items() if unit == band.unit)
    advice = f"set does = {choices} in its [devices] table, or give one bound" if choices else "give one bound"
    raise ContractError(f"nothing says whether {running.label(entity)} raises or lowers the reading; {advice}")


def _mode(thermostat: EntityV1, way: int) -> str | None:
    options = spec.options if (spec := thermostat.properties.get("mode")) else ()
    one_way = way == DOWN and "cool" not in options  # a radiator's `auto` is a heating schedule
    return next((mode for mode in _MODES[way] if mode in options and not (one_way and mode == "auto")), None)


def _thermostat_setting(
    thermostats: list[tuple[EntityV1, list[int]]], snapshot: WorldSnapshotV2, band: Band, level: float, memory: Memory
) -> Memory:
    """It takes charge when the level leaves its range or the range changes, and lets go when someone else has."""
    if not thermostats:
        return memory
    setting, entities = memory.setting, [entity for entity, _ in thermostats]
    possible = {way for _, ways in thermostats for way in ways}
    retargeted = memory.target is not None and memory.target != band.target
    way = memory.pushing if memory.pushing in possible else setting["way"] if setting else 0
    if retargeted and way not in possible:
        way = UP if UP in possible else DOWN
    obeyed = setting is not None and all(_is_set(snapshot, entity, setting["setpoint"]) for entity in entities)
    if setting and setting["seen"] and not (obeyed or retargeted or memory.pushing):
        way = 0
    trim, trimmed_at = memory.trim, memory.trimmed_at
    if not obeyed:
        trimmed_at = trimmed_at if setting and not retargeted else snapshot.now
    elif snapshot.now >= trimmed_at + TRIM_EVERY:
        idle = all(_is_content(snapshot, entity, way) for entity in entities)
        if band.need(level) == way and idle:
            trim, trimmed_at = min(max(trim + way * TRIM_STEP, -MAX_TRIM), MAX_TRIM), snapshot.now
        elif trim * way > 0 and (level - band.target) * way > 2 * band.margin and not idle:
            trim, trimmed_at = trim - way * TRIM_STEP, snapshot.now
    setpoint = round((band.target + trim) * 2) / 2
    seen = bool(setting and setting["setpoint"] == setpoint and (obeyed or setting["seen"]))
    setting = {"way": way, "setpoint": setpoint, "seen": seen} if way else None
    return replace(memory, target=band.target, setting=setting, trim=trim, trimmed_at=trimmed_at)


def _within_limits(thermostat: EntityV1, setpoint: float) -> float:
    low, high = thermostat.limits.get("setpoint", (-math.inf, math.inf))
    return min(max(setpoint, low), high)


def _is_set(snapshot: WorldSnapshotV2, thermostat: EntityV1, setpoint: float) -> bool:
    spec, present = thermostat.properties.get("setpoint"), running.believed(snapshot, thermostat.id, "setpoint")
    return spec is None or spec.same(present, _within_limits(thermostat, setpoint))


def _is_content(snapshot: WorldSnapshotV2, thermostat: EntityV1, way: int) -> bool:
    """By its own sensor it has all but reached its setpoint."""
    own, setpoint = snapshot.number(thermostat.id, "temperature"), snapshot.number(thermostat.id, "setpoint")
    return own is not None and setpoint is not None and (own - setpoint) * way >= -0.3


def _moves(
    entity: EntityV1, ways: list[int], snapshot: WorldSnapshotV2, band: Band, level: float, memory: Memory
) -> Iterator[Move]:
    family, setting = running.family_of(entity), memory.setting
    why = f"toward {band.target:g} {band.unit or ''}".strip()
    if family == "home.climate":
        if setting and (mode := _mode(entity, setting["way"])):
            setpoint = (
                {"setpoint": _within_limits(entity, setting["setpoint"])} if "setpoint" in entity.properties else {}
            )
            parameters = {"mode": mode, **setpoint}
            present = running.believed(snapshot, entity.id, "mode")
            if {present, mode} == {"heat", "cool"}:  # by way of off, so that the rest a compressor needs applies
                parameters = running.stop(entity)
            untrimmed = {"setpoint": _within_limits(entity, round(band.target * 2) / 2)}
            on_release = untrimmed if "setpoint" in parameters and untrimmed != setpoint else {}
            yield Move(entity.id, family, parameters, why, needed=memory.pushing in ways, on_release=on_release)
    elif memory.pushing in ways:
        yield Move(entity.id, family, running.start(entity), why)
    elif (level - band.target) * ways[0] >= 0:
        yield Move(entity.id, family, running.stop(entity), "the level is reached", needed=band.need(level) == -ways[0])


def _wind_down(entities: list[EntityV1], snapshot: WorldSnapshotV2, memory: Memory) -> SpecialistAdviceV1:
    ours = [each for each in entities if (memory.setting if running.family_of(each) == "home.climate" else True)]
    left = [each for each in ours if running.is_running(snapshot, each) is not False]
    moves = (Move(each.id, running.family_of(each), running.stop(each), "no longer wanted", False) for each in left)
    return SpecialistAdviceV1(tuple(moves), memory=vars(memory if left else Memory(trim=memory.trim)))


def _report(
    moves: tuple[Move, ...], able: bool, band: Band, level: float, now: float, memory: Memory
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
    rationale = f"working to {verb} the reading{', which has come no nearer in two hours' * stalled}"
    rationale = "it is not getting there, and has lost ground for two hours" if stuck else rationale
    trim_at = max(memory.trimmed_at + TRIM_EVERY, now + TRIM_EVERY / 6) if memory.setting else math.inf
    look_again_at = min(trim_at, math.inf if stalled else since + NO_PROGRESS_AFTER)
    memory = replace(memory, best=(since, best))
    return SpecialistAdviceV1(
        moves, rationale, stuck, look_again_at if look_again_at < math.inf else None, vars(memory)
    )
