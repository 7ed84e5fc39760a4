"""What arrives from each kind of endpoint, what it is sent, and what its word is worth."""

import asyncio
import itertools

import pytest

from hub.errors import Refusal
from integrations.matter.node import MatterNode
from integrations.matter.parts import parts_of
from tests.integrations.contract.test_contract import comes_true
from tests.support.matter import Failure, endpoint, node

pytestmark = pytest.mark.virtual

PLUG = endpoint(1, 0x10A, {"6/0": False, "6/16387": None, "3/0": 0, "144/8": 12500, "145/1": {"0": 2_500_000}})
XY_LAMP = endpoint(
    1, 0x10D, {"6/0": False, "8/0": 254, "768/65532": 24, "768/3": 1, "768/4": 1, "768/7": 250, "768/8": 2}
)
CONDITIONER = endpoint(
    1,
    0x72,
    {"6/0": False, "513/65532": 35, "513/28": 3, "513/17": 2400, "513/18": 1900, "514/0": 0, "514/1": 2, "514/2": 0},
)
VENETIAN = endpoint(1, 0x202, {"258/65532": 23, "258/10": 0, "258/14": 2500, "258/15": 10000})
LOCK = endpoint(1, 0x0A, {"257/0": 2, "257/3": 1})
VALVE = endpoint(1, 0x42, {"129/65532": 2, "129/4": 0, "129/6": 0})
AIR = endpoint(1, 0x2C, {"91/0": 2, "1037/0": 812.0, "1037/8": 0, "1066/0": 0.012, "1066/8": 3, "1027/0": 1013})
ALARM = endpoint(1, 0x76, {"92/1": 2, "92/2": 0, "92/3": 0, "47/12": 101})
MODES = endpoint(1, 0x27, {"80/0": "Sensitivity", "80/2": [{"0": "Low", "1": 4}, {"0": "High", "1": 7}], "80/3": 7})


def key(id, features, *tags):
    return endpoint(
        id, 0x0F, {"59/0": 2, "59/65532": features, "29/4": [{"1": each[0], "2": each[1]} for each in tags]}
    )


def bridged(id, name, device_type, attributes, parts=()):
    return endpoint(id, device_type, {"57/5": name, "57/17": True, "57/18": f"u-{name}", **attributes}, parts)


async def start_with(lan, server, *endpoints, goals=""):
    server.nodes[2] = node("thing", *endpoints)
    await lan.start(goals)


async def entities(lan):
    return {each["name"]: each for each in (await lan.ask("world.observe"))["entities"]}


@pytest.mark.parametrize(
    ("described", "readings"),
    [
        (PLUG, {"on": False, "power": 12.5, "energy": 2.5, "value": "previous"}),
        (XY_LAMP, {"brightness": 100, "color_temperature": 4000, "color": None}),
        (CONDITIONER, {"mode": "off", "setpoint": 19}),
        (VENETIAN, {"open": True, "position": 75, "tilt": 0}),
        (LOCK, {"locked": False, "door": False}),
        (endpoint(1, 0x0A, {"257/0": 0}), {"locked": None}),
        (AIR, {"air_quality": "fair", "carbon_dioxide": 812, "pm25": 12, "pressure": 1013}),
        (ALARM, {"smoke": True, "carbon_monoxide": False, "battery": 50.5}),
        (MODES, {"value": "High"}),
        (endpoint(1, 0x15, {"69/0": False}), {"open": True}),
        (endpoint(1, 0x43, {"69/0": False}), {"moisture": False}),
        (endpoint(1, 0x302, {"1026/0": None, "1024/0": 0}), {"temperature": None, "illuminance": 0}),
    ],
)
async def test_readings_arrive_in_our_units(lan, server, described, readings):
    await start_with(lan, server, described)
    assert {name: await lan.value(f"thing.{name}") for name in readings} == readings


@pytest.mark.parametrize(
    ("described", "words", "sent"),
    [
        (XY_LAMP, "color=#ff0000", [("MoveToColor", {"colorX": 45941}), ("On", {})]),
        (XY_LAMP, "brightness=1 transition=3", [("MoveToLevelWithOnOff", {"level": 3, "transitionTime": 30})]),
        (CONDITIONER, "mode=cool setpoint=22.5", [("On", {}), ("1/513/28", 3), ("1/513/17", 2250)]),
        (VENETIAN, "tilt=30", [("GoToTiltPercentage", {"tiltPercent100thsValue": 7000})]),
        (VALVE, "position=40", [("Open", {"targetLevel": 40})]),
    ],
)
async def test_commands_leave_in_its_units_and_an_acknowledgement_confirms_nothing(lan, server, described, words, sent):
    await start_with(lan, server, described)
    with pytest.raises(Refusal):
        await lan.set("thing", words)
    assert len(server.orders) >= len(sent)
    for order, (name, what) in zip(server.orders, sent, strict=False):
        assert order.get("command_name", order.get("attribute_path")) == name
        assert order["payload"].items() >= what.items() if isinstance(what, dict) else order["value"] == what


