"""Forms that were opened a while ago, and what people really type into them."""

import html
import re

import pytest

from hub.control.system.coordinates import parse_place
from hub.errors import Refusal
from integrations.simulator import Relay
from tests.hub.web.client import HOSTILE
from tests.support.home import installed
from tests.support.mosquitto import until


def fields(page, action):
    """The inputs of the first form that posts there, as a browser would send them."""
    form = re.search(rf'<form[^>]* action="{action}".*?</form>', page.source, re.DOTALL)[0]
    found = re.findall(r'<input[^>]* name="(\w+)"[^>]* value="([^"]*)"', form)
    return {name: html.unescape(value) for name, value in found}


def install(home, *names):
    home.hub.host.catalog |= {name: installed()[name] for name in names}


async def test_a_page_opened_before_a_rename_changes_only_what_was_typed_and_only_its_own_device(home, owner):
    opened = await owner.get("/devices/lamp")
    await home.ask("devices.assign", devices=["lamp"], name="Porch")
    await home.ask("devices.assign", devices=["script_alert_x_script"], name="Lamp")
    await owner.post("/devices/lamp", **fields(opened, "/devices/lamp") | {"area": "Outside"})
    areas = {each["name"]: each["area"] for each in (await home.ask("devices.list"))["devices"]}
    assert (areas["porch"], areas["lamp"]) == ("outside", "den")
    await owner.post("/control", **fields(opened, "/control") | {"name": "on", "value": "true"})
    assert (home.house.devices["lamp"].on, home.house.devices[HOSTILE].on) == (True, False)
    refreshed = await owner.get(html.unescape(re.search(r'data-address="([^"]*)"', opened.source)[1]))
    assert "<title>Porch" in refreshed.source


async def test_a_flag_that_exists_is_not_added_again_and_can_be_removed(home, owner):
    await home.ask("flags.set", flag="away", value=True)
    assert "Away exists already" in (page := await owner.post("/flags", flag="Away", add="true")).text
    assert (await home.ask("flags.list"))["flags"] == {"away": True}
    assert 'aria-label="Remove Away"' in page.source
    await owner.post("/flags", flag="away", remove="true")
    assert (await home.ask("flags.list"))["flags"] == {}


async def test_search_knows_kinds_models_and_several_words(home, owner):
    await home.ask("devices.assign", devices=["blind"], name="South")
    model = home.hub.layout.devices[home.hub.layout.names.find("radiator")].device.model
    searches = {"Blinds": ["south"], "thermostat": ["radiator"], "hall bulb": ["lamp"], "den lock": []}
    for search, names in (searches | ({model: ["radiator"]} if model else {})).items():
        page = await owner.get("/devices", params={"search": search})
        assert re.findall(r'<li id="device-(\w+)"', page.source) == names, search


async def test_advice_speaks_of_the_form_and_not_of_files(home, owner):
    install(home, "homey", "filesystem")
    assert 'aria-label="Set up homey"' in (await owner.get("/plugins")).source
    adopt = await owner.post("/plugins", name="homey", on="true")
    assert adopt.path.startswith("/network") and '<option value="homey" selected>' in adopt.source
    assert "It needs folder first" in (await owner.post("/plugins", name="filesystem", on="true")).text


async def test_a_plan_that_is_paused_says_so_and_names_its_days(home, owner):
    install(home, "energy")
    Relay(home.house, "charger", load=3000)
    await owner.post("/plugins", name="energy", on="true")
    await until(lambda: home.hub.layout.names.find("charger"))
    load = 'device = "charger", watts = 3000, run = "3h", after = "23:00", by = "06:00"'
    await home.activate(f'[car]\ntemplate = "energy.deadline/v1"\nwith = {{ {load} }}')
    planned = (await owner.get("/plans")).text
    assert "Today 23:00 to tomorrow 02:00" in planned and "planned to run" in planned
    for operation, undo, arguments in ("goals.pause", "goals.resume", {"name": "car"}), ("pause", "resume", {}):
        await home.ask(operation, **arguments)
        paused = (await owner.get("/plans")).text
        assert "It will not run" in paused and "planned to run" not in paused
        await home.ask(undo, **arguments)
    await home.ask("mode", name="observe")
    assert "only observes" in (await home.ask("plans.list"))["plans"][0]["held_back"]


@pytest.mark.parametrize(
    ("latitude", "longitude", "place"),
    [
        ("52.37° N", "4,90°E", (52.37, 4.9)),
        ("S 33.87", "9.14 west", (-33.87, -9.14)),
        ("\u221233,87", "-9", (-33.87, -9)),
        ("52°22'12\"N", "4° 54\u2032 W", (52.37, -4.9)),
        ("52.37, 4.90", "", (52.37, 4.9)),
        ("52.37,-4.90", "", (52.37, -4.9)),
        ("52°22'12.0\"N 4°54'00.0\"E", "", (52.37, 4.9)),
        ("", "", (None, None)),
    ],
)
def test_a_place_is_taken_as_maps_show_it(latitude, longitude, place):
    assert parse_place(latitude, longitude) == place


@pytest.mark.parametrize("latitude", ["4.9 E", "91", "-52 N", "nan", "5237", "52°61'", "Amsterdam", ""])
def test_a_doubtful_latitude_gets_an_example(latitude):
    with pytest.raises(Refusal, match="the latitude is a number from -90 to 90, such as"):
        parse_place(latitude, "4.9")
