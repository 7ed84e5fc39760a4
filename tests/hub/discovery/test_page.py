"""The Network page, as a signed-in owner uses it."""

import re
import socket
from ipaddress import ip_address

import pytest

from hub.control.accounts.access import Access
from hub.errors import Refusal
from hub.web.listener import Listener, answering
from integrations.simulator import Lamp
from integrations.simulator.as_homey import HomeyServer
from tests.hub.web.client import HOSTILE, Client
from tests.support.lan import SECRET
from tests.support.mosquitto import until


@pytest.fixture
async def owner(lan):
    await lan.start()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with answering(lan.hub, door := Listener(listener)), Client(door.url) as client:
            session = Access(lan.directory).open_session()
            client.http.cookie_jar.update_cookies({f"engine_session_{door.port}": session})
            yield client


async def test_homey_is_adopted_permitted_given_a_new_key_and_forgotten(lan, owner, monkeypatch):
    monkeypatch.delenv("ENGINE_HOMEY_ARMED")
    homey = await lan.serve(HomeyServer([lamp := Lamp(lan.house.room("hall"), "lamp")], SECRET))
    lan.announce(homey)
    assert "Simulated Homey" in (await owner.get("/network")).text
    thing = {"plugin": "homey", "address": homey.address}
    asked = await owner.post("/network/adopt", **thing)
    assert asked.status == 200 and "Settings, API Keys" in asked.text
    wrong = await owner.post("/network/adopt", **thing, secret="mistyped")
    assert "does not accept" in wrong.text and "mistyped" not in wrong.source
    permit = await owner.post("/network/adopt", **thing, secret=SECRET)
    assert "only watches" in permit.text and "ENGINE_HOMEY_ARMED=1" in permit.text and "All in Hall" in permit.text

    monkeypatch.setenv("ENGINE_HOMEY_ARMED", "1")
    assert "can command" in (await owner.post("/network/homey", act="on", allow="lamp")).text
    await lan.set("lamp", "on")
    assert lamp.on

    homey.key = "newer"
    homey.hang_up()
    await lan.shows("lamp.on", None)
    assert "It needs a new API key" in (await owner.get("/network")).text
    assert "can command" in (await owner.post("/network/adopt", **thing, secret="newer")).text
    assert "Adopted" not in (await owner.post("/network/forget", plugin="homey", name="homey")).text


async def test_an_announced_name_stays_text_and_a_bad_address_is_kept_for_correcting(lan, owner):
    lan.hub.sightings.add("_wled._tcp", HOSTILE, [ip_address("10.0.0.9")], 80, {})
    page = await owner.get("/network")
    assert HOSTILE in page.text and HOSTILE not in page.source
    again = await owner.post("/network/adopt", plugin="wled", address="no such thing")
    assert again.status == 400 and "such as" in again.text and again.value("f-address") == "no such thing"


async def test_a_move_is_confirmed_with_one_button(lan, owner):
    homey = await lan.serve(HomeyServer([Lamp(lan.house, "lamp")], SECRET))
    await owner.get("/network")
    await owner.post("/network/adopt", plugin="homey", address=homey.address, secret=SECRET)
    await homey.stop()
    homey.port = 0
    await homey.start()
    lan.announce(homey)
    await until(lambda: "moved" in (lan.problem("homey") or ""), 30)
    page = await owner.get("/network")
    assert "Confirm move" in page.text and f'name="address" value="http://{homey.address}"' in page.source
    await owner.post("/network/confirm", plugin="homey", name="homey", address=f"http://{homey.address}")
    await lan.shows("lamp.on", False)


async def test_an_allow_list_follows_a_rename_and_passes_to_no_other_device(lan, owner):
    hall = lan.house.room("hall")
    homey = await lan.serve(HomeyServer([Lamp(hall, "lamp"), Lamp(hall, "spot")], SECRET))
    await owner.get("/more")
    await owner.post("/network/adopt", plugin="homey", address=homey.address, secret=SECRET)
    await lan.ask("discovery.permit", plugin="homey", mode="act", allow=["lamp"])
    await lan.ask("devices.assign", devices=["lamp"], name="Reading light")
    page = await owner.get("/network/homey")
    [(id, label)] = re.findall(r'value="([^"]*)" checked>\s*<span>([^<]*)', page.source)
    assert label == "Reading light"
    with pytest.raises(Refusal, match="still stands for Reading light"):
        await lan.ask("devices.assign", devices=["spot"], name="lamp")
    await owner.post("/network/homey", act="on", allow=id)
    await lan.ask("devices.assign", devices=["spot"], name="lamp")
    assert lan.hub.settings.plugins["homey"]["allow"] == ["reading_light"]


async def test_a_room_in_the_allow_list_stays_ticked_under_its_new_name(lan, owner):
    homey = await lan.serve(HomeyServer([Lamp(lan.house.room("hall"), "lamp")], SECRET))
    await owner.get("/more")
    await owner.post("/network/adopt", plugin="homey", address=homey.address, secret=SECRET)
    await lan.ask("discovery.permit", plugin="homey", mode="act", allow=["hall"])
    await lan.ask("areas.rename", area="hall", name="Entrance")
    page = await owner.get("/network/homey")
    assert re.findall(r"checked>\s*<span>([^<]*)", page.source) == ["Act", "All in Entrance"]
