"""What Home and the tiles show, and what is pushed to open pages, on virtual time."""

import asyncio
import html
import re
from dataclasses import replace

import pytest

from hub.control.operations import perform
from hub.control.rights import THE_OWNER, Account
from hub.errors import Cause, Refusal
from hub.sentences.formats import Formats
from hub.web import assets
from hub.web.house import controls
from hub.web.house.overview import home_of
from hub.web.house.rooms import room_of
from hub.web.house.tiles import details_of
from hub.web.pieces import as_viewer, whole
from hub.web.push import Pusher
from integrations.simulator import Lamp, Lock, Thermometer, Thermostat
from tests.integrations.mqtt import samples
from tests.support.mqtt_home import MqttHome
from tests.support.refusals import refused_with

pytestmark = pytest.mark.virtual

OWNER = as_viewer(THE_OWNER)
GUEST = Account("", "guest", rooms=frozenset({"area:den"}))
HOME, HALL, DEN = home_of(1, ()), room_of("area:hall", 1, ()), room_of("area:den", 1, ())


def text_of(source):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())


async def seen(home, piece, viewer=OWNER):
    return text_of(await whole(home.hub, viewer, piece))


def ids(pieces):
    return {re.search(r'id="([^"]+)', piece)[1] for piece in pieces}


@pytest.fixture
async def house(home):
    hall, den = home.house.room("hall"), home.house.room("den")
    Lamp(hall, "lamp"), Lamp(hall, "spot"), Lock(hall, "lock")
    Lamp(den, "desk"), Thermometer(den, "air"), Thermostat(den, "radiator")
    await home.start('[hall_light]\nmaintain = "lamp.on and spot.on"\nyield_for = "1h"')
    await asyncio.sleep(60)
    return home


async def test_a_change_is_drawn_once_for_all_pages_and_only_while_one_is_open(house):
    hub, pusher = house.hub, Pusher(house.hub)
    listeners = list(hub.feed.listeners), list(hub.heart.listeners), list(hub.commands.witnesses)
    with pusher.open(OWNER, [DEN]) as one, pusher.open(OWNER, [DEN]) as other, pusher.open(OWNER, [HALL]) as away:
        for page in one, other, away:
            assert "room" in ids(await pusher.news(page))
        before = pusher.drawn
        house.house.devices["desk"].by_hand(on=True)
        await asyncio.sleep(0.3)
        assert one.due.is_set()
        assert ids(await pusher.news(one)) == ids(await pusher.news(other)) == {"tile-desk", "room-den"}
        assert await pusher.news(away) == [] and pusher.drawn == before + 2
    assert (hub.feed.listeners, hub.heart.listeners, hub.commands.witnesses) == listeners


async def test_a_guest_is_shown_and_pushed_nothing_of_other_rooms(house):
    pusher, lamp = Pusher(house.hub), house.hub.layout.names.find("lamp")
    await house.activate('[secret]\nmaintain = "desk.on"\n[watch]\nwhen = "lamp.on"\nalert = "In the hall"')
    await asyncio.sleep(5)
    with pusher.open(GUEST, [home_of(1, (lamp,)), DEN, details_of(house.hub, lamp, ())]) as page:
        sent = "".join(await pusher.news(page))
        assert "Kept by the house" in sent and not re.search("hall|secret|All is well|Lamp", sent, re.IGNORECASE)
        house.house.devices["lamp"].by_hand(on=False)
        await asyncio.sleep(1)
        assert await pusher.news(page) == []
        await house.ask("devices.assign", devices=["desk"], area="hall")
        assert "desk" not in "".join(await pusher.news(page))
    with refused_with(Cause.UNKNOWN_NAME):
        await perform(house.hub, "devices.release", {"name": "lamp"}, GUEST)


async def test_handing_back_one_lamp_leaves_the_other_yours(house):
    lamp, spot = house.house.devices["lamp"], house.house.devices["spot"]
    assert (await seen(house, HALL)).count("Kept by Hall light") == 2
    lamp.by_hand(on=False), spot.by_hand(on=False)
    await asyncio.sleep(5)
    assert (await seen(house, HALL)).count("Yours until 13:01") == 2
    assert "Yours until 1:01 PM" in await seen(house, HALL, replace(OWNER, formats=Formats(twelve_hours=True)))
    assert (await house.ask("devices.release", name="lamp"))["was_held"]
    await house.restart()
    await asyncio.sleep(60)
    assert (lamp.on, spot.on) == (True, False)
    await house.ask("pause")
    assert "Kept by" not in await seen(house, HALL)


