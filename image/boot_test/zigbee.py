"""A simulated Zigbee stick with one plug in range. It waits on loopback, where QEMU's USB serial adapter finds it."""

import asyncio
import threading

from integrations.simulator.as_conbee import ConBee
from integrations.simulator.zigbee_node import BASIC, ON_OFF, Endpoint, Node

_SMART_PLUG = 0x0051


class ZigbeeStick:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    async def _start(self) -> None:
        endpoints = {1: Endpoint(_SMART_PLUG, [BASIC, ON_OFF])}
        self._plug = Node(
            ieee=1, manufacturer="Acme", model="Kettle", endpoints=endpoints, attributes={(1, ON_OFF, 0): False}
        )
        stick = ConBee()
        stick.form(bytes(range(16)))
        stick.pair(self._plug)
        await stick.start()
        self.port = stick.port

    @property
    def plug_is_on(self) -> bool:
        return bool(self._plug.attributes[1, ON_OFF, 0])

    def switch_plug_off(self) -> None:
        self._loop.call_soon_threadsafe(self._plug.change, 1, ON_OFF, {0: False})
