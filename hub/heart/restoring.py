"""`otherwise = "restore"`: what a goal's devices were like when its guard rose, and how to get them back there."""

import math
from collections.abc import Iterator, Mapping

from engine_sdk import EntityV1, Move, Value
from hub.commands.already_so import is_so
from hub.commands.claims import Claim
from hub.commands.machine import OPEN
from hub.goals.compiler import movable_ids
from hub.heart.record import StateToRestore
from hub.heart.situation import GoalSituation
from hub.plugins.registry import Capability


def save(saved: Mapping[str, StateToRestore], situation: GoalSituation) -> Mapping[str, StateToRestore]:
    """Save the state of each movable entity while the guard holds.

    A state that was saved earlier and has not been put back stays the one to return to.
    """
    kept = {id: saved_state._replace(to_send=None) for id, saved_state in saved.items()}
    for entity_id in movable_ids(situation.activation.goal):
        entity = situation.snapshot.entities.get(entity_id)
        if entity and entity_id not in kept:
            kept[entity_id] = StateToRestore(_state_of(entity, situation), situation.snapshot.now)
    return kept


def still_to_restore(
    saved: Mapping[str, StateToRestore], claims: tuple[Claim, ...], situation: GoalSituation
) -> Mapping[str, StateToRestore]:
    """Once the guard has fallen. `claims` are the goal's last ones, whose commands may not have shown yet.

    Where two such goals overlap, the later one has saved what the earlier one did. So the earlier one waits for it
    to end, and both then go back to what the earlier one saved.
    """
    left = {}
    for entity_id, entry in saved.items():
        entity = situation.snapshot.entities.get(entity_id)
        device = situation.devices.get(entity_id)
        moved_at = -math.inf if device is None or device.moved_by_hand_at is None else device.moved_by_hand_at
        if moved_at >= entry.at:
            continue
        others = situation.saved_by_others(entity_id, situation.activation.goal.id)
        if any(holds and other.at >= entry.at for other, holds in others):
            left[entity_id] = entry._replace(to_send=None)
            continue
        if any(rival.needed for rival in situation.claims.on(entity_id, but=situation.actor.name)):
            continue
        if earlier := [other for other, holds in others if not holds and moved_at < other.at < entry.at]:
            entry = min(earlier, key=lambda entry: entry.at)._replace(to_send=None)
        if entity is None:
            left[entity_id] = entry
            continue
        wanted = {name for claim in claims if claim.entity_id == entity_id for name in claim.parameters}
        to_send = _differences(entity, entry.state, wanted, situation) if entry.to_send is None else entry.to_send
        if situation.restarts_anothers_run(entity_id, to_send):
            continue
        under_way = device is not None and any(state.phase in OPEN for state in device.commands)
        if to_send and (under_way or not is_so(situation.snapshot, entity_id, to_send, on_hearsay=True)):
            left[entity_id] = entry._replace(to_send=to_send)
    return left


def moves_back(saved: Mapping[str, StateToRestore], situation: GoalSituation) -> Iterator[Move]:
    for entity_id, saved_state in saved.items():
        entity = situation.snapshot.entities.get(entity_id)
        if (
            entity
            and saved_state.to_send
            and (capability := situation.registry.setter(entity, next(iter(saved_state.to_send))))
        ):
            yield Move(entity_id, capability.spec.family, saved_state.to_send, "as it was before", needed=False)


def _state_of(entity: EntityV1, situation: GoalSituation) -> dict[str, Value]:
    """Return the entity's settable state. Its last known state stands in for a reading that is unknown now."""
    device = situation.devices.get(entity.id)
    snapshot = situation.snapshot
    settable = (
        name for name, spec in entity.properties.items() if not spec.event and situation.registry.setter(entity, name)
    )
    seen = {name: reading.value for name in settable if (reading := snapshot.observations.get((entity.id, name)))}
    known: dict[str, Value] = {name: value for name, value in seen.items() if value is not None}
    return known or (dict(device.state) if device else {})


def _differences(
    entity: EntityV1, state: Mapping[str, Value], wanted: set[str], situation: GoalSituation
) -> dict[str, Value]:
    handling = situation.handling(entity)
    snapshot = situation.snapshot
    differing = {
        name: value
        for name, value in state.items()
        if name in entity.properties
        and (name in wanted or not is_so(snapshot, entity.id, {name: value}, on_hearsay=True))
    }
    capability = next((capability for capability in situation.registry.capabilities(entity) if capability.rest), None)
    if capability and (differing or wanted) and _only_rests(capability, state, handling.settable_at_rest):
        return dict(capability.rest)
    if handling.position in state and differing.keys() & {handling.travels, handling.position}:
        differing = {**differing, handling.position: state[handling.position]}
        differing.pop(handling.travels, None)
    for name in [name for name in handling.alternatives if name in differing][1:]:
        del differing[name]
    return differing


def _only_rests(capability: Capability, state: Mapping[str, Value], settable_at_rest: bool) -> bool:
    """Whether it was at rest, and any other parameter would start it."""
    return capability.rests(state) and not settable_at_rest
