"""Every change to the world passes through here, on its way to those who follow it."""

import asyncio
from collections.abc import Callable, Iterable

from engine_sdk import (
    Clock,
    EvidenceGrade,
    ObservationV1,
    ReadingKey,
    TargetObservationV2,
    Value,
    ValueKind,
    WorldProvider,
)
from hub.index import Index
from hub.plugins.hosted import HostedPlugin
from hub.plugins.watchdog import plugin_call
from hub.sensing.coordinator import ProviderCoordinator
from hub.sensing.edges import parts_of
from hub.sensing.portions import REPORTS_PER_TURN, portions_of
from hub.sensing.streams import Streams
from hub.store.history import History
from hub.world.names import HOUSE
from hub.world.world import Delta, World


class WorldFeed:
    """Takes in the providers' observations, records their history, and tells its listeners what changed."""

    def __init__(self, world: World, clock: Clock, history: History, streams: Streams) -> None:
        self._world = world
        self._clock = clock
        self._history = history
        self.streams = streams
        self.coordinators: dict[str, ProviderCoordinator] = {}
        """By target."""
        self.listeners: list[Callable[[Delta, float], None]] = []
        """Each is called with what changed and when, in this order."""
        self.readers: Index[ReadingKey] = Index()
        """By reading, the goals that it wakes."""
        self.edge_readers: Index[ReadingKey] = Index()
        """Those of them that must see each of its values, however short."""
        self.catch_up: Callable[[Iterable[str]], None] = lambda goal_ids: None
        """Lets these goals see the world as it is, before it changes again."""
        self.followers: list[Callable[[ReadingKey], bool]] = []
        """Each says whether something other than a goal needs a change of that reading at once."""

    def attach(self, hosted: HostedPlugin, provider: WorldProvider) -> ProviderCoordinator:
        """Create the coordinator for a provider. The caller runs it."""
        target = provider.target_id
        self.coordinators[target] = ProviderCoordinator(
            hosted,
            self.streams.around(hosted, provider),
            self._clock,
            take=lambda observed: self._take(hosted, target, observed),
            go_stale=lambda: self.publish(self._world.lapse(target)),
            is_awaited=self._is_awaited,
        )
        return self.coordinators[target]

    def detach(self, target_id: str) -> None:
        """Remove a target's entities from the world, after its coordinator has stopped."""
        self.coordinators.pop(target_id, None)
        self.publish(self._world.apply(TargetObservationV2(target_id, 0, complete=True), self._clock.now()))

    def set_flag(self, name: str, value: Value) -> None:
        self.publish(self._world.set_flag(name, value, self._clock.now()))

    def publish(self, delta: Delta) -> None:
        now = self._clock.now()
        for listener in self.listeners:
            listener(delta, now)
        wall = self._clock.wall()
        self._history.follow_clock(wall, self._clock.now())
        for observation in (*delta.changed, *delta.events):
            key = observation.entity_id, observation.property
            spec = self._world.spec(key)
            read = bool(self.readers[key])
            # What is only computed, such as where the sun is, would have an idle house write all day.
            if spec and spec.kind is not ValueKind.CLOCK and (read or observation.grade is not EvidenceGrade.DERIVED):
                chosen = key[0] == HOUSE and observation.grade is not EvidenceGrade.DERIVED  # its mean would mislead
                self._history.record(key, wall, observation.evidence(), fine=read, exact=chosen)

    def _is_awaited(self, last: ObservationV1, new: ObservationV1) -> bool:
        """Whether a report must be taken in at once.

        It can wait only if it is a sensor's, and either repeats the last value or changes a number that nobody follows.
        """
        entity = self._world.layout.entities.get(new.entity_id)
        if entity is None or entity.families or new.grade is not last.grade or new.replayed != last.replayed:
            return True
        if new.value == last.value:
            return False
        key = new.entity_id, new.property
        if type(new.value) not in (int, float) or self.readers[key]:
            return True
        return any(follows(key) for follows in self.followers)

    async def _take(self, hosted: HostedPlugin, target_id: str, observed: TargetObservationV2) -> None:
        portions = hosted.call(self._portions, observed)
        self._take_portion(hosted, target_id, portions[0])
        for portion in portions[1:]:
            await asyncio.sleep(0)
            self._take_portion(hosted, target_id, portion)

    def _portions(self, observed: TargetObservationV2) -> list[TargetObservationV2]:
        """Cut a very large observation into portions. This runs as the plugin's own code, as `_apply` does."""
        if len(observed.observations) <= REPORTS_PER_TURN:
            return [observed]
        plugin_call.set(None)
        return portions_of(observed, self._world)

    def _take_portion(self, hosted: HostedPlugin, target_id: str, observed: TargetObservationV2) -> None:
        if not self.edge_readers:
            self.publish(hosted.call(self._apply, target_id, observed))
            return
        for part, goal_ids in hosted.call(self._split, observed):
            self.catch_up(goal_ids)
            self.publish(hosted.call(self._apply, target_id, part))

    def _split(self, observed: TargetObservationV2) -> list[tuple[TargetObservationV2, list[str]]]:
        """Split an observation into parts, each with the goals that need its edges.

        This runs as the plugin's own code, as `_apply` does.
        """
        plugin_call.set(None)
        return [
            (
                part,
                [
                    id
                    for observation in part.observations
                    for id in self.edge_readers[observation.entity_id, observation.property]
                ],
            )
            for part in parts_of(observed, self.edge_readers.__getitem__, self._world)
        ]

    def _apply(self, target_id: str, observed: TargetObservationV2) -> Delta:
        """Apply an observation to the world. This runs as the plugin's own code, so bad data counts as its fault."""
        if observed.target_id != target_id:
            raise ValueError(f"it observed {observed.target_id}, which is not its target")
        plugin_call.set(None)  # however long it takes, an interruption would leave the world half changed
        return self._world.apply(observed, self._clock.now())
