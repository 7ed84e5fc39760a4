"""Groups of the whole house, windows and doors, and whether a plugin works."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import Button, Contact, Lamp, Relay
from tests.support.home import as_installed

pytestmark = pytest.mark.virtual
ALL_OFF = '[leave]\nwhen = "key.pressed"\nachieve = "house.lights.off"'


async def test_one_key_puts_out_every_light_and_nothing_else(home):
    den, hall = home.house.room("den"), home.house.room("hall")
    key, freezer = Button(hall, "key"), Relay(hall, "freezer", on=True)
    lamps = [Lamp(den, "den_lamp", on=True), Lamp(hall, "hall_lamp", on=True), Lamp(hall, "roomless", on=True)]
    await home.start()
    await home.ask("devices.assign", devices=["roomless"], area="")
    await home.activate(ALL_OFF)
    key.press()
    await sleep(5)
    assert [lamp.on for lamp in lamps] == [False] * 3 and freezer.on


async def test_a_lamp_bought_later_is_offered_and_not_moved(home):
    den = home.house.room("den")
    key, _ = Button(den, "key"), Lamp(den, "old")
    await home.start(ALL_OFF)
    new = Lamp(home.house.room("attic"), "new", on=True)
    await sleep(5)
    key.press()
    await sleep(5)
    assert new.on
    assert [each["devices"] for each in (await home.ask("status"))["offers"]] == [["new"]]


async def test_a_flag_called_lights_is_still_a_flag(home):
    lamp = Lamp(home.house.room("den"), "lamp")
    await home.start('[lit]\nwhen = "house.lights"\nmaintain = "house.lights.on"\nusing = ["house.lights"]')
    await sleep(5)
    assert not lamp.on
    await home.ask("flags.set", flag="lights", value=True)
    await sleep(5)
    assert lamp.on


@pytest.mark.parametrize("place", ["den", "house"])
async def test_windows_are_open_if_any_is_also_one_fitted_later(home, place):
    den = home.house.room("den")
    left, door, sign = Contact(den, "left", "window"), Contact(den, "entry", "door"), Lamp(den, "sign")
    await home.start(f'[airing]\nwhen = "not {place}.windows.closed"\nmaintain = "sign.on"\notherwise = "sign.off"')
    right = Contact(den, "right", "window")
    for opened in [door], [left], [left, right], [right], []:
        for contact in left, right, door:
            contact.open = contact in opened
        await sleep(5)
        assert sign.on == (left in opened or right in opened)


async def test_the_name_or_the_owner_says_what_a_contact_is_on(home):
    den = home.house.room("den")
    contacts = [Contact(den, name, "door") for name in ("den_window", "outdoor_hatch", "patio")]
    goals = '[air]\nwhen = "den.windows.open"\nalert = "Air"\n[way]\nwhen = "den.doors.open"\nalert = "Way"'
    await home.start(goals, settings='[devices.patio]\ndoes = "window"')
    for contact in contacts:
        contact.open = True
        await sleep(90)
        contact.open = False
        await sleep(90)
    assert [each.text for each in home.messages] == ["Air", "Way", "Air"]


@pytest.mark.parametrize(("guard", "cause"), [("house.doors.open", "no device"), ("house.light.on", "house.lights")])
async def test_a_group_that_the_house_lacks_is_refused(home, guard, cause):
    Lamp(home.house.room("den"), "lamp")
    await home.start()
    with pytest.raises(Refusal, match=cause):
        await home.activate(f'[goal]\nwhen = "{guard}"\nalert = "x"')


async def test_a_plugin_is_available_until_it_reports_a_problem(home):
    sign, contexts = Lamp(home.house.room("den"), "sign"), []

    async def start(context):
        contexts.append(context)

    home.phone.load = lambda load=home.phone.load: setattr(plugin := load(), "start", start) or plugin
    home.catalog["phone"] = as_installed("phone", home.phone.load)
    await home.start('[down]\nwhen = "not hub.phone.available"\nmaintain = "sign.on"\notherwise = "sign.off"')
    assert await home.status("down") == "uncertain"
    for problem in None, "The broker cannot be reached.", None:
        contexts[-1].report_health(problem)
        await sleep(2)
        assert sign.on == bool(problem)
    assert (await home.ask("flags.list"))["flags"] == {}
    with pytest.raises(Refusal, match=r"hub\.phone\.available"):
        await home.activate('[typo]\nwhen = "hub.fone.available"\nalert = "x"')
