"""The real `engine` on one machine, and aiohomekit on another at the end of a cable. Run by test_controller.py."""

import asyncio
import base64
import contextlib
import json
import re
import sys
import uuid
from pathlib import Path

import pytest
from aiohomekit import AuthenticationError, HomeKitException, UnavailableError
from aiohomekit.characteristic_cache import CharacteristicCacheMemory
from aiohomekit.controller.ip.controller import IpController
from aiohomekit.model import Accessories
from aiohomekit.model.characteristics import CharacteristicsTypes as Types
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from zeroconf import IPVersion
from zeroconf.asyncio import AsyncServiceBrowser, AsyncZeroconf

from tests.support.daemon import NO_BROKER, Daemon
from tests.support.two_networks import HERE, HUB, hub_machine
from tests.support.zigbee import until

SETTINGS = f'{NO_BROKER}[simulator]\nstory = "none"\n[homekit]\n'
# Every logger passes on all that it is given, whatever level it has been set to.
LOG_EVERYTHING = "import logging\nlogging.Logger.isEnabledFor = lambda self, level: True\n"


@contextlib.asynccontextmanager
async def controlling():
    async with AsyncZeroconf([HERE], ip_version=IPVersion.V4Only) as mdns:
        browser = AsyncServiceBrowser(mdns.zeroconf, ["_hap._tcp.local."], handlers=[lambda **_: None])
        async with browser, IpController(char_cache=CharacteristicCacheMemory(), zeroconf_instance=mdns) as controller:
            yield controller


async def discover(controller, other_than=None):
    return await until(lambda: next((it for id, it in controller.discoveries.items() if id != other_than), None), 30)


async def pair(discovery, code):
    try:
        return await (await discovery.async_start_pairing("phone"))(code)
    finally:
        await discovery.close()


async def ids_of(pairing):
    """By the accessory's name and the characteristic's type."""
    accessories = Accessories.from_list(await pairing.list_accessories_and_characteristics())
    return {
        (accessory.name, characteristic.type): (accessory.aid, characteristic.iid)
        for accessory in accessories
        for service in accessory.services
        for characteristic in service.characteristics
    }


def reading(hub, name, property):
    entity = next(each for each in hub.ask("world.observe")["entities"] if each["name"] == name)
    return entity["observations"][property]["value"]


async def use(hub, pairing, ids, level, degrees):
    """It dims a lamp, sets a thermostat, and gets an event."""
    on, brightness = ids["Study lamp", Types.ON], ids["Study lamp", Types.BRIGHTNESS]
    assert await pairing.put_characteristics([(*on, True), (*brightness, level)]) == {}
    assert await pairing.put_characteristics([(*ids["Radiator", Types.TEMPERATURE_TARGET], degrees)]) == {}
    await until(lambda: reading(hub, "study_lamp", "brightness") == level, 30)
    await until(lambda: reading(hub, "radiator", "setpoint") == degrees, 30)
    assert await pairing.get_characteristics([brightness]) == {brightness: {"value": level}}
    events = []
    pairing.dispatcher_connect(events.append)
    await pairing.subscribe([brightness])
    assert hub.ask("devices.set", name="study_lamp", words=[f"brightness={level + 5}"])
    await until(lambda: {brightness: {"value": level + 5}} in events, 30)


def another_controller(pairing):
    key = Ed25519PrivateKey.generate()
    own = {"iOSDeviceLTSK": key.private_bytes_raw().hex(), "iOSDeviceLTPK": key.public_key().public_bytes_raw().hex()}
    return pairing.pairing_data | own | {"iOSPairingId": str(uuid.uuid4())}


