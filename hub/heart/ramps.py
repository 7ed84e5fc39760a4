"""`over`: a change that is spread over time, by the device's own transition or else in steps."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from engine_sdk import EntityV1, Move
from hub.heart.record import Ramp
from hub.heart.situation import GoalSituation
from hub.plugins.registry import Capability

LEAST_INTERVAL = 2.0
MAX_STEPS = 50


class RampProgress(NamedTuple):
    """The move that a ramp wants now, and when it wants the next."""

    move: Move
    next_at: float = math.inf
    """Infinity once the time is over."""
    fade: float | None = None
    """The seconds that are left, for a device that spreads the change itself."""


def ramp_for(move: Move, situation: GoalSituation) -> Ramp:
    """Plan a ramp from the entity's present state to the move. It has no levels if there is nothing to spread."""
    snapshot = situation.snapshot
    levels = {}
    entity = snapshot.entities.get(move.entity_id)
    if entity and (capability := situation.registry.capability(entity, move.capability_family)):
        believed = {
            name: reading.value
            for name in entity.properties
            if (reading := snapshot.observations.get((entity.id, name)))
        }
        dimmed = {alias.property for alias in situation.layout.aliases(entity).values() if alias.zero_unless}
        ends: dict[str, Any] = dict(move.parameters)
        handling = situation.handling(entity)
        if capability.rests(move.parameters):  # down to the least level first, and only then to rest
            ends = {} if capability.rests(believed) else {name: _least(name, entity, capability) for name in dimmed}
        if handling.position in entity.properties and handling.travels in move.parameters and not handling.dangerous:
            spec = entity.properties[handling.position]
            ends = {handling.position: spec.maximum if move.parameters[handling.travels] else spec.minimum}
        for name, end in ends.items():
            start = (
                _least(name, entity, capability)
                if name in dimmed and capability.rests(believed)
                else believed.get(name)
            )
            if _is_level(start) and _is_level(end) and not entity.properties[name].same(start, end):
                levels[name] = float(start or 0), float(end)
    return Ramp(move.parameters, levels, snapshot.now)


def stage_of(ramp: Ramp, move: Move, situation: GoalSituation, over: float) -> RampProgress:
    """Return the ramp's present step. The last is the goal's own move, and is due when the time is over."""
    entity = situation.snapshot.entities.get(move.entity_id)
    elapsed = situation.snapshot.now - ramp.began_at
    capability = entity and situation.registry.capability(entity, move.capability_family)
    if not (entity and capability) or elapsed >= over:
        return RampProgress(move)
    fades = _can_fade(entity, capability, situation, over)
    # A device that comes on may begin at its last level, so it is first set to the least.
    comes_on = any(start == _least(name, entity, capability) for name, (start, _) in ramp.levels.items())
    if fades and not (comes_on and elapsed < LEAST_INTERVAL <= over / 2):
        return RampProgress(move, ramp.began_at + over, round(over - elapsed, 1))
    if not ramp.levels:
        return RampProgress(move)
    grains = {name: _grain(entity, name, abs(end - start)) for name, (start, end) in ramp.levels.items()}
    finest = max(abs(end - start) / grains[name] for name, (start, end) in ramp.levels.items())
    steps = max(int(min(finest, over / LEAST_INTERVAL, MAX_STEPS)), 1)
    done = int(elapsed / over * steps)
    levels = {
        name: _on_grid(entity, name, start + (end - start) * done / steps) for name, (start, end) in ramp.levels.items()
    }
    # What would end the move at once waits for the last step.
    last = {*capability.rest, situation.handling(entity).travels} if ramp.levels.keys() - move.parameters.keys() else ()
    parameters = {name: value for name, value in move.parameters.items() if name not in last} | levels
    next_at = ramp.began_at + (LEAST_INTERVAL if fades else (done + 1) * over / steps)
    return RampProgress(replace(move, parameters=parameters), next_at)


def _can_fade(entity: EntityV1, capability: Capability, situation: GoalSituation, over: float) -> bool:
    name = situation.handling(entity).fade_parameter
    return (
        name in entity.limits
        and over <= entity.limits[name][1]
        and situation.activation.mandate.grants(capability.spec.family, name)
    )


def _least(name: str, entity: EntityV1, capability: Capability) -> float:
    """The lowest level at which the entity still runs."""
    return max(entity.limits.get(name, (0, 0))[0], capability.spec.limits.get(name, {}).get("min", 0), 1)


def _grain(entity: EntityV1, name: str, span: float) -> float:
    """The least change that the device shows."""
    spec = entity.properties[name]
    return max(spec.step or 0, 2 * spec.tolerance) or span / MAX_STEPS


def _on_grid(entity: EntityV1, name: str, level: float) -> float:
    spec = entity.properties[name]
    step = spec.step or (1 if spec.tolerance >= 1 else 0.5 if spec.tolerance else 0)
    rounded = round(round(level / step) * step if step else level, 3)
    return int(rounded) if rounded == int(rounded) else rounded


def _is_level(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
