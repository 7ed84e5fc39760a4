"""The demo's outbuilding, whose devices are behind a Homey, a Shelly and WLED on loopback."""

from collections.abc import Sequence
from contextlib import AsyncExitStack

from integrations.simulator.appliances import Lamp, Relay
from integrations.simulator.as_homey import HomeyServer
from integrations.simulator.as_shelly import ShellyServer
from integrations.simulator.as_wled import WledServer
from integrations.simulator.house import House, Room
from integrations.simulator.sensors import MotionSensor, Thermometer

HOMEY_KEY = "simulated"


async def open_workshop(ports: Sequence[int], running: AsyncExitStack) -> Room:
    """Open the workshop. It is a house of its own, so that no other face shows its devices a second time."""
    house = House(outside_temperature=10)
    running.callback(house.close)
    room = house.room("workshop", temperature=16)
    behind_homey = [
        MotionSensor(room, "workshop_motion", clears_after=1, battery=88),
        Thermometer(room, "workshop_thermometer", battery=61),
        Relay(room, "compressor", load=900, meter=True),
    ]
    extractor = Relay(room, "extractor", load=120, meter=True, has_timer=True)
    homey, shelly, wled = ports
    for server in (
        HomeyServer(behind_homey, HOMEY_KEY, port=homey),
        ShellyServer([extractor], port=shelly),
        WledServer(Lamp(room, "bench_strip", max_watts=18), port=wled),
    ):
        await running.enter_async_context(server)
    return room
