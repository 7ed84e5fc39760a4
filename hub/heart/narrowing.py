"""Narrows an activation whose goal holds settings that it never named: after an upgrade, or a corrected role."""

from collections.abc import Collection
from dataclasses import replace

from hub.authority.mandate import exact_mandate
from hub.goals.compiler import movable_ids
from hub.goals.narrowing import without
from hub.heart.record import Activation
from hub.runtime import Runtime


def narrowed(activation: Activation, dropped: Collection[str], runtime: Runtime) -> Activation:
    """The same version of the goal, with a mandate that no longer covers these entities."""
    old = activation.mandate
    known = runtime.world.layout.entities
    left = [id for id in (*movable_ids(activation.goal), *activation.goal.speakers) if id not in dropped]
    mandate = replace(old, entities=tuple(id for id in old.entities if id not in dropped))
    if all(id in known for id in left):  # of one that is away, nothing says which families it needs
        needed = exact_mandate(old.id, [known[id] for id in left], runtime.registry, (), None)
        mandate = replace(
            mandate,
            plugins=tuple(id for id in old.plugins if id in needed.plugins),
            targets=tuple(id for id in old.targets if id in needed.targets),
            families=tuple(family for family in old.families if family in needed.families),
            contracts={family: contract for family, contract in old.contracts.items() if family in needed.families},
        )
    return replace(
        activation,
        goal=without(activation.goal, dropped, mandate.families),
        written=activation.written and without(activation.written, dropped, mandate.families),
        mandate=mandate,
    )
