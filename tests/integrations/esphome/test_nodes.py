"""Odd, wrong and absent nodes. What a sound one does is tested on the firmware itself, in real_node.py."""

import asyncio
import json
import math
import subprocess
import sys

import pytest
from aioesphomeapi import api_pb2 as pb

from hub.errors import Cause, Refusal
from hub.settings import load_settings
from integrations.simulator import Lamp
from tests.support.esphome import KEY, OTHER_KEY, EsphomeServer
from tests.support.home import installed

AIR = pb.ListEntitiesSensorResponse(key=2, name="Air", device_class="temperature", unit_of_measurement="°C")
virtual = pytest.mark.virtual


@pytest.fixture
async def node(lan):
    return await lan.esphome(Lamp(lan.house, "lamp"))


def sent(node, kind):
    return [each for each in node.heard if isinstance(each, kind)]


def tables(lan):
    return load_settings(lan.directory / "engine.toml").plugins["esphome"]["devices"]


def test_a_hub_without_a_node_imports_none_of_it():
    script = (
        "import sys, hub.daemon.run, hub.plugins.catalog as catalog, integrations.esphome.setup;"
        "catalog.installed_plugins(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not [name for name in loaded if name.startswith(("aioesphomeapi", "google", "engine_sdk.process"))]


@virtual
@pytest.mark.parametrize("saved", ["\ufeff{}\r\n", '  "{}" \n\n', "key: '{}'"])
async def test_a_key_is_read_however_it_was_saved(lan, node, saved):
    (lan.directory / "node.key").write_bytes(saved.format(KEY).encode())
    await lan.start()
    await lan.shows("lamp.on", False)


@virtual
@pytest.mark.parametrize(
    ("nodes_key", "hubs_key", "said"),
    [
        (KEY, OTHER_KEY, "does not accept the encryption key"),
        (KEY, KEY[:-4], "44 characters"),
        (KEY, None, "needs its encryption key"),
        (None, KEY, "is not encrypted"),
    ],
)
async def test_a_key_that_does_not_fit_is_named_once_and_never_shown(lan, nodes_key, hubs_key, said):
    node = await lan.esphome(Lamp(lan.house, "lamp"), encrypted=bool(hubs_key))
    node.key = nodes_key
    (lan.directory / "node.key").write_text(hubs_key or "")
    await lan.start()
    await asyncio.sleep(300)
    [note] = await lan.notes()
    assert said in note and KEY[:-4] not in note and node.address in note
    assert node.heard == []


@virtual
async def test_adopting_asks_for_the_key_and_drops_it_only_when_added_without_one(lan):
    lan.catalog["esphome"] = installed()["esphome"]
    node = await lan.serve(EsphomeServer(Lamp(lan.house, "lamp")))
    await lan.start()
    lan.announce(node)

    async def adopt(secret=None):
        return await lan.ask("discovery.adopt", plugin="esphome", address=node.address, secret=secret)

    for secret, cause in (None, Cause.NOT_PERMITTED), (OTHER_KEY, Cause.NOT_PERMITTED), ("no", Cause.INVALID_VALUE):
        with pytest.raises(Refusal) as refused:
            await adopt(secret)
        assert refused.value.cause == cause
    assert (await adopt(KEY))["state"] == "connected"
    assert tables(lan)["lamp"].keys() == {"address", "id", "key_file"}
    assert KEY not in json.dumps([await lan.journal(), await lan.ask("devices.show", name="lamp")], default=str)

    node.key = None
    with pytest.raises(Refusal):
        await adopt(KEY)
    assert (await adopt())["state"] == "connected"
    assert tables(lan) == {"lamp": {"address": node.address, "id": node.mac}}


@virtual
@pytest.mark.parametrize("key", [KEY, OTHER_KEY])
async def test_another_node_at_its_address_is_not_taken_for_it(lan, node, key):
    await lan.start()
    await lan.shows("lamp.on", False)
    await lan.kill()
    mac, node.mac, node.key = node.mac, "0" * 12, key
    await lan.revive()
    await asyncio.sleep(60)
    assert "answers in the place of" in lan.problem("esphome") and await lan.value("lamp.on") is None
    node.mac, node.key = mac, KEY
    await lan.shows("lamp.on", False)


@virtual
async def test_a_second_table_for_one_node_is_named_and_harms_nothing(lan, node):
    await lan.start(settings=f'[esphome.devices.twice]\naddress = "{node.address}"\nkey_file = "node.key"')
    await asyncio.sleep(60)
    assert "is the same node as" in lan.problem("esphome")
    [light] = [each for each in (await lan.ask("world.observe"))["entities"] if each["id"].startswith("esphome")]
    assert await lan.set(light["device"], "on") == "reported"


@virtual
@pytest.mark.parametrize("ailment", ["mute", "garbage"])
async def test_it_backs_off_says_so_once_and_recovers(lan, node, ailment):
    await lan.start()
    await lan.shows("lamp.on", False)
    node.ail(ailment)
    await asyncio.sleep(200)
    asked = len(node.requests)
    await asyncio.sleep(300)
    assert 0 < len(node.requests) - asked <= 15
    node.ail(None)
    await lan.shows("lamp.on", False, within=65)
    assert len(await lan.notes()) == 2


@virtual
async def test_a_power_cut_that_closes_no_connection_shows_and_is_repaired(lan, node):
    await lan.start()
    await asyncio.sleep(1)
    await lan.activate('[lit]\nmaintain = "lamp.on"')
    await asyncio.sleep(300)
    node.fall_mute()
    await lan.shows("lamp.on", None, within=35)
    node.lamp.by_hand(on=False)
    node.ail(None)
    await lan.shows("lamp.on", True)


@virtual
@pytest.mark.parametrize(("uptime", "is_repaired"), [(200, True), (90_600, False)])
async def test_an_uptime_tells_a_restart_from_a_person_while_the_hub_was_stopped(lan, node, uptime, is_repaired):
    node.entities = [
        pb.ListEntitiesSensorResponse(key=2, name="Uptime", device_class="duration", unit_of_measurement="s")
    ]
    node.states = [pb.SensorStateResponse(key=2, state=90_000)]
    await lan.start()
    await asyncio.sleep(1)
    await lan.activate('[lit]\nmaintain = "lamp.on"')
    await asyncio.sleep(900)
    await lan.kill()
    node.lamp.by_hand(on=False)
    node.states = [pb.SensorStateResponse(key=2, state=uptime)]
    await lan.revive()
    await asyncio.sleep(60)
    assert node.lamp.on is is_repaired


@virtual
@pytest.mark.parametrize(
    ("name", "beside", "role"),
    [
        ("Heater", [], "main"),
        ("Coffee machine", [pb.ListEntitiesSwitchResponse(key=4, name="Relay")], "main"),
        ("Night mode", [], "setting"),
        ("Heater", [pb.ListEntitiesClimateResponse(key=4, name="Thermostat", supported_modes=[0, 3])], "setting"),
    ],
)
async def test_a_relay_beside_a_light_is_a_main_control(lan, node, name, beside, role):
    node.entities = [pb.ListEntitiesSwitchResponse(key=3, name=name), *beside]
    await lan.start()
    await asyncio.sleep(1)
    assert [each.role for each in lan.hub.layout.entities.values() if each.id.endswith(name)] == [role]


@virtual
async def test_a_command_that_changes_nothing_is_confirmed_by_asking_which_makes_no_measurement_younger(lan, node):
    node.entities = [AIR, pb.ListEntitiesSwitchResponse(key=3, name="Relay")]
    node.states = [pb.SensorStateResponse(key=2, state=20), pb.SwitchStateResponse(key=3, state=True)]
    await lan.start()
    await asyncio.sleep(100)
    [air] = [id for id in lan.hub.layout.entities if id.endswith("Air")]
    measured = lan.hub.world.reading((air, "temperature")).latest
    assert await lan.set("lamp.relay", "on") == "reported"
    assert lan.hub.world.reading((air, "temperature")).latest is measured


@virtual
async def test_a_node_that_goes_to_sleep_keeps_its_readings_and_is_no_problem(lan, node):
    node.about, node.entities, node.states = {"has_deep_sleep": True}, [AIR], [pb.SensorStateResponse(key=2, state=7)]
    await lan.start()
    await lan.shows("lamp.temperature", 7)
    node.push(pb.DisconnectRequest())
    await asyncio.sleep(0.1)
    await node.stop()
    await asyncio.sleep(600)
    assert (await lan.value("lamp.temperature"), await lan.value("lamp.on")) == (7, None)
    assert await lan.notes() == []
    node.states = [pb.SensorStateResponse(key=2, state=8)]
    await node.start()
    await lan.shows("lamp.temperature", 8, within=10)


@virtual
async def test_new_firmware_brings_and_takes_parts_and_no_old_state_outlasts_it(lan, node):
    node.entities, node.states = [AIR], [pb.SensorStateResponse(key=2, state=7)]
    await lan.start()
    await lan.shows("lamp.temperature", 7)
    before = set(lan.hub.layout.entities)
    node.entities, node.states = [pb.ListEntitiesSensorResponse.FromString(AIR.SerializeToString())], []
    node.entities[0].key = 99
    node.hang_up()
    await asyncio.sleep(10)
    assert set(lan.hub.layout.entities) == before and await lan.value("lamp.temperature") is None
    node.entities = []
    node.hang_up()
    await asyncio.sleep(10)
    assert len(before - set(lan.hub.layout.entities)) == 1


@virtual
async def test_values_that_make_no_sense_are_unknown_and_cost_nothing_else(lan, node):
    node.entities = [
        AIR,
        pb.ListEntitiesCameraResponse(key=3, name="Camera"),
        pb.ListEntitiesSensorResponse(key=4, name="a\x1b[2J\nb" * 100, device_class="available"),
        pb.ListEntitiesNumberResponse(key=5, name="N", min_value=math.nan, step=math.inf),
        pb.ListEntitiesClimateResponse(
            key=6, name="C", supported_modes=[3, 77], visual_target_temperature_step=math.inf
        ),
        pb.ListEntitiesLightResponse(
            key=7, name="L", supported_color_modes=[11, 99], min_mireds=2, max_mireds=math.inf
        ),
        pb.ListEntitiesCoverResponse(key=8, name="B"),
    ]
    node.states = [
        pb.SensorStateResponse(key=2, state=math.inf),
        pb.SensorStateResponse(key=50, state=1),
        pb.SwitchStateResponse(key=2, state=True),
        pb.ClimateStateResponse(key=6, mode=77, target_temperature=math.nan),
        pb.LightStateResponse(key=7, color_mode=11, color_temperature=math.nan, brightness=math.inf),
        pb.CoverStateResponse(key=8, position=math.nan, current_operation=9),
    ]
    await lan.start()
    await asyncio.sleep(5)
    assert [await lan.value(f"lamp.{name}") for name in ("temperature", "mode", "setpoint", "open")] == [None] * 4
    json.dumps(await lan.ask("devices.show", name="lamp"), allow_nan=False)
    assert await lan.set("lamp.light", "on") == "reported" and lan.problem("esphome") is None


@virtual
async def test_too_many_entities_or_states_are_refused(lan, node):
    node.entities = [AIR] * 1001
    await lan.start()
    await asyncio.sleep(5)
    assert "more than 1000 entities" in lan.problem("esphome")
    node.entities = [AIR]
    await lan.shows("lamp.on", False, within=65)
    node.push(*[pb.SensorStateResponse(key=2, state=7)] * 6000)
    await asyncio.sleep(0.1)
    assert "states in a second" in lan.problem("esphome")


@virtual
@pytest.mark.parametrize(
    ("modes", "words", "expected"),
    [
        ([39], "color=#ff0000", {"color_mode": 39, "has_white": True, "white": 0, "red": 1, "color_brightness": 1}),
        ([51], "color_temperature=4000", {"has_color_brightness": True, "color_brightness": 0, "color_mode": 51}),
        ([47], "color_temperature=4000", {"white": 1, "color_brightness": 0, "color_temperature": 250}),
        ([35, 11], "color_temperature=4000", {"color_mode": 11, "has_rgb": False}),
    ],
)
async def test_a_light_that_mixes_colour_and_white_shows_only_the_one_that_was_asked(lan, node, modes, words, expected):
    strip = {"key": 2, "name": "Strip", "min_mireds": 153, "max_mireds": 370}
    node.entities = [pb.ListEntitiesLightResponse(supported_color_modes=modes, **strip)]
    node.states = [pb.LightStateResponse(key=2, color_mode=modes[0])]
    await lan.start()
    await asyncio.sleep(1)
    await asyncio.gather(lan.set("lamp.strip", words), return_exceptions=True)
    command = sent(node, pb.LightCommandRequest)[0]
    assert {name: getattr(command, name) for name in expected} == expected


@virtual
async def test_a_node_is_not_told_a_time_that_is_not_the_hubs(lan, node):
    await lan.start()
    await lan.shows("lamp.on", False)
    node.push(pb.GetTimeRequest())
    await asyncio.sleep(1)
    assert sent(node, pb.GetTimeResponse) == []


@virtual
async def test_a_node_that_asks_is_told_the_time_and_the_zone(lan, node, monkeypatch):
    monkeypatch.setattr("integrations.esphome.link._CLOCK_SLACK", math.inf)
    await lan.start()
    await lan.shows("lamp.on", False)
    node.push(pb.GetTimeRequest())
    await asyncio.sleep(1)
    assert sent(node, pb.GetTimeResponse)[0].timezone.startswith("CET")
