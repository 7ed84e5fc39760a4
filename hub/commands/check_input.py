"""What is known when a command is checked."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine_sdk import (
    AutonomyModeV1,
    EntityV1,
    Handling,
    WorldSnapshotV2,
)
from hub.authority.mandate import Mandate
from hub.commands.budgets import Spending
from hub.commands.claims import Claim
from hub.commands.command import Command
from hub.commands.device import DeviceState
from hub.plugins.registry import Capability
from hub.settings import DeviceSettings


@dataclass(slots=True)
class CheckInput:
    """All that the checks look at."""

    command: Command
    id: str
    name: str
    entity: EntityV1
    capability: Capability
    handling: Handling
    device: DeviceState
    limits: DeviceSettings
    snapshot: WorldSnapshotV2
    mandate: Mandate
    claim: Claim
    rivals: Sequence[Claim]
    spending: Spending
    interlock: str | None
    """The name of a reading that keeps goals from securing the entity."""
    mode: AutonomyModeV1
    mode_epoch: int
    clock_trusted: bool
    settled_at: float
