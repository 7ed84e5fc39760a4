"""Devices as Homey describes them, in our units and back."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.homey.commands import writes_for
from integrations.homey.parts import parts_of
from integrations.simulator import Contact, Lamp, Lock

pytestmark = pytest.mark.virtual


def device(kind, capabilities, id="d1", name="Thing", **more):
    types = {bool: "boolean", str: "enum"}
    described = {
        key: {
            "value": value,
            "lastUpdated": None,
            "type": types.get(type(value), "number"),
            "setable": not key.startswith(("measure", "meter", "alarm")),
        }
        for key, value in capabilities.items()
    }
    return {"id": id, "name": name, "class": kind, "zone": None, "available": True, "capabilitiesObj": described} | more


@pytest.fixture
async def homey(lan):
    return await lan.homey(Lamp(lan.house.room("hall"), "lamp"), allow=["thing", "lamp"])


async def readings(lan, name="thing"):
    entities = [each for each in (await lan.ask("world.observe"))["entities"] if each["device"] == name]
    ignored = ("available", "off", "closed", "unlocked")
    return {key: seen["value"] for each in entities for key, seen in each["observations"].items() if key not in ignored}


COLOURED = {"onoff": True, "dim": 0.43, "light_hue": 1 / 3, "light_saturation": 1, "light_temperature": 1}


@pytest.mark.parametrize(
    ("kind", "capabilities", "expected"),
    [
        (
            "light",
            COLOURED | {"light_mode": "color"},
            {"on": True, "brightness": 43, "color": "#00ff00", "color_temperature": None},
        ),
        (
            "light",
            COLOURED | {"light_mode": "temperature"},
            {"on": True, "brightness": 43, "color": None, "color_temperature": 2200},
        ),
        ("light", {"dim": 0}, {"on": False, "brightness": 0}),
        ("socket", {"onoff": None, "measure_power": 3.5, "meter_power": 12}, {"on": None, "power": 3.5, "energy": 12}),
        ("fan", {"onoff": True, "fan_speed": 0.5}, {"on": True, "speed": 50}),
        (
            "blinds",
            {"windowcoverings_set": 1, "windowcoverings_tilt_set": 0.2},
            {"open": True, "position": 100, "tilt": 20},
        ),
        ("curtain", {"windowcoverings_state": "idle"}, {"open": None}),
        ("garagedoor", {"garagedoor_closed": True}, {"open": False}),
        ("lock", {"locked": True, "measure_battery": 70}, {"locked": True, "battery": 70}),
        ("evcharger", {"evcharger_charging": True, "target_power": 3700}, {"on": True, "value": 3700}),
        (
            "heater",
            {"onoff": False, "target_temperature": 21, "measure_temperature": 18.5},
            {"mode": "off", "setpoint": 21, "temperature": 18.5},
        ),
        (
            "sensor",
            {"alarm_contact": True, "alarm_water": False, "measure_co2": 612},
            {"open": True, "moisture": False, "carbon_dioxide": 612},
        ),
        (
            "sensor",
            {"measure_luminance": -4, "measure_humidity": "wet", "alarm_motion": [1]},
            {"illuminance": None, "humidity": None, "motion": None},
        ),
    ],
)
async def test_standard_capabilities_come_in_our_units(lan, homey, kind, capabilities, expected):
    homey.held["d1"] = device(kind, capabilities, invented={"by": "a driver"})
    await lan.start()
    assert await readings(lan) == expected


@pytest.mark.parametrize(
    ("kind", "capabilities", "parameters", "expected"),
    [
        ("light", COLOURED, {"on": True, "brightness": 30}, [("dim", 0.3), ("onoff", True)]),
        ("light", COLOURED, {"on": False, "brightness": 30}, [("onoff", False)]),
        ("light", COLOURED, {"color_temperature": 6500}, [("onoff", True), ("light_temperature", 0)]),
        (
            "light",
            COLOURED | {"light_mode": "color"},
            {"color": "#0000ff"},
            [("onoff", True), ("light_mode", "color"), ("light_hue", 0.6667), ("light_saturation", 1)],
        ),
        ("light", {"dim": 0}, {"on": True}, [("dim", 1)]),
        ("socket", {"onoff.left": False}, {"on": True}, [("onoff.left", True)]),
        ("fan", {"onoff": True, "fan_speed": 0.5}, {"speed": 0}, [("onoff", False)]),
        ("blinds", {"windowcoverings_set": 1}, {"open": False}, [("windowcoverings_set", 0)]),
        ("blinds", {"dim": 1, "windowcoverings_state": "up"}, {"stop": True}, [("windowcoverings_state", "idle")]),
        ("curtain", {"windowcoverings_state": "idle"}, {"open": True}, [("windowcoverings_state", "up")]),
        ("garagedoor", {"garagedoor_closed": True}, {"open": True}, [("garagedoor_closed", False)]),
        (
            "thermostat",
            {"target_temperature": 20, "thermostat_mode": "off"},
            {"mode": "heat", "setpoint": 21.5},
            [("thermostat_mode", "heat"), ("target_temperature", 21.5)],
        ),
        ("other", {"target_humidity": 0.4}, {"value": 55}, [("target_humidity", 0.55)]),
    ],
)
async def test_commands_go_in_homeys_units(kind, capabilities, parameters, expected):
    part = parts_of(device(kind, capabilities), None)[0]
    assert list(writes_for(part, parameters, is_on=False).items()) == expected


@pytest.mark.parametrize(
    ("kind", "capabilities", "group"),
    [
        ("siren", {"onoff": False}, "sirens"),
        ("dehumidifier", {"onoff": False, "target_humidity": 0.5}, "humidifiers"),
        ("waterheater", {"onoff": False}, "water_heaters"),
        ("waterheater", {"onoff": False, "target_temperature": 55}, "water_heaters"),
        ("socket", {"onoff": False, "onoff.child_lock": False}, "switches"),
        ("sensor", {"onoff": False, "alarm_smoke": False}, None),
    ],
)
async def test_a_device_joins_the_group_of_its_class_with_its_main_part(lan, homey, kind, capabilities, group):
    homey.held["d1"] = device(kind, capabilities)
    await lan.start()
    await lan.ask("devices.assign", devices=["thing"], area="attic")
    [attic] = [each for each in (await lan.ask("world.observe"))["areas"] if each["name"] == "attic"]
    assert attic["groups"] == ({group: ["thing"]} if group else {})


async def test_an_unknown_capability_is_shown_and_cannot_be_set(lan, homey):
    homey.held["d1"] = device("speaker", {"bass_level": 0.3})
    homey.held["d2"] = device("garagedoor", {"onoff": False}, id="d2", name="Garage")
    await lan.start()
    [part] = (await lan.ask("devices.show", name="thing"))["entities"]
    assert part["opaque"] == ["homey.bass_level"] and part["observations"]["value"]["value"] == 0.3
    for name, words in ("thing", "0.5"), ("garage", "on"):
        with pytest.raises(Refusal, match="read-only"):
            await lan.set(name, words)


async def test_shares_and_estimates_do_not_make_an_areas_power(lan, homey):
    zone = homey.held[homey.id_of(homey.devices[0])]["zone"]
    homey.held["d1"] = device("sensor", {"measure_power": 30, "measure_power.l1": 10}, zone=zone)
    estimated = {"measure_power": {"approximated": True}}
    homey.held["d2"] = device("sensor", {"measure_power": 7}, id="d2", name="Guess", capabilitiesOptions=estimated)
    await lan.start()
    [area] = (await lan.ask("world.observe"))["areas"]
    assert (area["name"], area["observations"]["power"]["value"]) == ("hall", 30)
    assert (await lan.seen("guess.power"))["grade"] == "INFERRED"


async def test_devices_come_go_and_are_renamed(lan, homey):
    await lan.start()
    homey.held["d1"] = device("socket", {"onoff": True})
    homey.emit("homey:manager:devices", "device.create", homey.held["d1"])
    await lan.shows("thing.on", True, within=2)
    await sleep(1)
    homey.store("d1", "onoff", False, "flow")
    await lan.shows("thing.on", False, within=0.2)
    homey.devices[0].come_back(name="reading_lamp")
    await sleep(1)
    assert (await lan.ask("devices.show", name="lamp"))["label"] == "Reading lamp"
    homey.emit("homey:manager:devices", "device.delete", homey.held.pop("d1"))
    await sleep(2)
    assert await readings(lan) == {}


@pytest.mark.parametrize("broken", [None, 7, {"id": "d1", "capabilitiesObj": [1]}, {"id": "d1", "zone": [], "name": 3}])
async def test_one_senseless_device_costs_only_itself(lan, homey, broken):
    homey.held = {"d1": broken, **homey.held, "d2": device("socket", {"onoff": True}, "d2", "\ud800<b>\x1b[2J")}
    await lan.start()
    await sleep(120)
    assert await lan.value("lamp.on") is False and await lan.value("b_2j.on") is True
    assert len(await lan.notes()) == 1
    await lan.hub.flush()


@pytest.mark.parametrize(
    ("name", "is_door"),
    [("Back door", True), ("Voordeur", True), ("French doors", True), ("Hall window", False), ("Outdoor box", False)],
)
async def test_a_lock_goal_waits_for_a_contact_that_is_named_as_a_door(lan, name, is_door):
    hall = lan.house.room("hall")
    lock, contact = Lock(hall, "lock", locked=False), Contact(hall, name, open=True)
    await lan.homey(lock, contact, allow=["lock"])
    await lan.start('[safe]\nmaintain = "lock.locked"')
    await sleep(60)
    assert lock.locked != is_door
    contact.open = False
    await sleep(5)
    assert lock.locked