async def test_what_is_so_already_is_confirmed_by_a_read_and_a_change_by_its_report(lan, server):
    await lan.start()
    assert (await lan.set("lamp", "on"), len(server.reads)) == ("reported", 0)
    assert (await lan.set("lamp", "on"), len(server.reads)) == ("reported", 1)


async def test_a_sleeping_device_gets_its_time(lan, server):
    async def wake(order):
        await asyncio.sleep(20)
        server.change(2, {"1/257/0": 1})

    server.on_order = wake
    await start_with(lan, server, LOCK)
    await lan.activate('[shut]\nmaintain = "thing.locked"')
    await asyncio.sleep(120)
    assert await lan.outcomes() == ["reported"] and len(server.orders) == 1
    assert server.orders[0]["timed_request_timeout_ms"]


@pytest.mark.parametrize(
    ("described", "wanted", "way"),
    [
        (LOCK, "thing.locked", [(2, {"1/257/0": 0}), (4, {"1/257/0": 1})]),
        (VALVE, "thing.position == 40", [(0, {"1/129/4": 2, "1/129/5": 1}), (15, {"1/129/4": 1, "1/129/6": 40})]),
        (
            VENETIAN,
            "thing.closed",
            [(0, {"1/258/10": 10}), (9, {"1/258/14": 6000}), (9, {"1/258/14": 10000, "1/258/10": 0})],
        ),
        (PLUG, "thing.on", [(1.5, {"1/6/0": True})]),
    ],
)
async def test_what_acknowledges_at_once_and_moves_slowly_is_told_once(lan, server, described, wanted, way):
    await start_with(lan, server, described, goals=f'[there]\nmaintain = "{wanted}"')
    await comes_true(lambda: server.orders, lan)
    for seconds, attributes in way:
        await asyncio.sleep(seconds)
        server.change(2, attributes)
    await asyncio.sleep(60)
    assert (len(server.orders), await lan.outcomes(), await lan.status("there")) == (1, ["reported"], "monitoring")


@pytest.mark.parametrize(
    "failure", [Failure(0, "InteractionModelError: Busy (0x9c)"), Failure(0, "CHIP Error: Timeout")]
)
async def test_a_failed_command_is_not_called_done(lan, server, failure):
    def fail(order):
        raise failure

    server.on_order = fail
    await start_with(lan, server, PLUG, goals='[run]\nmaintain = "thing.on"')
    await asyncio.sleep(120)
    assert server.orders and await lan.status("run") != "monitoring"
    assert not {"reported", "measured"} & set(await lan.outcomes())


async def test_only_lamps_and_relays_are_what_a_device_is_for(lan, server):
    server.nodes[3] = node("oven", endpoint(1, 0x7B, {"6/0": True}))
    server.nodes[4] = node("cooler", CONDITIONER)
    await start_with(lan, server, PLUG, endpoint(2, 0x10A, {"6/0": True}))
    roles = {part.id.partition("-")[2]: part.role for part in lan.hub.layout.entities.values() if part.families}
    assert {id for id, role in roles.items() if role == "main" and "#" in id} == {
        "1#1:light",
        "2#1:switch",
        "2#2:switch",
        "4#1:climate",
    }


async def test_a_device_that_restarts_is_repaired_and_a_person_is_not_fought(lan, server):
    server.on_order = lambda order: server.change(2, {"1/6/0": order["command_name"] == "On"})
    await start_with(lan, server, PLUG, goals='[run]\nmaintain = "thing.on"')
    await asyncio.sleep(300)
    server.change(2, {"1/6/0": False, "0/51/1": 2})
    await asyncio.sleep(300)
    assert await lan.value("thing.on") is True
    server.change(2, {"1/6/0": False})
    await asyncio.sleep(60)
    assert await lan.value("thing.on") is False