async def test_a_tile_tells_how_a_command_stands(house):
    desk = house.house.devices["desk"]
    await house.ask("devices.set", name="desk", words=["on"])
    assert "Confirmed" in await seen(house, DEN)
    await asyncio.sleep(10)
    assert "Confirmed" not in await seen(house, DEN)
    desk.lose_next = 100
    asked = asyncio.create_task(house.ask("devices.set", name="desk", words=["off"]))
    await asyncio.sleep(0.5)
    assert re.search(r"Desk On .*Sending…", await seen(house, DEN))
    with pytest.raises(Refusal):
        await asked
    await asyncio.sleep(120)
    assert re.search(r"Desk On .*(No answer|It did not work)", await seen(house, DEN))


async def test_only_who_may_unlock_is_offered_it_and_is_asked_first(house):
    unlock = re.compile(r'value="locked=false"[^>]*')
    owners, members = [unlock.search(await whole(house.hub, it, HALL))[0] for it in (OWNER, Account("", "member"))]
    assert 'data-confirm="Unlock Lock?"' in owners and "disabled" not in owners and "disabled" in members


@pytest.mark.parametrize(
    ("kind", "device_class", "fine", "wrong"),
    [
        ("binary_sensor", "smoke", "OFF", "ON"),
        ("binary_sensor", "moisture", "OFF", "ON"),
        ("sensor", "battery", "80", "4"),
    ],
)
async def test_all_is_not_well_with_a_device_that_no_goal_watches(tmp_path, kind, device_class, fine, wrong):
    home = MqttHome(tmp_path)
    await home.start('[watch]\nwhen = "house.away"\nalert = "x"')
    home.part("thing", kind, None, fine, device_class=device_class, availability_topic="thing/up")
    home.broker.say("thing/up", "online")
    await asyncio.sleep(1)
    pusher = Pusher(home.hub)
    with pusher.open(OWNER, [HOME]) as page:
        assert "All is well" in "".join(await pusher.news(page))
        for topic, state, well in (device_class, wrong, False), (device_class, fine, True), ("up", "offline", False):
            home.broker.say(f"thing/{topic}", state)
            await asyncio.sleep(0.1)
            [needs] = [piece for piece in await pusher.news(page) if 'id="needs"' in piece]
            assert ("All is well" in needs) == well
    await home.close()


async def test_rain_is_no_alarm_and_a_drain_that_floods_is(tmp_path):
    home = MqttHome(tmp_path)
    await home.start()
    for name, alarm in ("Rain status", False), ("Drain", True):
        home.part("station", "binary_sensor", name, "ON", device_class="moisture")
        await asyncio.sleep(1)
        assert ("gone off" in await seen(home, HOME)) == alarm
    await home.close()


@pytest.mark.parametrize("operation", [("pause", {}), ("mode", {"name": "observe"}), ("mode", {"name": "paused"})])
async def test_all_is_not_well_while_the_hub_holds_back(house, operation):
    assert "All is well" in await seen(house, HOME)
    await house.ask(operation[0], **operation[1])
    assert "All is well" not in await seen(house, HOME)


async def test_favourites_and_formats_belong_to_one_person(house):
    await house.ask("users.add", name="anna", role="member", password="correct horse")
    await house.ask("display.set", user="anna", temperature="F", add=["desk", "lamp"])
    await house.ask("devices.assign", devices=["desk"], name="Bureau")
    shown = await house.ask("display.set", user="anna", clock="12", remove=["lamp"])
    assert shown == {"user": "anna", "temperature": "F", "clock": "12", "favourites": ["bureau"]}
    assert await house.ask("display.show") == {"user": "owner", "temperature": "C", "clock": "24", "favourites": []}
    with refused_with(Cause.NOT_PERMITTED):
        await perform(house.hub, "display.set", {"user": "owner", "clock": "12"}, Account("anna", "member"))


@pytest.mark.parametrize("step", [None, 0.1, 0.5])
async def test_every_degree_fahrenheit_can_be_set_and_reads_back_the_same(step):
    for degrees in range(41, 96):
        celsius = float(controls.celsius_of(str(degrees), step, 5, 35))
        assert 5 <= celsius <= 35 and round(celsius * 1.8 + 32) == degrees


async def test_style_and_script_are_small():
    assert sum(len(body) for name, body in assets._FILES.items() if name.endswith((".css", ".js"))) < 80_000


@pytest.mark.skipif(not samples.FOLDER.exists(), reason="the samples are absent")
async def test_every_real_model_has_a_tile_and_a_page(tmp_path):
    home = MqttHome(tmp_path)
    await home.start()
    for row in samples.rows("zigbee2mqtt.jsonl"):
        home.broker.say(row["topic"], row["payload"])
    await asyncio.sleep(1)
    for device in home.hub.layout.devices:
        page = await whole(home.hub, OWNER, details_of(home.hub, device, ()))
        found = re.findall(r' id="([^"]+)', page)
        assert len(found) == len(set(found)) and 'data-piece="slot"' not in page and '="None"' not in page
    await home.close()
