from asyncio import get_running_loop, sleep

import pytest

from engine_sdk import Device, Role
from integrations.shelly.components import call_for, parts_of
from integrations.simulator import Button, Contact, Cover, Lamp, PowerMeter, Relay
from tests.scenarios.test_water_and_power import WATERING
from tests.support.home import HOUR, MINUTE

pytestmark = pytest.mark.virtual

DARK = '[dark]\nmaintain = "relay.off"\n'


@pytest.mark.parametrize("returns", ["06:12", "09:00"])
async def test_the_hub_dies_with_the_tap_open(lan, returns):
    relay = Relay(lan.house.room("garden"), "sprinkler", supply=12, has_timer=True)
    shelly = await lan.shelly(relay)
    await lan.start(WATERING, at="2026-03-02 05:55")
    await lan.wait_until("06:05")
    await lan.kill()
    await lan.wait_until(returns)
    await lan.revive()
    await lan.wait_until("10:00")
    [(opened, shut)] = relay.spans("on")
    assert lan.clock(opened) == "06:00:00" and "06:20:00" <= lan.clock(shut) <= "06:20:10"
    sets = [parameters for method, parameters in shelly.calls if method == "Switch.Set"]
    assert sets[0] == {"id": 0, "on": True, "toggle_after": 1200}
    assert all(each["on"] or "toggle_after" not in each for each in sets)


async def test_a_power_up_is_repaired_and_a_person_is_not(lan):
    relay = Relay(lan.house, "relay", power_on="on")
    await lan.shelly(relay)
    await lan.start(DARK)
    relay.cut_power()
    await sleep(10 * MINUTE)
    relay.restore_power()
    await sleep(10)
    assert not relay.on
    await sleep(MINUTE)
    relay.by_hand(on=True)
    await sleep(10 * MINUTE)
    assert relay.on and await lan.code("dark") == "held"


async def test_a_relay_that_returns_from_a_dropout_in_another_state_has_powered_up(lan):
    relay = Relay(lan.house, "relay")
    shelly = await lan.shelly(relay)
    await lan.start(DARK)
    await shelly.stop()
    await sleep(MINUTE)
    relay.by_hand(on=True)
    await shelly.start()
    await sleep(MINUTE)
    assert not relay.on and [each["body"]["by"] for each in await lan.journal("moved")] == ["power_up"]


async def test_each_channel_is_a_device_with_its_own_meter(lan):
    room = lan.house.room("shed")
    pump, heater = Relay(room, "pump", load=300, meter=True), Relay(room, "heater", load=900, meter=True)
    await lan.shelly(pump, heater, Lamp(room, "bulb"), PowerMeter(room, "mains"))
    await lan.start('[warm]\nmaintain = "heater.on"')
    await sleep(MINUTE)
    assert (pump.on, heater.on) == (False, True) and await lan.outcomes() == ["measured"]
    assert [await lan.value(f"{name}.power") for name in ("pump", "heater", "mains")] == [0, 900, 900]


async def test_a_cover_goes_to_a_position_and_stops(lan):
    blind = Cover(lan.house, "blind")
    await lan.shelly(blind)
    await lan.start()
    await lan.set("blind", "position=70")
    await lan.shows("blind.position", 70)
    await lan.set("blind", "close")
    await lan.shows("blind.open", False)
    assert blind.position == 0 and call_for("cover:0", {"stop": True}) == ("Cover.Stop", {"id": 0})


async def test_inputs_are_states_and_presses(lan):
    relay, button, door = Relay(lan.house, "relay"), Button(lan.house, "bell"), Contact(lan.house, "door")
    await lan.shelly(relay, button, door)
    await lan.start("""[ring]\nwhen = 'relay.bell.action == "double"'\nachieve = "relay.on"\n""")
    button.press("single")
    door.open = True
    await sleep(1)
    assert not relay.on and await lan.value("relay.value") is True
    button.press("double")
    await sleep(1)
    assert relay.on


async def test_a_button_dims_from_its_long_push_until_it_comes_up(lan):
    lamp, button = Lamp(lan.house, "lamp", on=True, brightness=80), Button(lan.house, "bell")
    await lan.shelly(lamp, button)
    await lan.start('[wall]\nremote = "lamp"\ncontrols = "lamp"\n')
    for action in "hold", "release":
        button.press(action)
        await sleep(0.9)
    await sleep(20)
    assert lamp.on and lamp.brightness == 65


async def test_the_login_outlasts_its_nonce(lan):
    await lan.shelly(Relay(lan.house, "relay"))
    await lan.start()
    await sleep(1.1 * HOUR)
    assert await lan.set("relay", "on") == "reported" and await lan.notes() == []


async def test_a_new_wattage_makes_the_relay_no_younger(lan):
    relay = Relay(lan.house, "relay", on=True, load=100, meter=True)
    await lan.shelly(relay)
    await lan.start()
    await sleep(30)
    relay.load = 120
    await sleep(1)
    assert (await lan.seen("relay.power"))["age"] <= 1 < 30 < (await lan.seen("relay.on"))["age"]


async def test_a_three_phase_meter_and_a_colour_light_come_in_our_units():
    status = {
        "em:0": {"total_act_power": 1500.5, "a_act_power": 500},
        "emdata:0": {"total_act": 2500.0, "total_act_ret": None},
        "rgbw:0": {"output": True, "brightness": 20, "rgb": [128, 0, 0]},
        "wifi": {"rssi": -60},
    }
    parts = parts_of(Device("shelly:x", "box"), {}, status)
    read = {name: each.of(status[part.component]) for part in parts for name, each in part.readings.items()}
    assert read == {
        "power": 1500.5,
        "power_a": 500,
        "energy": 2.5,
        "returned_energy": None,
        "on": True,
        "brightness": 20,
        "color": "#ff0000",
    }
    assert call_for("rgbw:0", {"color": "#00ff00"}) == ("RGBW.Set", {"id": 0, "on": True, "rgb": [0, 255, 0]})


