"""Each kind of device, and what counts as its word. A process takes seconds to start, so each test tries many."""

import asyncio
import struct

import pytest

from integrations.simulator.zigbee_node import COLOR, COVER, LEVEL, LOCK, ON_OFF, POWER, Endpoint, Node
from tests.support.zigbee import address_of, device, lamp, until

pytestmark = pytest.mark.peers

THERMOSTAT, TEMPERATURE, IAS_ZONE, SIREN, METER, TUYA = 0x0201, 0x0402, 0x0500, 0x0502, 0x0B04, 0xEF00


def plug(ieee, **options):
    meter = {(1, METER, 0x050B): 0, (1, METER, 0x0604): 1, (1, METER, 0x0605): 10}
    return device(ieee, 0x0051, [ON_OFF, METER], {(1, ON_OFF, 0): False} | meter, **options)


def radiator(ieee, **options):
    held = {0x00: 1850, 0x12: 2000, 0x1B: 2, 0x1C: 0, 0x15: 500, 0x16: 3000}
    attributes = {(1, THERMOSTAT, id): value for id, value in held.items()}
    return device(ieee, 0x0301, [THERMOSTAT], attributes, on_battery=True, **options)


def tuya_relay(ieee):
    """It has no real cluster for its relay, and speaks in data points."""
    endpoints = {1: Endpoint(0x0051, [0, 4, 5, 10, TUYA], [0x19])}
    return Node(ieee=ieee, manufacturer="_TZE200_7tdtqgwv", model="TS0601", endpoints=endpoints)


async def test_each_kind_takes_commands_and_gives_readings_in_our_units(home):
    await home.start_with(await home.plug_in())
    nodes = {
        "bulb": lamp(1),
        "mute": lamp(2, reports=False),
        "socket": plug(3),
        "blind": device(4, 0x0202, [COVER], {(1, COVER, 0): 8, (1, COVER, 8): 100, (1, COVER, 9): 0}),
        "bolt": device(5, 0x000A, [LOCK], {(1, LOCK, 0): 2}, on_battery=True),
        "valve": radiator(6),
        "horn": device(7, 0x0403, [SIREN], {}),
        "door": device(
            8, 0x0402, [POWER, IAS_ZONE, TEMPERATURE], {(1, IAS_ZONE, 1): 0x15}, on_battery=True, lacks=set()
        ),
    }
    await home.pair(**nodes)
    bulb, mute, socket, blind, bolt, valve, horn, door = nodes.values()
    assert await home.value("door.opening") is None, "it has not said yet"

    valve.answers_after = 2
    asked = {
        "bulb": "brightness=50 color_temperature=4000",
        "mute": "color=#ff8000",
        "socket": "on",
        "blind": "position=30",
        "bolt": "locked",
        "valve": "mode=heat setpoint=21.5",
    }
    assert await asyncio.gather(*(home.set(*each) for each in asked.items())) == ["reported"] * len(asked)
    assert [bulb.attributes[1, *key] for key in ((ON_OFF, 0), (LEVEL, 0), (COLOR, 7))] == [True, 127, 250]
    assert [await home.value(f"mute.{name}") for name in ("on", "color", "color_temperature")] == [
        True,
        "#ff8000",
        None,
    ]
    assert mute.attributes[1, COLOR, 3] > 0.55 * 65535
    assert (blind.attributes[1, COVER, 8], bolt.attributes[1, LOCK, 0]) == (70, 1)
    assert (valve.attributes[1, THERMOSTAT, 0x1C], valve.attributes[1, THERMOSTAT, 0x12]) == (4, 2150)

    socket.change(1, METER, {0x050B: 1234})
    door.press(1, IAS_ZONE, 0, bytes([1, 0, 0, 0, 0, 0]))
    door.change(1, POWER, {0x21: 25})
    door.change(1, TEMPERATURE, {0: -550})
    bolt.change(1, LOCK, {0: 0})
    shown = {"socket.power": 123.4, "door.opening": True, "door.battery": 12.5, "door.temperature": -5.5}
    for name, value in (shown | {"bolt.locked": None, "valve.temperature": 18.5}).items():
        await home.shows(name, value)
    door.change(1, TEMPERATURE, {0: -0x8000})
    await home.shows("door.temperature", None)
    listed = {each["address"]: each for each in (await home.runs())["devices"]}[address_of(door)]
    assert (listed["battery"], listed["link_quality"]) == (12.5, 200)

    assert await home.set("horn.default_siren_tone", "value=Fire") == "reported"
    await home.restart(down_for=0.1)
    await home.shows("door.opening", True, within=90)
    await home.shows("horn.available", True)
    sounding = asyncio.create_task(home.set("horn", "on"))
    warning = await until(lambda: next((each for each in horn.commands if each.cluster == SIREN), None))
    assert (warning.payload[0] >> 4, struct.unpack_from("<H", warning.payload, 1)[0]) == (2, 900)
    await home.shows("horn.on", True)
    assert (await home.seen("horn.on"))["grade"] == "INFERRED"
    sounding.cancel()


async def test_what_acknowledges_and_does_nothing_is_not_confirmed(home):
    await home.start_with(await home.plug_in())
    nodes = {"bulb": lamp(1), "socket": plug(2), "valve": radiator(3), "relay": tuya_relay(4)}
    await home.pair(**nodes)
    relay = nodes["relay"]
    relay.press(1, TUYA, 2, bytes([0, 1, 1, 1, 0, 1, 0]))
    await home.shows("relay.on", False)
    for node in nodes.values():
        node.obeys = False
    wishes = ("bulb.on", "socket.on", "valve.setpoint == 25", "relay.on")
    await home.activate("".join(f'[wish{n}]\nmaintain = "{wish}"\n' for n, wish in enumerate(wishes)))

    seen = set()

    async def look():
        seen.update([(name, await home.value(name)) for name in ("bulb.on", "socket.on", "valve.setpoint", "relay.on")])
        return all(nodes[name].commands for name in ("bulb", "socket", "relay"))

    await until(look)
    for _ in range(40):
        await asyncio.sleep(0.1)
        await look()
    assert seen == {("bulb.on", False), ("socket.on", False), ("valve.setpoint", 20), ("relay.on", False)}
    assert not {"reported", "measured"} & set(await home.outcomes())

    await home.restart(down_for=0.1)
    await home.shows("relay.available", True, within=90)
    guessed = await home.seen("relay.on")
    assert guessed["grade"] != "OBSERVED", "zha's cache has its guess"
    relay.press(1, TUYA, 2, bytes([0, 2, 1, 1, 0, 1, 1]))

    async def is_kept():
        return await home.status("wish3") == "monitoring"

    await until(is_kept)
