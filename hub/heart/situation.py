"""All that a step may look at. It changes none of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from engine_sdk import AutonomyModeV1, EntityV1, ExecutiveBrainV2, Handling, ReadingKey, WorldSnapshotV2
from hub.actors import Actor
from hub.commands.claims import ClaimBoard
from hub.commands.command import Parameters
from hub.commands.device import DeviceState
from hub.heart.protection import Protection
from hub.heart.record import Activation, StateToRestore
from hub.heart.traits import GoalTraits
from hub.plugins.registry import Registry
from hub.world.layout import Layout
from hub.world.scope import Scope


@dataclass(slots=True)
class GoalSituation:
    """The input of one step. It may look at nothing else, apart from the goal's own record."""

    activation: Activation
    actor: Actor
    scope: Scope
    snapshot: WorldSnapshotV2
    traits: GoalTraits
    protection: Protection
    mandate_fault: str | None
    mode: AutonomyModeV1
    house_paused: bool
    """Everyday goals are paused."""
    clock_trusted: bool
    woken_at: float
    """When the goal became due this step."""
    settling_until: float
    """The hub has just started, and until then a missing reading may simply be on its way."""
    devices: Mapping[str, DeviceState]
    handling: Callable[[EntityV1], Handling]
    claims: ClaimBoard
    saved_by_others: Callable[[str, str], Sequence[tuple[StateToRestore, bool]]]
    """Given an entity and this goal's id: what each other goal would put back, and whether its guard still holds."""
    spoke_at: Mapping[str, float]
    """By device."""
    layout: Layout
    registry: Registry
    executive: ExecutiveBrainV2

    @property
    def inputs(self) -> Sequence[ReadingKey]:
        return self.scope.inputs

    def restarts_anothers_run(self, entity_id: str, parameters: Parameters) -> bool:
        """Whether they would start what last ran for another goal. Only that goal would know when to stop it again."""
        device = self.devices.get(entity_id)
        entity = self.snapshot.entities.get(entity_id)
        last = device.last_run() if device and not device.duty.running else None
        if not (entity and last and last.actor_name != self.actor.name and self.handling(entity).must_be_stopped):
            return False
        return any(capability.runs(parameters) for capability in self.registry.capabilities(entity))

    def name(self, entity_id: str) -> str:
        if entity_id in self.snapshot.entities:
            return self.layout.called(entity_id)
        return self.activation.names.get(entity_id, entity_id)

    def reading_name(self, key: ReadingKey) -> str:
        if key[0] in self.snapshot.entities:
            return self.layout.reading_name(key)
        return f"{self.name(key[0])}.{key[1]}"
