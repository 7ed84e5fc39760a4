"""A lamp of the house as a dimmable Zigbee lamp, and the demo's stick."""

from collections.abc import Mapping
from contextlib import AsyncExitStack

from engine_sdk import AVAILABLE, Value
from integrations.simulator.appliances import Lamp
from integrations.simulator.as_conbee import ConBee
from integrations.simulator.device import Device
from integrations.simulator.house import House
from integrations.simulator.zigbee_node import BASIC, LEVEL, ON_OFF, ClusterCommand, Endpoint, Node

DIMMABLE_LIGHT = 0x0101


class ZigbeeLamp(Node):
    def __init__(self, lamp: Lamp, ieee: int = 0x00124B0000000001) -> None:
        endpoints = {1: Endpoint(DIMMABLE_LIGHT, [BASIC, ON_OFF, LEVEL])}
        super().__init__(ieee=ieee, manufacturer="Simulated", model=lamp.name, endpoints=endpoints)
        self.lamp = lamp
        self.reported(lamp, lamp.state())
        lamp.house.faces.append(self)

    def obey(self, command: ClusterCommand) -> None:
        if command.cluster == ON_OFF:
            self.lamp.command({"on": bool(command.command)})
        elif command.cluster == LEVEL:
            level = command.payload[0]
            self.lamp.command({"on": True, "brightness": level / 2.54} if level else {"on": False})

    def reported(self, device: Device, values: Mapping[str, Value]) -> None:
        if device is not self.lamp:
            return
        self.in_range = device.reachable
        if "on" in values:
            self.change(1, ON_OFF, {0: self.lamp.on})
        if "brightness" in values:
            self.change(1, LEVEL, {0: max(round(self.lamp.brightness * 2.54), 1)})
        if values.get(AVAILABLE):
            self.announce()

    def announced(self, device: Device) -> None: ...

    def happened(self, device: Device, values: Mapping[str, Value]) -> None: ...

    def rebooted(self, device: Device) -> None: ...


async def open_stick(port: int, running: AsyncExitStack) -> None:
    """A blank stick, and beside it a new lamp in pairing mode. No other face shows that lamp."""
    house = House()
    running.callback(house.close)
    stick = ConBee()
    stick.port = port
    stick.pair(ZigbeeLamp(Lamp(house.room("box"), "bulb")))
    await running.enter_async_context(stick)
