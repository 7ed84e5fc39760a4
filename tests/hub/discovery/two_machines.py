"""The devices' side of test_in_namespaces.py."""

import asyncio
import sys
from pathlib import Path

from zeroconf.asyncio import AsyncServiceBrowser, AsyncZeroconf

from engine_sdk import Announcement
from integrations.simulator import House, Load, MotionSensor, PowerMeter, Relay
from integrations.simulator.as_homey import HomeyServer
from integrations.simulator.as_shelly import ShellyServer
from integrations.simulator.over_mqtt import MqttDevices
from tests.support.daemon import Daemon, eventually
from tests.support.mosquitto import Mosquitto, until
from tests.support.two_networks import HERE, HUB, hub_machine, ip, service

GOAL = """
    [warm]
    when      = "workshop.occupancy and house_meter.power < 3000"
    maintain  = "heater.on"
    otherwise = "heater.off"
"""


def listed(hub, section):
    return {each["plugin"] or each["kind"]: each for each in hub.ask("discovery.list")[section]}


def adopt_both(hub):
    eventually(lambda: len(listed(hub, "found")) == 3)
    assert "MQTT broker" in (table := hub.engine("discover")) and "Simulated Homey" in table
    found = listed(hub, "found")
    for plugin, secret in ("homey", "the-key"), ("shelly", "the password"):
        (hub.directory / "typed").write_text(f"{secret}\r\n", encoding="utf-8-sig")
        assert "Adopted" in hub.engine("discover", "adopt", found[plugin]["name"], "--key-file", "typed")
    hub.activate(GOAL)


def confirm_moves(hub):
    for plugin, address in ("homey", "10.77.0.21"), ("shelly", "10.77.0.22"):
        eventually(lambda plugin=plugin: listed(hub, "adopted")[plugin]["moved_to"])
        assert "is now at" in hub.engine("discover", "confirm", listed(hub, "adopted")[plugin]["name"], address)


async def move(server, mdns, host):
    await server.stop()
    ip(f"addr del {server.host}/24 dev cable")
    ip(f"addr add {host}/24 dev cable")
    server.host = host
    await server.start()
    await mdns.async_update_service(service(server.announcement))


async def play(hub, broker):
    house = House()
    room = house.room("workshop")
    motion, heater = MotionSensor(room, "motion", clears_after=0.1), Relay(room, "heater", load=1000)
    oven = Load(house, "oven")
    PowerMeter(house, "house_meter")
    del house.devices["motion"], house.devices["heater"]  # so that only the meter is on MQTT
    homey = HomeyServer([motion], "the-key", host="10.77.0.11", port=80)
    shelly = ShellyServer([heater], "the password", host="10.77.0.12", port=80)
    for server in homey, shelly:
        ip(f"addr add {server.host}/24 dev cable")
    pages = []
    async with homey, shelly, MqttDevices(house, "127.0.0.1", broker.port), AsyncZeroconf([HERE]) as mdns:
        AsyncServiceBrowser(mdns.zeroconf, "_http._tcp.local.", [lambda name, **_: pages.append(name)])
        announcements = homey.announcement, shelly.announcement, Announcement(f"{HERE}:1883", "broker", "_mqtt._tcp")
        await asyncio.gather(*(mdns.async_register_service(service(each)) for each in announcements))
        await asyncio.to_thread(hub.start)
        await asyncio.to_thread(eventually, lambda: len(listed(hub, "found")) == 3)
        assert not homey.requests and not shelly.requests
        await asyncio.to_thread(adopt_both, hub)

        room.enter()
        await until(lambda: heater.on, 60)
        await asyncio.gather(move(homey, mdns, "10.77.0.21"), move(shelly, mdns, "10.77.0.22"))
        await asyncio.to_thread(confirm_moves, hub)
        oven.load = 2500
        await until(lambda: not heater.on, 90)
        oven.load = 0
        await until(lambda: heater.on, 90)
        room.leave()
        await until(lambda: not heater.on, 60)
        adopted = await asyncio.to_thread(listed, hub, "adopted")
        assert [adopted[each]["address"] for each in ("homey", "shelly")] == ["http://10.77.0.21", "http://10.77.0.22"]

        page = await mdns.async_get_service_info("_http._tcp.local.", (await until(lambda: pages))[0])
        assert page.name.startswith("Engine Hub") and (page.parsed_addresses(), page.port) == ([HUB], 8420)
        assert await asyncio.to_thread(hub.stop) == 0
    assert "Traceback" not in hub.log and "the-key" not in hub.log


def main(folder):
    with hub_machine(folder) as program, Daemon(folder / "hub", program=program) as hub:
        (hub.directory / "engine.toml").write_text(f'[web]\nhost = "0.0.0.0"\n\n[mqtt]\nhost = "{HERE}"\n')
        with Mosquitto(folder / "broker", options=[f"listener 1883 {HERE}"]) as broker:
            try:
                asyncio.run(play(hub, broker))
            finally:
                print(hub.log)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
