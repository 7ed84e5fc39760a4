"""The same contract for Zigbee. It runs in a process of its own, and so on real time."""

import asyncio

import pytest

from integrations.simulator import Lamp
from integrations.simulator.as_zigbee import ZigbeeLamp
from tests.integrations.contract.test_contract import Contract
from tests.support.zigbee import ZigbeeHome

pytestmark = pytest.mark.peers


class ZigbeeRig:
    plugin = "zigbee"

    def __init__(self, lan):
        self.lan = lan
        self.lamp = Lamp(lan.house.room("hall"), "lamp", brightness=40)
        self.node = ZigbeeLamp(self.lamp)

    async def go_away(self):
        await self.lan.stick.stop()

    async def come_back(self):
        await self.lan.stick.start()

    async def move(self):
        self.lan.stick.admit(self.node)
        self.node.announce()
        await asyncio.sleep(0.5)

    async def confirm(self):
        pass


class PairedHome(ZigbeeHome):
    notes_of_pairing = 0

    async def notes(self):
        return (await super().notes())[self.notes_of_pairing :]


@pytest.fixture
async def lan(tmp_path):
    lan = PairedHome(tmp_path)
    yield lan
    await lan.close()


@pytest.fixture
async def rig(lan):
    rig = ZigbeeRig(lan)
    await lan.start_with(await lan.plug_in())
    await lan.pair(lamp=rig.node)
    await lan.shows("lamp.on", False)
    lan.notes_of_pairing = len(await lan.notes())
    return rig


class TestZigbee(Contract):
    pass
