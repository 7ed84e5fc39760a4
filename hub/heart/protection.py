"""Which goals protect the house, and how each gives way to people."""

from typing import NamedTuple

from engine_sdk import GoalSpecV2, Safeguard, WorldSnapshotV2
from hub.commands.command import Yielding
from hub.goals.aims import aims_of
from hub.goals.compiler import USUAL_YIELD
from hub.goals.evaluation import Evaluation
from hub.heart.record import Activation
from hub.plugins.registry import Registry
from hub.world.world import World

PROTECTIVE_PRIORITY = 100
_NO_READINGS = WorldSnapshotV2("", 0, {}, 0, 0, {}, {})


class Protection(NamedTuple):
    """Whether a goal protects the house, and how it gives way to people."""

    protective: bool
    """It goes on through a pause, overrules `min_on`, and by default yields to no person."""
    safeguards: frozenset[str]
    """The effects that go on through a pause although the goal is an everyday one."""
    yielding: Yielding

    @property
    def protects(self) -> bool:
        return self.protective or bool(self.safeguards)


def is_protective(goal: GoalSpecV2) -> bool:
    return goal.latch or goal.urgent or goal.priority >= PROTECTIVE_PRIORITY


def protection_of(activation: Activation, world: World, registry: Registry) -> Protection:
    goal = activation.goal
    written = Evaluation(_NO_READINGS, {})
    found = {
        (effect.id, registry.vocabulary.safeguard(aim, spec))
        for effect in (goal.effects() if activation.file else ())
        for aim in aims_of(effect.condition, written, effect.entity_ids)
        if aim.value is None and (spec := world.spec(aim.reading))
    }
    limits = any(kind is Safeguard.LIMIT for _, kind in found)
    stated = "yield_for" in activation.source or goal.yield_for != USUAL_YIELD  # a template may have written it
    seconds = 0 if not stated and (is_protective(goal) or limits) else goal.yield_for
    return Protection(is_protective(goal), frozenset(id for id, kind in found if kind), Yielding(seconds, stated))
