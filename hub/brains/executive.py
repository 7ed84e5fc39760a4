"""The deterministic executive: set what a command sets directly, and ask a specialist about the rest."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from engine_sdk import (
    Aim,
    BrainDecisionV2,
    ContextProjection,
    ContractError,
    DecisionKindV2,
    GoalSpecV2,
    Move,
    ReadingKey,
    SpecialistAdviceV1,
    SpecialistRequest,
    Value,
    WorldSnapshotV2,
    canonical_json,
)
from hub.brains.rationing import ration
from hub.goals.aims import excess
from hub.plugins.registry import Registry

MAX_MEMORY_BYTES = 32_000
_RATIONING = "rationing"


class DeterministicExecutive:
    """The default brain. It sets directly what a command can set, and asks a specialist about the rest."""

    id = "engine.deterministic"

    def __init__(self, registry: Registry, name_of: Callable[[ReadingKey], str], only: str | None = None) -> None:
        """`only` names the one specialist to ask."""
        self._registry = registry
        self._name_of = name_of
        self._only = only

    def decide(self, goal: GoalSpecV2, context_projection: ContextProjection) -> BrainDecisionV2:
        """Lets a specialist's `ContractError` or `PluginFault` through."""
        seen = context_projection
        memory = dict(seen.memory)
        moves: list[Move] = []
        advice: list[SpecialistAdviceV1] = []
        specialist_id = None
        for aim in seen.aims:
            if move := _direct(aim, seen.snapshot, seen.effect.entity_ids, self._registry):
                wanted: tuple[Move, ...] = () if seen.ending else (move,)
            else:
                specialist_id, answer = self._consult(goal, aim, seen, memory)
                advice.append(answer)
                wanted = answer.moves
            moves += wanted
        chosen = _merged(moves)
        if goal.within and seen.effect is goal.effect and not seen.ending:
            advice.append(rationed := ration(chosen, seen, self._registry, memory.get(_RATIONING, {})))
            chosen = rationed.moves
            memory[_RATIONING] = rationed.memory
        stuck = [answer for answer in advice if answer.stuck]
        return BrainDecisionV2(
            DecisionKindV2.PROPOSE_EFFECT if chosen else DecisionKindV2.WAIT,
            "; ".join(answer.rationale for answer in stuck or advice if answer.rationale),
            chosen,
            bool(stuck),
            min((answer.look_again_at for answer in advice if answer.look_again_at is not None), default=None),
            memory,
            specialist_id,
        )

    def _consult(
        self, goal: GoalSpecV2, aim: Aim, seen: ContextProjection, memory: dict[str, Any]
    ) -> tuple[str | None, SpecialistAdviceV1]:
        effect = seen.effect
        for hosted, specialist in self._registry.specialists:
            serves = not set(specialist.supported_families).isdisjoint(effect.capability_families)
            if not serves or self._only not in (None, specialist.id):
                continue
            key = " ".join((specialist.id, *aim.reading))
            request = SpecialistRequest(
                aim,
                effect.entity_ids,
                seen.blocked,
                seen.constraints,
                memory.get(key, {}),
                seen.ending,
                seen.moved_by_hand,
            )
            if advice := hosted.call(specialist.advise, goal, seen.snapshot, request):
                if advice.memory != request.memory:
                    memory[key] = storable(advice.memory, specialist.id)
                return specialist.id, advice
        missed = excess(aim, seen.snapshot.value(*aim.reading)) > 0 and not seen.ending
        why = f"nothing that it may use can change {self._name_of(aim.reading)}"
        return None, SpecialistAdviceV1(rationale=why if missed else "", stuck=missed)


def direct_moves(
    aims: Iterable[Aim], snapshot: WorldSnapshotV2, movable: Collection[str], registry: Registry
) -> tuple[Move, ...]:
    """Return the moves for those aims that a command can meet directly, with no specialist."""
    return _merged(filter(None, (_direct(aim, snapshot, movable, registry) for aim in aims)))


def _direct(aim: Aim, snapshot: WorldSnapshotV2, movable: Collection[str], registry: Registry) -> Move | None:
    entity_id, name = aim.reading
    entity = snapshot.entities.get(entity_id) if entity_id in movable else None
    capability = registry.setter(entity, name) if entity else None
    if capability is None:
        return None
    return Move(entity_id, capability.spec.family, {name: _setting(aim, snapshot) if aim.value is None else aim.value})


def _merged(wanted: Iterable[Move]) -> tuple[Move, ...]:
    moves: dict[tuple[str, str], Move] = {}
    for move in wanted:
        other = moves.get(key := (move.entity_id, move.capability_family))
        moves[key] = replace(other, parameters={**other.parameters, **move.parameters}) if other else move
    return tuple(moves.values())


def _setting(aim: Aim, snapshot: WorldSnapshotV2) -> Value:
    """A number that meets the aim: the present one if it does, else the middle, else the one bound."""
    present = snapshot.number(*aim.reading)
    spec = snapshot.spec(*aim.reading)
    if present is not None and not excess(aim, present):
        return present
    if aim.low is not None and aim.high is not None:
        return round((aim.low + aim.high) / 2, 6)
    bound, inward = (aim.low, 1) if aim.low is not None else (aim.high or 0, -1)
    tolerance = spec.tolerance if spec else 0
    plain = round(bound, 6)
    # A strict bound, or one that the device rounds to the wrong side, takes a step beyond it.
    if plain != bound or (present is not None and math.isclose(present, plain, abs_tol=tolerance)):
        return plain + inward * (2 * tolerance or 1)
    return plain


def storable(memory: Mapping[str, Any], owner: str) -> Mapping[str, Any]:
    try:
        if len(canonical_json(memory)) <= MAX_MEMORY_BYTES:
            return memory
    except (TypeError, ValueError):
        pass
    raise ContractError(f"the memory of {owner} must be JSON of at most {MAX_MEMORY_BYTES} bytes")
