"""One attempt at the plugin boundary: the SDK's records, and the calls to executor and oracle."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from engine_sdk import (
    ContractError,
    EffectDeltaV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ProposedActionV1,
    WorldSnapshotV2,
)
from hub.commands.command import Command
from hub.commands.machine import CommandEvent, CommandState, On, Phase
from hub.commands.stored import StoredAttempt
from hub.plugins.hosted import PluginFault
from hub.plugins.registry import Capability
from hub.world.scope import Scope


@dataclass(slots=True, eq=False)
class Attempt:
    """What the dispatcher holds for a command while that is open."""

    state: CommandState
    command: Command | None
    """None for one that an earlier hub began."""
    proposal: ProposedActionV1
    scope: Scope
    before: WorldSnapshotV2
    receipt: ExecutionReceiptV2
    """Unknown until the executor has answered."""
    withdrawn: bool = False
    """Its actor has looked again, and no longer stands by it."""
    awaited: bool = False
    """Another command waits for this one to leave."""
    task: asyncio.Task[None] | None = None
    timer_at: float = math.inf
    had_timer: bool = False
    watchers: list[asyncio.Future[None]] = field(default_factory=list)
    """Done at the next change of `state`."""
    result: str = ""
    """As the journal has it, once the attempt has ended."""

    def stored(self) -> StoredAttempt:
        return StoredAttempt(self.proposal, tuple(self.before.observations.values()), self.before.now, self.receipt)

    def cancel(self) -> None:
        if self.task and self.task is not asyncio.current_task():
            self.task.cancel()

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

    def receipt_event(self, now: float) -> CommandEvent:
        receipt = self.receipt
        kind = _BY_RECEIPT.get(receipt.state, On.ACCEPTED) if receipt.state.terminal else On.TASK_RUNS
        if kind is On.RECEIPT_LOST and receipt.external_handle and self.state.traits.task:
            kind = On.TASK_RUNS
        return CommandEvent(kind, now, receipt.error or "", takes=receipt.takes_seconds)

    def ruling(self, capability: Capability, after: WorldSnapshotV2) -> EffectDeltaV1:
        try:
            delta = capability.judge.call(capability.oracle.reconcile, self.proposal, self.before, self.receipt, after)
        except (PluginFault, ContractError) as fault:
            return EffectDeltaV1(None, detail=str(fault))
        return delta if isinstance(delta, EffectDeltaV1) else EffectDeltaV1(None, detail="the oracle gave no ruling")


_BY_RECEIPT = {ExecutionStateV2.FAILED: On.REFUSED, ExecutionStateV2.UNKNOWN: On.RECEIPT_LOST}


def ruling_event(ruling: EffectDeltaV1, state: CommandState, now: float) -> CommandEvent:
    if ruling.provisional and now < state.deadline and state.phase is not Phase.IN_DOUBT:
        return CommandEvent(On.PROVISIONAL, now)
    if ruling.achieved is None:
        return CommandEvent(On.NO_EVIDENCE, now, ruling.detail)
    return CommandEvent(On.ACHIEVED if ruling.achieved else On.NO_EFFECT, now, ruling.detail)


def _identity(receipt: ExecutionReceiptV2) -> tuple[str, str]:
    return receipt.request_id, receipt.authorization_id


def _unknown(expected: ExecutionReceiptV2, why: str) -> ExecutionReceiptV2:
    # The handle stays: a poll that failed says nothing of the task.
    return ExecutionReceiptV2(*_identity(expected), ExecutionStateV2.UNKNOWN, why, expected.external_handle)
