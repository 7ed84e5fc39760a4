import asyncio
import socket

import pytest

from hub.control.accounts.access import Access
from hub.web.listener import Listener, answering
from integrations.simulator import Cover, Lamp, Lock, LuxSensor, MotionSensor, Thermostat
from tests.hub.web.client import HOSTILE, Client

HALL = """\
# Lit while someone passes.
[hall]
when      = "hall.occupancy"  # either sensor
maintain  = "hall.lights.on"
otherwise = "hall.lights.off"
linger    = "2m"
"""


@pytest.fixture
async def door(home):
    """An unclaimed hub with two rooms, and one goal."""
    hall = home.house.room("hall")
    Lamp(hall, "lamp"), MotionSensor(hall, "motion"), LuxSensor(hall, "lux"), Lock(hall, "lock")
    den = home.house.room("den")
    Lamp(den, HOSTILE), Thermostat(den, "radiator"), Cover(den, "blind")
    (home.directory / "goals").mkdir()
    (home.directory / "goals/house.toml").write_text(HALL)
    await home.start()
    async with asyncio.timeout(30):
        while len((await home.ask("devices.list"))["devices"]) < 9:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await home.ask("setup", activate=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with answering(home.hub, door := Listener(listener)):
            yield door


@pytest.fixture
async def stranger(door):
    async with Client(door.url) as client:
        yield client


@pytest.fixture
async def owner(home, door):
    async with Client(door.url) as client:
        client.http.cookie_jar.update_cookies({f"engine_session_{door.port}": Access(home.directory).open_session()})
        await client.get("/more")
        yield client


@pytest.fixture
async def program(home, door):
    token = (await home.ask("tokens.create", name="test"))["token"]
    async with Client(door.url, headers={"Authorization": f"Bearer {token}"}) as client:
        yield client
