"""Stand-ins for the roles that carry a command, when the plugin is in another process."""

from dataclasses import dataclass
from typing import cast

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    CapabilitySpecV2,
    EffectDeltaV1,
    ExecutionReceiptV2,
    ExecutionStateV2,
    ProposedActionV1,
    WorldSnapshotV2,
)
from engine_sdk.process.channel import ChannelClosed
from hub.plugins.process.supervisor import Supervisor


@dataclass
class _RemoteRole:
    id: str
    plugin_id: str
    supported_families: tuple[str, ...]
    supervisor: Supervisor


class RemoteController(_RemoteRole):
    def concretize(
        self, proposal: ProposedActionV1, snapshot: WorldSnapshotV2, capability: CapabilitySpecV2
    ) -> ActionRequestV1:
        call = "controllers", self.id, "concretize", proposal, snapshot, capability
        return cast(ActionRequestV1, self.supervisor.call_blocking("invoke", *call))


class RemoteOracle(_RemoteRole):
    def reconcile(
        self,
        proposal: ProposedActionV1,
        pre_state: WorldSnapshotV2,
        receipt: ExecutionReceiptV2,
        post_state: WorldSnapshotV2,
    ) -> EffectDeltaV1:
        call = "oracles", self.id, "reconcile", proposal, pre_state, receipt, post_state
        return cast(EffectDeltaV1, self.supervisor.call_blocking("invoke", *call))


class RemoteExecutor(_RemoteRole):
    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        """Send a command to the process that runs now, or fail it. If that process dies, the outcome is unknown."""
        channel = self.supervisor.channel
        if channel is None or not channel.is_open:
            return ExecutionReceiptV2(
                request.id, authorization.id, ExecutionStateV2.FAILED, "its plugin's process is not running"
            )
        try:
            return cast(ExecutionReceiptV2, await channel.call("dispatch", self.id, request, authorization))
        except ChannelClosed:
            return ExecutionReceiptV2(
                request.id, authorization.id, ExecutionStateV2.UNKNOWN, "its plugin's process ended before it answered"
            )

    async def poll(self, external_handle: str) -> ExecutionReceiptV2:
        call = "executors", self.id, "poll", external_handle
        return cast(ExecutionReceiptV2, await self.supervisor.call("invoke", *call))

    async def cancel(self, external_handle: str) -> ExecutionReceiptV2:
        call = "executors", self.id, "cancel", external_handle
        return cast(ExecutionReceiptV2, await self.supervisor.call("invoke", *call))
