"""The goals that are being kept, and the indexes that lead from a change to the ones it concerns."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from engine_sdk import AVAILABLE, ConditionV1, GoalModeV2, GoalSpecV2, ObservationV1, Operator, ReadingKey
from hub.actors import Actor
from hub.goals.compiler import movable_ids, needed_for, world_reads
from hub.goals.remotes import BoundRemote
from hub.heart.protection import Protection, protection_of
from hub.heart.record import Activation, GoalRecord
from hub.heart.status import GoalStatus, Status
from hub.heart.traits import GoalTraits, traits_of
from hub.index import Index
from hub.reasons import Reason
from hub.runtime import Runtime
from hub.world.scope import Scope, scope_of
from hub.world.world import World

MAX_PENDING_EVENTS = 1000
_NOT_LOOKED_AT = GoalStatus(Status.WAITING, Reason.NOT_LOOKED_AT, "it has not been looked at yet")
_REMEMBERING: tuple[Operator, ...] = ("held", "after", "toggle", "changed", "count")


@dataclass(slots=True)
class ActiveGoal:
    """A goal as the Heart holds it: what was activated, its record, and what follows from the house as it is."""

    activation: Activation
    record: GoalRecord
    actor: Actor
    scope: Scope
    traits: GoalTraits
    protection: Protection
    edges: frozenset[ReadingKey]
    """The readings of which it must see every value, however short."""
    resumed: bool = False
    """It was active before this hub started."""
    mandate_fault: str | None = None
    """Why its mandate no longer holds."""
    status: GoalStatus = _NOT_LOOKED_AT
    events: deque[ObservationV1] | None = None
    """Events that it has yet to see, one in each step."""

    @classmethod
    def of(cls, activation: Activation, record: GoalRecord, runtime: Runtime) -> "ActiveGoal":
        goal = activation.goal
        world = runtime.world
        remembered = _remembered_conditions(goal)
        traits = traits_of(goal, world)
        return cls(
            activation,
            record,
            Actor.of_goal(goal.id),
            _scope_of(goal, traits.remote, world),
            traits,
            protection_of(activation, world, runtime.registry),
            scope_of(world, needed_for(remembered), ()).watched if remembered else _NO_EDGES,
        )

    @property
    def id(self) -> str:
        return self.activation.goal.id

    @property
    def awaits_first_readings(self) -> bool:
        """Return whether the goal is only waiting for its first readings.

        That is False if it must see every value or press, or if it may be enough that a device is available.
        """
        if self.status.code is not Reason.STARTING or self.edges is not _NO_EDGES or self.traits.remote:
            return False
        return all(name != AVAILABLE for _, name in self.scope.inputs)

    def hear(self, event: ObservationV1) -> None:
        if self.events is None:
            self.events = deque(maxlen=MAX_PENDING_EVENTS)
        self.events.append(event)


_NO_EDGES: frozenset[ReadingKey] = frozenset()


def _scope_of(goal: GoalSpecV2, remote: BoundRemote | None, world: World) -> Scope:
    if remote is None:
        return scope_of(world, world_reads(goal), movable_ids(goal))
    said = (key for source in remote.sources for key in (source.key, source.level) if key)
    scope = scope_of(world, [*said, *world_reads(goal)], movable_ids(goal))
    return replace(scope, places=scope.places | {remote.place})  # its keys may be announced later


def _remembered_conditions(goal: GoalSpecV2) -> list[ConditionV1]:
    """Return the conditions that matter even if true for an instant: those of a latch, alert, linger or timer."""
    found = [node for condition in goal.conditions() for node in condition.walk() if node.op in _REMEMBERING]
    if goal.latch or goal.alert or goal.linger or goal.start_if or goal.mode is GoalModeV2.ACHIEVE:
        found += filter(None, (goal.when, goal.start_if))
    if goal.alert and goal.effect:
        found.append(goal.effect.condition)
    return [*found, goal.until] if goal.until else found


class GoalIndex:
    """The active goals, indexed by the readings that they watch and the entities that they move."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.goals: dict[str, ActiveGoal] = {}
        self.movers: Index[str] = Index()
        """By entity, the goals whose mandate covers it."""
        self._residents: Index[str] = Index()
        """By entity, device or area, the goals that look at it."""

    def add(self, goal: ActiveGoal) -> None:
        self.remove(goal.id)
        self.goals[goal.id] = goal
        self.movers.add(movable_ids(goal.activation.goal), goal.id)
        self._index(goal)

    def remove(self, goal_id: str) -> None:
        if goal := self.goals.pop(goal_id, None):
            self.movers.remove(movable_ids(goal.activation.goal), goal_id)
            self._unindex(goal)

    def looking_at(self, places: Iterable[str]) -> set[str]:
        """The goals that look at these entities, devices or areas."""
        return {id for place in places for id in self._residents[place]}

    def rescope(self, goal_ids: Iterable[str]) -> None:
        """Work out anew what follows for these goals from the house as it is."""
        for goal in (self.goals[id] for id in goal_ids):
            self._unindex(goal)
            fresh = ActiveGoal.of(goal.activation, goal.record, self._runtime)
            goal.scope = fresh.scope
            goal.traits = fresh.traits
            goal.edges = fresh.edges
            # A limit stays one while its meter is not described.
            goal.protection = fresh.protection if fresh.protection.safeguards else goal.protection
            self._index(goal)

    def _index(self, goal: ActiveGoal) -> None:
        self._runtime.feed.readers.add(goal.scope.watched, goal.id)
        self._runtime.feed.edge_readers.add(goal.edges, goal.id)
        self._residents.add(goal.scope.places, goal.id)

    def _unindex(self, goal: ActiveGoal) -> None:
        self._runtime.feed.readers.remove(goal.scope.watched, goal.id)
        self._runtime.feed.edge_readers.remove(goal.edges, goal.id)
        self._residents.remove(goal.scope.places, goal.id)
