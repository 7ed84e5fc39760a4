"""What follows from a goal's conditions and the house as it is, worked out once and not in each step."""

from collections.abc import Iterator
from typing import NamedTuple

from engine_sdk import AVAILABLE, Aim, ConditionV1, DesiredEffectV1, GoalModeV2, GoalSpecV2, Move, ReadingKey
from hub.goals.compiler import is_momentary, restores
from hub.goals.evaluation import timer_key
from hub.goals.remotes import BoundRemote, remote_of
from hub.world.scope import scope_of
from hub.world.world import World


class FixedMoves(NamedTuple):
    """What the deterministic executive always decides for a plain effect such as `NAME.on`."""

    effect: DesiredEffectV1
    aims: tuple[Aim, ...]
    moves: tuple[Move, ...]


class GoalTraits(NamedTuple):
    """Facts about a goal's conditions, worked out ahead so that no step has to."""

    momentary: bool
    """Its guard is true only at the instant of an event."""
    pressed: bool
    """It does something once when a key is pressed, and so acts for a person."""
    restores: bool
    frozen: tuple[str, ...]
    """The timers of its `was`."""
    optional: frozenset[ReadingKey]
    """The readings of which it asks whether they are unknown or `available`. It deals with their absence itself."""
    fixed_moves: dict[str, FixedMoves]
    """By effect. It is filled when the effect is first planned, and only saves asking again."""
    plain_effects: bool = False
    """Its effects only name values, and so have no timers."""
    remote: BoundRemote | None = None
    adjusts: frozenset[str] = frozenset()
    """The entities that it adjusts while they are on: its guard reads that, and it asks for some other setting."""


def traits_of(goal: GoalSpecV2, world: World) -> GoalTraits:
    nodes = [node for condition in goal.conditions() for node in condition.walk()]
    asked = [key for node in nodes if node.op == "unknown" for key in node.reads()]
    asked += (key for key in (goal.when.reads() if goal.when else ()) if key[1] == AVAILABLE)
    momentary = is_momentary(goal.when, world.layout)
    return GoalTraits(
        momentary,
        momentary and goal.mode is GoalModeV2.ACHIEVE and any(_presses(goal.when, world)),
        restores(goal),
        tuple(timer_key(node) for node in nodes if node.op == "was"),
        frozenset(scope_of(world, asked, ()).inputs) if asked else _NONE,
        plain_effects=all(has_fixed_aims(effect.condition) for effect in goal.effects()),
        fixed_moves={},
        remote=remote_of(goal, world.layout),
        adjusts=_adjusted(goal),
    )


def has_fixed_aims(node: ConditionV1) -> bool:
    """Whether it asks one fixed value of each reading, so that its aims are the same whatever the readings are."""
    ops = [arg.op for arg in node.args]
    if node.op in ("and", "every", "member"):
        return all(has_fixed_aims(arg) for arg in node.args)
    return (node.op, ops) in (("read", []), ("not", ["read"]), ("==", ["read", "const"]))


def _adjusted(goal: GoalSpecV2) -> frozenset[str]:
    if goal.when is None or goal.effect is None:
        return frozenset()
    set_too = {id for id, name in goal.effect.condition.reads() if name != "on"}
    return frozenset(id for id, name in goal.when.reads() if name == "on" and id in set_too)


def _presses(guard: ConditionV1 | None, world: World) -> Iterator[bool]:
    for key in guard.reads() if guard else ():
        yield (spec := world.spec(key)) is not None and spec.event


_NONE: frozenset[ReadingKey] = frozenset()
