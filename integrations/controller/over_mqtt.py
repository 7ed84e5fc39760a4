"""Links over a broker: the same frames, on `TOPIC/to` and `TOPIC/from`."""

import asyncio
import contextlib
import functools
from collections.abc import Sequence

from integrations.controller.board import Board
from integrations.wire.mqtt import Broker, MqttConnection
from integrations.wire.mqtt_packets import Message


class OverMqtt:
    """One connection to a broker, which carries the links of all boards that have a topic."""

    def __init__(self, broker: Broker, boards: Sequence[Board]) -> None:
        self._boards = {f"{board.settings.topic}/from": board for board in boards}
        self._serving: list[asyncio.Task[None]] = []
        self._connection = MqttConnection(broker, self._receive, on_subscribed=self._serve, on_down=self._lost)

    async def keep_up(self) -> None:
        """Keep the connection to the broker open until cancelled."""
        self._connection.subscribe(*self._boards)
        self._connection.start()
        try:
            await asyncio.Event().wait()
        finally:
            await self._connection.stop()
            await asyncio.gather(*self._cancel(), return_exceptions=True)

    def _serve(self) -> None:
        self._serving = self._serving or [
            asyncio.create_task(board.link.serve(functools.partial(self._publish, f"{board.settings.topic}/to")))
            for board in self._boards.values()
        ]

    def _lost(self, cause: str) -> None:
        self._cancel()
        for board in self._boards.values():
            board.lost(f"the broker at {self._connection.broker} cannot be reached: {cause}")

    def _cancel(self) -> list[asyncio.Task[None]]:
        serving = self._serving
        self._serving = []
        for task in serving:
            task.cancel()
        return serving

    def _receive(self, message: Message) -> None:
        if not message.retained and (board := self._boards.get(message.topic)):
            board.link.receive(message.payload)

    def _publish(self, topic: str, data: bytes) -> None:
        with contextlib.suppress(ConnectionError):  # the link sends it again, or gives up
            self._connection.publish(topic, data)
