"""One attempt, from its recorded intent to the oracle's ruling."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from engine_sdk import (
    ContractError,
    EffectDeltaV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ObservationV1,
    ProposedActionV1,
    WorldSnapshotV2,
)
from hub.heart.tracks import Effort
from hub.plugins.hosted import PluginFault
from hub.plugins.registry import Capability
from hub.world.scope import Scope


@dataclass(frozen=True, slots=True)
class Keepsake:
    """What a later hub needs to finish an attempt that must not simply be made again."""

    proposal: ProposedActionV1
    before: tuple[ObservationV1, ...]
    before_at: float
    deadline: float
    receipt: ExecutionReceiptV2


@dataclass(slots=True)
class Flight:
    effort: Effort
    proposal: ProposedActionV1
    scope: Scope
    before: WorldSnapshotV2
    deadline: float
    receipt: ExecutionReceiptV2
    """Unknown until the executor has answered."""
    done: asyncio.Future[dict[str, Any]]
    """Its outcome, as the journal has it."""
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    answered_at: float = math.inf
    withdrawn: bool = False
    """Its goal has stepped since, and no longer allows it."""
    contested: bool = False
    """A goal stepped while the intent was being recorded, and waits for its turn."""
    task: asyncio.Task[None] | None = None

    def keepsake(self) -> Keepsake:
        before = tuple(self.before.observations.values())
        return Keepsake(self.proposal, before, self.before.now, self.deadline, self.receipt)

    async def exchange(
        self, capability: Capability, seconds: float, method: Callable[..., Awaitable[object]], *args: object
    ) -> None:
        """Ask the executor for a receipt. Whatever goes wrong on the way makes it an unknown one."""
        expected = self.receipt
        try:
            receipt = await capability.owner.run(seconds, method, *args)
        except PluginFault as fault:
            self.receipt = _unknown(expected, str(fault))
            return
        if not isinstance(receipt, ExecutionReceiptV2) or _identity(receipt) != _identity(expected):
            self.receipt = _unknown(expected, "the executor gave a receipt for something else")
        elif not receipt.state.terminal and not receipt.external_handle:
            self.receipt = _unknown(expected, "the executor took on a task without a handle")
        else:
            self.receipt = receipt

    def ruling(self, capability: Capability, after: WorldSnapshotV2) -> EffectDeltaV1:
        try:
            delta = capability.judge.call(capability.oracle.reconcile, self.proposal, self.before, self.receipt, after)
        except (PluginFault, ContractError) as fault:
            return EffectDeltaV1(None, detail=str(fault))
        return delta if isinstance(delta, EffectDeltaV1) else EffectDeltaV1(None, detail="the oracle gave no ruling")


def _identity(receipt: ExecutionReceiptV2) -> tuple[str, str]:
    return receipt.request_id, receipt.authorization_id


def _unknown(expected: ExecutionReceiptV2, why: str) -> ExecutionReceiptV2:
    # The handle stays: a poll that failed says nothing of the task.
    return ExecutionReceiptV2(*_identity(expected), ExecutionStateV2.UNKNOWN, why, expected.external_handle)
