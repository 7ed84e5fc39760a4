"""A provider for the usual case: keep a mirror of the devices, and hand over what changed."""

from collections import defaultdict, deque
from collections.abc import Callable

from engine_sdk.world import EntityV1, ObservationV1, TargetObservationV2

# Past this the hub gets the whole mirror instead. It is enough for 20,000 entities that all lose their link at once.
MAX_PENDING_OBSERVATIONS = 50_000
MAX_PENDING_EVENTS = 1_000  # past this the oldest are dropped


class Mirror:
    """A `WorldProvider` fed through `put`, `remove`, `report`, `happen` and `restart`. It serves one reader."""

    def __init__(self, id: str, plugin_id: str, target_id: str) -> None:
        self.id = id
        self.plugin_id = plugin_id
        self.target_id = target_id
        self.poll_interval_seconds: float = 900
        self.freshness_seconds: float = 30
        self.entities: dict[str, EntityV1] = {}
        self._latest: defaultdict[str, dict[str, ObservationV1]] = defaultdict(dict)
        self._revision = 0
        self._handed: int | None = None
        self._changed: dict[str, None] = {}
        self._observations: list[ObservationV1] = []
        self._events: deque[ObservationV1] = deque(maxlen=MAX_PENDING_EVENTS)
        self._restarted: dict[str, None] = {}
        self._wake: Callable[[], None] | None = None
        self._can_wait: Callable[[ObservationV1, ObservationV1], bool] | None = None

    def put(self, entity: EntityV1) -> None:
        """Add an entity, or replace its description."""
        if self.entities.get(entity.id) != entity:
            self.entities[entity.id] = entity
            self._changed[entity.id] = None
            self._advance()

    def remove(self, entity_id: str) -> None:
        if self.entities.pop(entity_id, None):
            self._latest.pop(entity_id, None)
            self._observations = [
                observation for observation in self._observations if observation.entity_id != entity_id
            ]
            self._changed[entity_id] = None
            self._advance()

    def report(self, observation: ObservationV1) -> None:
        """Record what a device said. Report an unchanged value too: it shows that the device is alive."""
        readings = self._latest[observation.entity_id]
        last = readings.get(observation.property)
        readings[observation.property] = observation
        if len(self._observations) >= MAX_PENDING_OBSERVATIONS:
            self._handed = None
        if self._handed is not None:
            self._observations.append(observation)
        if last and self._can_wait and self._can_wait(last, observation):
            self._revision += 1
        else:
            self._advance()

    def happen(self, event: ObservationV1) -> None:
        self._events.append(event)
        self._advance()

    def restart(self, entity_id: str) -> None:
        """Record that the entity's device says it has just booted."""
        self._restarted[entity_id] = None
        self._advance()

    def latest(self, entity_id: str, name: str) -> ObservationV1 | None:
        return self._latest.get(entity_id, {}).get(name)

    async def observe(self, since: int | None) -> TargetObservationV2:
        complete = since is None or since != self._handed
        changed = self.entities if complete else self._changed
        if complete:
            # What has not been handed over yet stays in its order, so that a value which came and went is not lost.
            pending = [] if self._handed is None else self._observations
            changing = {(reading.entity_id, reading.property) for reading in pending}
            latest = (reading for readings in self._latest.values() for reading in readings.values())
            self._observations = [
                *(reading for reading in latest if (reading.entity_id, reading.property) not in changing),
                *pending,
            ]
        observed = TargetObservationV2(
            self.target_id,
            self._revision,
            complete,
            entities=tuple(self.entities[entity_id] for entity_id in changed if entity_id in self.entities)
            if changed
            else (),
            removed=tuple(entity_id for entity_id in changed if entity_id not in self.entities) if changed else (),
            observations=tuple(self._observations),
            events=tuple(self._events),
            restarted=tuple(self._restarted),
        )
        self._handed = self._revision
        for handed in self._changed, self._observations, self._events, self._restarted:
            handed.clear()
        return observed

    def subscribe(self, wake: Callable[[], None]) -> Callable[[], None]:
        self._wake = wake
        return self._unsubscribe

    def gather(self, can_wait: Callable[[ObservationV1, ObservationV1], bool]) -> None:
        self._can_wait = can_wait

    def _unsubscribe(self) -> None:
        self._wake = self._can_wait = None

    def _advance(self) -> None:
        self._revision += 1
        if self._wake:
            self._wake()