async def test_a_bridge_brings_devices_with_rooms_that_come_go_and_keep_their_ids(lan, server):
    def devices(first):
        rooms = {"37/1": [{"0": 1, "1": "Attic", "2": 1, "3": [first]}]}
        return (
            endpoint(1, 0x0E, rooms, range(first, first + 3)),
            bridged(first, "spot", 0x100, {"6/0": True}),
            bridged(first + 1, "station", 0x13, {"47/12": 200}, [first + 2, first + 1]),
            endpoint(first + 2, 0x302, {"1026/0": 2150}),
        )

    await start_with(lan, server, *devices(2))
    assert (await lan.value("station.temperature"), await lan.value("station.battery")) == (21.5, 100)
    assert lan.hub.layout.devices["matter:0000000000000fab-2/u-spot"].area == "area:attic"
    before = {each["id"] for each in (await entities(lan)).values()}

    server.change(2, {"3/57/17": False})
    await lan.shows("station.temperature", None)
    assert await lan.value("spot.on") is True

    server.nodes[2] = node("thing", *devices(12))
    server.set_available(2, True)
    await lan.shows("station.temperature", 21.5)
    assert {each["id"] for each in (await entities(lan)).values()} == before

    server.tell("endpoint_removed", {"node_id": 2, "endpoint_id": 12})
    await lan.shows("spot.available", None)


REMOTE = '[sofa]\nremote = "thing"\ncontrols = "lamp"'
CLICKS = {2: [(1, {})], 6: [(1, {}), (3, {})], 14: [(1, {}), (3, {})]}
CLICKS[30] = [*CLICKS[14], (6, {"totalNumberOfPressesCounted": 1})]
CLICKS[1] = [(0, {"newPosition": 1})]


@pytest.mark.parametrize("features", CLICKS)
async def test_one_click_of_any_kind_of_key_toggles_once(lan, server, features):
    await start_with(lan, server, key(1, features), goals=REMOTE)
    for expected in True, False:
        for event, data in CLICKS[features]:
            server.press(2, 1, event, **data)
            await asyncio.sleep(0.2)
        await asyncio.sleep(5)
        assert server.lamp.on is expected
    assert len(server.orders) == 2


async def test_tagged_keys_switch_and_dim_and_saved_up_presses_do_nothing(lan, server):
    await start_with(lan, server, *(key(id, 14, (0x43, tag)) for id, tag in enumerate((0, 1, 3, 4), 1)), goals=REMOTE)

    async def press(id, *events, seconds=1):
        for event in events:
            server.press(2, id, event)
            await asyncio.sleep(seconds)
        await asyncio.sleep(5)
        return server.lamp.on, round(server.lamp.brightness)

    assert await press(1, 3) == await press(1, 3) == (True, 40)
    assert await press(3, 3) == (True, 50)
    on, level = await press(4, 2, 4)
    assert on and 20 < level < 50
    assert await press(2, 3) == (False, level)
    server.set_available(2, False)
    assert await press(1, 3) == (False, level)


async def test_nonsense_costs_only_its_own_reading(lan, server):
    server.nodes[3] = {"no path": 1}
    await start_with(lan, server, PLUG)
    for event, data in itertools.product(
        ("attribute_updated", "node_event", "node_updated", "node_removed", "endpoint_removed", "newer"),
        (
            None,
            77,
            [2, "1/6", 1],
            [9, "1/6/0", 1],
            {"node_id": 2},
            {"cluster_id": 59},
            {"node_id": 2, "endpoint_id": 0},
        ),
    ):
        server.tell(event, data)
    server.change(2, {"1/6/0": "on"})
    await lan.shows("thing.on", None)
    assert await lan.set("lamp", "on") == "reported" and await lan.notes() == []


async def test_any_value_in_any_attribute_still_gives_parts():
    for described in PLUG, XY_LAMP, CONDITIONER, VENETIAN, LOCK, VALVE, AIR, ALARM, MODES, key(1, 30, (8, 1)):
        for path, odd in itertools.product(
            described, (None, "x", -1, 1e400, 2**70, True, [[]], [{"0": [], "1": {}}], {})
        ):
            for part in parts_of(
                "f", MatterNode({"node_id": 1, "available": True, "attributes": described | {path: odd}})
            ):
                assert all(isinstance(each, str | int | float | None) for each in part.kind.values().values())


@pytest.mark.parametrize("device_type", [0x104, 0x105])
async def test_a_dimmer_switch_with_a_load_of_its_own_is_a_light(device_type):
    attributes = node("", endpoint(1, device_type, {"6/0": True, "8/0": 127}))
    [part] = parts_of("fab", MatterNode({"node_id": 2, "available": True, "attributes": attributes}))
    assert part.entity.families == ("home.light",) and part.kind.values() == {"on": True, "brightness": 50}