async def refuses_strangers(hub, controller, pairing, ids, port):
    on = ids["Porch lamp", Types.ON]
    body = json.dumps({"characteristics": [{"aid": on[0], "iid": on[1], "value": True}]})
    reader, writer = await asyncio.open_connection(HUB, port)
    writer.write(f"PUT /characteristics HTTP/1.1\r\nHost: hub\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    assert b" 401 " in await reader.readline()
    idle = [await asyncio.open_connection(HUB, port) for _ in range(40)]
    await asyncio.wait_for(reader.read(), 30)  # the oldest is closed
    for each in writer, *(each for _, each in idle):
        each.close()

    # A member of the household is added, used and removed while it stays connected.
    data = another_controller(pairing)
    await pairing.add_pairing(data["iOSPairingId"], data["iOSDeviceLTPK"], "User")
    guest = type(pairing)(controller, data)
    assert await guest.get_characteristics([on]) == {on: {"value": False}}
    await pairing.remove_pairing(data["iOSPairingId"])
    await until(lambda: not guest.is_connected, 30)
    with pytest.raises(HomeKitException):
        await guest.put_characteristics([(*on, True)])
    with contextlib.suppress(AuthenticationError):  # of its last attempt to connect
        await guest.shutdown()
    assert reading(hub, "porch_lamp", "on") is False


def secrets_of(hub):
    stored = json.loads((hub.directory / "state/plugins/homekit/pairing.json").read_text())
    keys = [bytes.fromhex(each) for each in (stored["private_key"], *stored["paired_clients"].values())]
    spellings = (text for key in keys for text in (key.hex(), base64.b64encode(key).decode(), repr(key)[2:-1]))
    return [stored["setup_code"], stored["setup_code"].replace("-", ""), "X-HM://", *spellings]


async def main(hub):
    hub.start()
    shown = await asyncio.to_thread(lambda: json.loads(hub.engine("homekit", "--json")))
    code = shown["setup_code"]
    assert re.fullmatch(r"\d{3}-\d\d-\d{3}", code)
    async with controlling() as controller:
        discovery = await discover(controller)
        assert discovery.description.addresses == [HUB]
        id = discovery.description.id
        with pytest.raises(AuthenticationError):
            await pair(discovery, "111-22-333" if code != "111-22-333" else "333-22-111")
        assert not hub.json("homekit")["paired"]
        pairing = await pair(discovery, code)
        with pytest.raises(UnavailableError):
            await pair(discovery, code)
        await until(lambda: controller.discoveries[id].paired, 30)
        await until(lambda: hub.json("homekit")["accessories"], 30)
        ids = await ids_of(pairing)
        assert "Front lock" not in {name for name, _ in ids}
        await use(hub, pairing, ids, 40, 22.5)
        await refuses_strangers(hub, controller, pairing, ids, shown["port"])

        number = controller.discoveries[id].description.config_num
        assert hub.ask("grants.set", plugin="homekit", share=["front_lock"])
        await until(lambda: controller.discoveries[id].description.config_num > number, 30)
        ids = await ids_of(pairing)
        assert ("Front lock", Types.LOCK_MECHANISM_TARGET_STATE) in ids
        hub.engine("backup", backup := hub.directory.parent / "backup.zip")
        secrets = secrets_of(hub)

        await pairing.shutdown()
        hub.kill()
        hub.start()
        pairing = type(pairing)(controller, pairing.pairing_data)
        assert await ids_of(pairing) == ids
        await use(hub, pairing, ids, 70, 18)
        await pairing.shutdown()

        hub.engine("homekit", "reset", "--yes")
        assert not (await discover(controller, other_than=id)).paired
        secrets += secrets_of(hub)
        told = json.dumps(hub.ask("log", limit=1000)) + hub.engine("status")
        assert hub.stop() == 0

        hub.engine("restore", backup)
        hub.start()
        pairing = type(pairing)(controller, pairing.pairing_data)
        assert await ids_of(pairing) == ids
        await use(hub, pairing, ids, 20, 21)
        await pairing.remove_pairing(pairing.pairing_data["iOSPairingId"])  # the library would now print the code
        assert hub.json("homekit")["paired"] is False
    assert hub.stop() == 0
    assert "Using selector" in hub.log, "debug messages are logged"
    assert [each for each in secrets if each in hub.log + told] == [] and "Traceback" not in hub.log


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text(LOG_EVERYTHING)
    env = {"PYTHONPATH": str(folder / "site")}
    with hub_machine(folder) as program, Daemon(folder / "hub", SETTINGS, env, program) as hub:
        asyncio.run(main(hub))
