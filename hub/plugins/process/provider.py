"""Stands in for a provider in another process, and speaks for its devices while that process cannot.

When the process goes, its entities stay in the world as unavailable. Each comes back when a new process describes it,
with only the readings that this one has reported.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from engine_sdk import (
    AVAILABLE,
    Clock,
    ContractError,
    EntityV1,
    EvidenceGrade,
    ObservationV1,
    TargetObservationV2,
)
from engine_sdk.process.channel import Channel, ChannelClosed
from hub.plugins.process.supervisor import Supervisor

FORGET_AFTER = 600.0  # an entity that a new process has not described by then is gone


class RemoteProvider:
    """Stands in for a provider in a plugin's process, and answers for its devices while that process is down."""

    def __init__(self, described: Mapping[str, Any], plugin_id: str, supervisor: Supervisor, clock: Clock) -> None:
        self.id: str = described["id"]
        self.plugin_id = plugin_id
        self.target_id: str = described["target_id"]
        self.poll_interval_seconds: float = described["poll_interval_seconds"]
        self.freshness_seconds: float = described["freshness_seconds"]
        self._pushes: bool = described["pushes"]
        self._supervisor = supervisor
        self._clock = clock
        self._wake: Callable[[], None] | None = None
        self._source: Channel | None = None
        """The process that the world's readings came from."""
        self._source_since = 0.0
        self._revision = 0
        self._entities: dict[str, EntityV1] = {}
        self._orphans: dict[str, EntityV1] = {}
        """The entities of an earlier process that the present one has not described yet."""
        optional = {
            "describe": functools.partial(self._ask, "describe", {}),
            "traffic": functools.partial(self._ask, "traffic", ()),
            "read_streams": self._read_streams,
        }
        for name in described["methods"]:  # the hub tells a `Describer`, `Tap` or `Streamer` by its methods
            setattr(self, name, optional[name])

    def subscribe(self, wake: Callable[[], None]) -> Callable[[], None] | None:
        """Keep `wake` even if the provider has to be polled, so that the hub hears when its process ends."""
        self._wake = wake
        return self._unsubscribe if self._pushes else None

    def wake(self) -> None:
        if self._wake:
            self._wake()

    async def observe(self, since: int | None) -> TargetObservationV2:
        channel = self._supervisor.channel
        if channel is None or self._source not in (None, channel):
            self._source = None
            if channel:
                self.wake()
            return self._lose_all()
        try:
            observed = await channel.call("observe", self.id, since if self._source else None)
        except ChannelClosed:
            self._source = None
            return self._lose_all()
        if self._source is None:
            self._source, self._source_since = channel, self._clock.now()
        return self._take(observed)

    def _lose_all(self) -> TargetObservationV2:
        now = self._clock.now()
        lost = tuple(ObservationV1(id, AVAILABLE, False, now) for id in self._entities)
        self._orphans |= self._entities
        self._entities = {}
        return TargetObservationV2(self.target_id, self._revision, observations=lost)

    def _take(self, observed: TargetObservationV2) -> TargetObservationV2:
        self._revision = observed.revision
        if observed.complete:
            self._entities = {}
        for id in observed.removed:
            self._entities.pop(id, None)
            self._orphans.pop(id, None)
        self._entities |= {entity.id: entity for entity in observed.entities}
        if not self._orphans:
            return observed
        returned = [entity for entity in observed.entities if self._orphans.pop(entity.id, None)]
        if observed.complete and self._clock.now() >= self._source_since + FORGET_AFTER:
            self._orphans = {}
        reported = {(reading.entity_id, reading.property) for reading in observed.observations}
        implied = [
            reading for reading in self._fresh_start(returned) if (reading.entity_id, reading.property) not in reported
        ]
        return replace(
            observed,
            entities=(*observed.entities, *(self._orphans.values() if observed.complete else ())),
            observations=(*observed.observations, *implied),
        )

    def _fresh_start(self, entities: Sequence[EntityV1]) -> Iterator[ObservationV1]:
        """What holds of entities that have just been described: they are available, and nothing is known of them."""
        now = self._clock.now()
        for entity in entities:
            for name in (name for name, spec in entity.properties.items() if not spec.event and name != AVAILABLE):
                yield ObservationV1(entity.id, name, None, now, EvidenceGrade.UNKNOWN)
            yield ObservationV1(entity.id, AVAILABLE, True, now)

    def _unsubscribe(self) -> None:
        self._wake = None

    def _ask(self, method: str, otherwise: object, *arguments: object) -> Any:
        with contextlib.suppress(ContractError):
            return self._supervisor.call_blocking("invoke", "providers", self.id, method, *arguments)
        return otherwise

    async def _read_streams(self, after: object) -> Any:
        with contextlib.suppress(ChannelClosed):
            return await self._supervisor.call("invoke", "providers", self.id, "read_streams", after)
        return ()
