"""The `controller` integration as a plugin."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine_sdk import (
    DirectController,
    Mirror,
    Plugin,
    PluginContext,
    ReadingKey,
    StreamCursor,
    StreamSpan,
    load_static_manifest,
)
from firmware_bridge.serial_line import keep_open
from integrations.controller.arm import ArmOracle, ArmSpecialist
from integrations.controller.board import Board
from integrations.controller.channels import ARM, TARGET
from integrations.controller.executor import JobExecutor
from integrations.controller.settings import configured_boards

if TYPE_CHECKING:
    from engine_sdk.flows import FlowRequest, OperationRequest, Result, Step


class BoardProvider(Mirror):
    """The provider for all controller boards. It also fills the roles `Streamer`, `Describer` and `Tap`."""

    def __init__(self, plugin_id: str) -> None:
        super().__init__("controller.boards", plugin_id, TARGET)
        self.boards: dict[str, Board] = {}
        """By the id of the board's own entity."""

    def board_of(self, entity_id: str) -> Board | None:
        return next((board for board in self.boards.values() if entity_id in board.channels), None)

    async def read_streams(self, after: Mapping[ReadingKey, StreamCursor]) -> Sequence[StreamSpan]:
        return [span for board in self.boards.values() for span in board.spans(after)]

    def describe(self, entity_id: str) -> Mapping[str, Any]:
        board = self.board_of(entity_id)
        return board.describe_channel(entity_id) if board else self.boards[entity_id].describe()

    def traffic(self, entity_id: str, after: int) -> Sequence[Mapping[str, Any]]:
        return (self.board_of(entity_id) or self.boards[entity_id]).traffic(after)


class Controllers(Plugin):
    """The plugin: it keeps a serial or MQTT link open to each board in the settings."""

    def __init__(self) -> None:
        manifest = load_static_manifest(Path(__file__).parent)
        self._mirror = BoardProvider(manifest.id)
        self._lines: list[asyncio.Task[None]] = []
        super().__init__(
            manifest,
            providers=[self._mirror],
            controllers=[DirectController("controller.controller", manifest.id, (*manifest.implements, ARM))],
            executors=[JobExecutor(manifest.id, self._mirror.board_of)],
            oracles=[ArmOracle()],
            specialists=[ArmSpecialist()],
        )

    async def start(self, context: PluginContext) -> None:
        def report_health() -> None:
            context.report_health(
                "; ".join(f"{board.name}: {board.problem}" for board in boards if board.problem) or None
            )

        named = configured_boards(context.settings, context.hub_dir)
        boards = [Board(board_settings, self._mirror, context, report_health) for board_settings in named]
        self._mirror.boards = {board.id: board for board in boards}
        if remote := [board for board in boards if board.settings.topic]:
            from integrations.controller.over_mqtt import OverMqtt
            from integrations.wire.mqtt_settings import configured_broker

            broker = configured_broker(context.settings.get("mqtt", {}), context.hub_dir, "controller.mqtt")
            self._lines.append(asyncio.create_task(OverMqtt(broker, remote).keep_up()))
        for board in boards:
            if port := board.settings.port:
                self._lines.append(asyncio.create_task(keep_open(port, board.settings.baud, board.link, board.lost)))

    async def run_flow(self, request: "FlowRequest") -> "Step":
        from integrations.controller import setup

        return await setup.run_flow(request, self._by_name())

    async def run_operation(self, request: "OperationRequest") -> "Result":
        from integrations.controller import setup

        return await setup.run_operation(request, self._by_name())

    def _by_name(self) -> dict[str, Board]:
        return {board.name: board for board in self._mirror.boards.values()}

    async def stop(self) -> None:
        """Jobs are left to their leases, so that a restart of the hub disturbs nothing."""
        for line in self._lines:
            line.cancel()
        await asyncio.gather(*self._lines, return_exceptions=True)