def readings_of(component, **status):
    parts = parts_of(Device("shelly:x", "box"), {}, {component: status})
    return {name: reading.of(status) for part in parts for name, reading in part.readings.items()}


async def test_a_bulb_with_colour_and_white_shows_and_sets_the_one_in_use():
    bulb = {"output": True, "brightness": 20, "rgb": [0, 0, 255], "ct": 3000}
    shown = [readings_of("rgbcct:0", mode=mode, **bulb) for mode in ("rgb", "cct")]
    assert [(each["color"], each["color_temperature"]) for each in shown] == [("#0000ff", None), (None, 3000)]
    white = {"id": 0, "on": True, "ct": 4000, "mode": "cct"}
    assert call_for("rgbcct:0", {"color_temperature": 4000}) == ("RGBCCT.Set", white)
    assert call_for("rgbcct:0", {"color": "#00ff00"})[1]["mode"] == "rgb"
    assert "mode" not in call_for("rgbcct:0", {"brightness": 5})[1]


async def test_an_unknown_component_is_shown_with_its_plain_values_and_takes_no_command():
    status = {"id": 0, "alarm": False, "battery": {"V": 5.9, "cells": [1]}, "Mode": "eco", "available": False}
    [part] = parts_of(Device("shelly:x", "box"), {}, {"gizmo:0": status})
    assert (part.entity.name, part.entity.families, part.entity.diagnostic) == ("gizmo:0", (), True)
    assert readings_of("gizmo:0", **status) == {"alarm": False, "battery_v": 5.9, "mode": "eco"}


async def test_a_slow_cover_is_sent_one_command(lan):
    blind = Cover(lan.house, "blind", position=0, travel=150, reports_activity=True)
    shelly = await lan.shelly(blind)
    await lan.start('[up]\nmaintain = "blind.position == 100"')
    await sleep(100)
    assert await lan.value("blind.activity") == "opening"
    await sleep(100)
    assert await lan.value("blind.activity") == "idle" and await lan.outcomes() == ["reported"]
    assert [method for method, _ in shelly.calls].count("Cover.GoToPosition") == 1


async def test_an_obstruction_is_a_jam_until_the_shelly_clears_it(lan):
    shelly = await lan.shelly(Cover(lan.house, "blind"))
    await lan.start()
    for said, activity in ({"state": "stopped", "errors": ["obstruction"]}, "jammed"), ({"errors": None}, "idle"):
        shelly.notify("NotifyStatus", {"cover:0": said})
        await lan.shows("blind.activity", activity, within=1)


def answer(shelly, verb, change):
    """Let the Shelly give another answer to one of the calls about itself."""
    about = shelly._about
    shelly._about = lambda asked: change(about(asked)) if asked == verb else about(asked)


async def test_added_components_are_read_page_by_page_and_a_code_among_them_is_not(lan):
    added = [
        {"key": "bthomesensor:200", "status": {"id": 200, "value": 19.5}, "config": {"name": "Porch"}},
        {"key": "boolean:200", "status": {"value": True}, "config": {"name": None}},
        {"key": "text:200", "status": {"value": "8264"}, "config": {"name": "Door code"}},
    ]

    def page(_):
        offset = shelly.calls[-1][1]["offset"]
        return {"components": added[offset : offset + 2], "offset": offset, "total": len(added)}

    shelly = await lan.shelly(Relay(lan.house, "relay"))
    answer(shelly, "getcomponents", page)
    await lan.start()
    entities = (await lan.ask("world.observe"))["entities"]
    assert [each["observations"].get("value", {}).get("value") for each in entities if ":200" in each["id"]] == [
        19.5,
        True,
        None,
    ]
    shelly.notify("NotifyStatus", {"bthomesensor:200": {"value": 20}})
    await lan.shows("relay.value", 20, within=1)

    config, status = ({each["key"]: each[field] for each in added} for field in ("config", "status"))
    _, flag, code = parts_of(Device("shelly:x", "box"), config, status)
    assert (flag.entity.label, code.entity.role, code.readings) == ("Boolean 200", Role.SECRET, {})


async def test_over_is_sent_as_the_lights_transition(lan):
    lamp = Lamp(lan.house, "lamp", on=True)
    shelly = await lan.shelly(lamp)
    await lan.start('[dim]\nmaintain = "lamp.brightness == 30"\nover = "10m"')
    await sleep(700)
    [call] = [parameters for method, parameters in shelly.calls if method == "Light.Set"]
    assert (call["brightness"], call["transition_duration"]) == (30, 600)


async def test_a_lamp_that_fades_by_its_own_setting_is_sent_one_command(lan):
    lamp = Lamp(lan.house, "lamp")
    shelly = await lan.shelly(lamp)
    answer(shelly, "getconfig", lambda config: config | {"light:0": {"transition_duration": 60}})
    obey = lamp.command
    lamp.command = lambda command: get_running_loop().call_later(60, obey, command)
    await lan.start('[dim]\nmaintain = "lamp.brightness == 30"')
    await sleep(100)
    assert await lan.outcomes() == ["reported"]
    assert [method for method, _ in shelly.calls].count("Light.Set") == 1
