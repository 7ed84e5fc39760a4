"""Hands jobs to the boards. A task's handle holds all that a later hub needs to ask after it."""

import json
from collections.abc import Callable
from dataclasses import astuple, dataclass

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    ContractError,
    ExecutionReceiptV2,
    ExecutionStateV2,
    InvocationModeV2,
)
from firmware_bridge.link import LinkLost
from firmware_bridge.messages import Code, Job, JobStatus, Stop
from integrations.controller import words
from integrations.controller.board import Board

_STATES = {
    JobStatus.RUNNING: ExecutionStateV2.RUNNING,
    JobStatus.DONE: ExecutionStateV2.SUCCEEDED,
    JobStatus.STOPPED: ExecutionStateV2.CANCELLED,
}


@dataclass(frozen=True, slots=True)
class _Handle:
    request_id: str
    authorization_id: str
    entity_id: str
    boot: int
    job: int

    def receipt(self, state: ExecutionStateV2, error: str | None = None) -> ExecutionReceiptV2:
        return ExecutionReceiptV2(self.request_id, self.authorization_id, state, error, json.dumps(astuple(self)))


@dataclass
class JobExecutor:
    """Sends each request to its board as a job, and follows those that take time."""

    plugin_id: str
    board_of: Callable[[str], Board | None]
    """The one that has this entity as a channel."""
    id: str = "controller.executor"

    async def dispatch(self, request: ActionRequestV1, authorization: AuthorizationV1) -> ExecutionReceiptV2:
        def receipt(state: ExecutionStateV2, error: str | None = None) -> ExecutionReceiptV2:
            return ExecutionReceiptV2(request.id, authorization.id, state, error)

        board = self.board_of(request.entity_id)
        if not authorization.covers(request):
            return receipt(ExecutionStateV2.FAILED, "the authorization is for another request")
        if not (board and board.welcome):
            return receipt(ExecutionStateV2.FAILED, "no controller has that channel")
        try:
            job = board.request(request.entity_id, request.parameters)
        except ContractError as error:
            return receipt(ExecutionStateV2.FAILED, str(error))
        handle = None
        if isinstance(job, Job) and request.invocation_mode is InvocationModeV2.TASK:
            handle = _Handle(request.id, authorization.id, request.entity_id, board.welcome.boot, job.job)
        try:
            result = await board.link.command(job)
        except LinkLost as lost:
            why = f"the controller {board.name} may not have heard: {lost}"
            return (handle.receipt if handle else receipt)(ExecutionStateV2.UNKNOWN, why)
        if result.code is not Code.OK:
            return receipt(ExecutionStateV2.FAILED, words.refusal(result))
        return handle.receipt(ExecutionStateV2.RUNNING) if handle else receipt(ExecutionStateV2.SUCCEEDED)

    async def poll(self, external_handle: str) -> ExecutionReceiptV2:
        """The board reports each job's end, and repeats it with every renewal, so there is no need to ask."""
        handle = _Handle(*json.loads(external_handle))
        board = self.board_of(handle.entity_id)
        state = board.states.get(board.channels[handle.entity_id].channel) if board and board.link.up else None
        if not (board and board.welcome and state):
            return handle.receipt(ExecutionStateV2.UNKNOWN, "its controller is not connected")
        if board.welcome.boot != handle.boot:
            return handle.receipt(ExecutionStateV2.FAILED, "its controller restarted meanwhile")
        if state.job != handle.job:
            return handle.receipt(ExecutionStateV2.FAILED, "its controller never took the job")
        return handle.receipt(_STATES.get(state.status, ExecutionStateV2.FAILED), words.ending(state))

    async def cancel(self, external_handle: str) -> ExecutionReceiptV2:
        handle = _Handle(*json.loads(external_handle))
        receipt = await self.poll(external_handle)
        if receipt.state is not ExecutionStateV2.RUNNING or not (board := self.board_of(handle.entity_id)):
            return receipt
        try:
            await board.link.command(Stop(board.channels[handle.entity_id].channel, 0))
        except LinkLost as lost:
            return handle.receipt(ExecutionStateV2.UNKNOWN, str(lost))
        return await self.poll(external_handle)
