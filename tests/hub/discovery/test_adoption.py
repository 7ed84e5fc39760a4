"""From an announcement to a running plugin. mDNS itself is in test_in_namespaces.py."""

import json
import stat
from asyncio import sleep
from ipaddress import ip_address

import pytest

from hub.discovery.sightings import MAX_PER_TYPE
from hub.errors import Cause, Refusal
from integrations.simulator import Lamp, Relay
from integrations.simulator.as_homey import HomeyServer
from integrations.simulator.as_shelly import ShellyServer
from integrations.simulator.as_wled import WledServer
from tests.support.home import installed
from tests.support.home_assistant import HomeAssistantServer
from tests.support.lan import SECRET

pytestmark = pytest.mark.virtual


@pytest.fixture(autouse=True)
def files_are_written_in_no_time(monkeypatch):
    """Virtual time would run on while a thread writes."""

    async def at_once(function, *arguments):
        return function(*arguments)

    monkeypatch.setattr("asyncio.to_thread", at_once)


async def announced(lan, plugin, name="lamp", **more):
    lamp = Lamp(lan.house.rooms.get("hall") or lan.house.room("hall"), name)
    kind = {"homey": HomeyServer, "shelly": ShellyServer, "homeassistant": HomeAssistantServer}.get(plugin)
    server = await lan.serve(kind([lamp], SECRET, **more) if kind else WledServer(lamp))
    if not lan.hub:
        await lan.start(settings="# The owner's own remark.")
    lan.announce(server)
    return server


def settings(lan):
    return (lan.directory / "engine.toml").read_text()


@pytest.mark.parametrize("plugin", ["homey", "shelly", "wled", "homeassistant"])
async def test_finding_sends_nothing_and_adopting_needs_no_restart(lan, plugin):
    server = await announced(lan, plugin)
    await sleep(60)
    [found] = (await lan.ask("discovery.list"))["found"]
    assert (found["plugin"], found["adopted_as"], list(server.requests)) == (plugin, None, [])
    adopted = await lan.ask("discovery.adopt", plugin=plugin, address=found["address"], secret=SECRET)
    assert adopted["state"] == "connected" and await lan.value("lamp.on") is False
    assert (await lan.ask("discovery.list"))["found"][0]["adopted_as"] == adopted["name"]
    assert "The owner's own remark." in settings(lan)
    assert SECRET not in settings(lan) + json.dumps(await lan.journal(), default=str)
    stored = [stat.S_IMODE(each.stat().st_mode) for each in lan.directory.glob("secrets/*")]
    assert stored == ([] if plugin == "wled" else [0o600])
    await lan.restart()
    assert await lan.value("lamp.on") is False
    await lan.ask("discovery.forget", plugin=plugin, name=adopted["name"])
    assert await lan.seen("lamp.on") is None and plugin not in settings(lan) and not [*lan.directory.glob("secrets/*")]


@pytest.mark.parametrize("plugin", ["homey", "homeassistant"])
async def test_adopting_another_hub_permits_no_write(lan, plugin):
    server = await announced(lan, plugin)
    await lan.ask("discovery.adopt", plugin=plugin, address=server.address, secret=SECRET)
    with pytest.raises(Refusal, match="allow list"):
        await lan.set("lamp", "on")
    with pytest.raises(Refusal, match="nearest is 'hall'"):
        await lan.ask("discovery.permit", plugin=plugin, mode="act", allow=["hal"])
    await lan.ask("discovery.permit", plugin=plugin, mode="act", allow=["Hall"])
    assert await lan.set("lamp", "on") == "reported"


@pytest.mark.parametrize("plugin", ["homey", "shelly", "homeassistant"])
@pytest.mark.parametrize("secret", [None, "wrong"])
async def test_without_the_right_secret_nothing_changes(lan, plugin, secret):
    server = await announced(lan, plugin)
    before = settings(lan)
    with pytest.raises(Refusal) as refused:
        await lan.ask("discovery.adopt", plugin=plugin, address=server.address, secret=secret)
    assert refused.value.cause is Cause.NOT_PERMITTED and settings(lan) == before
    assert not (lan.directory / "secrets").exists()


async def test_adopting_again_replaces_a_revoked_key_and_keeps_the_permit(lan):
    homey = await lan.homey(Lamp(lan.house, "lamp"))
    await lan.start()
    homey.key = "newer"
    await sleep(60)
    [adopted] = (await lan.ask("discovery.list"))["adopted"]
    assert (adopted["state"], adopted["wants_secret"]) == ("refused", "API key")
    await lan.ask("discovery.adopt", plugin="homey", address=adopted["address"], secret=" newer ")
    assert await lan.set("lamp", "on") == "reported"


async def test_a_second_homey_inherits_no_allow_list(lan):
    await lan.homey(Lamp(lan.house, "first"))
    other = await announced(lan, "homey", id="0" * 24)
    with pytest.raises(Refusal, match="another Homey"):
        await lan.ask("discovery.adopt", plugin="homey", address=other.address, secret=SECRET)
    assert other.secrets_heard == 0


async def test_namesakes_are_both_adopted_and_one_is_forgotten(lan):
    await lan.start()
    relays = [Relay(lan.house, name) for name in ("one", "two")]
    for relay in relays:
        relay.name = "Pömp [1]"
        server = await lan.serve(ShellyServer([relay]))
        await lan.ask("discovery.adopt", plugin="Shelly", address=f" http://{server.address}/ ")
    await lan.ask("discovery.forget", plugin="shelly", name="pömp_1")
    await lan.restart()
    await lan.set("pomp_1_2", "on")
    assert [each.on for each in relays] == [False, True]


@pytest.mark.parametrize(
    ("address", "why"),
    [
        ("", "such as"),
        ("ftp://127.0.0.1", "such as"),
        ("127.0.0.1:99999", "such as"),
        ("127.0.0.1 80", "such as"),
        ("http://me:pw@127.0.0.1", "login"),
        ("127.0.0.1/app", "no path"),
        ("{wled}", "does not answer as a Homey does"),
    ],
)
async def test_a_wrong_address_is_explained(lan, address, why):
    wled = await announced(lan, "wled")
    with pytest.raises(Refusal, match=why):
        await lan.ask("discovery.adopt", plugin="homey", address=address.format(wled=wled.address), secret=SECRET)


async def test_a_broker_is_listed_with_advice_and_names_stay_text(lan):
    await lan.start()
    lan.hub.host.catalog["mqtt"] = installed()["mqtt"]
    address = [ip_address("192.168.1.9")]
    lan.hub.sightings.add("_mqtt._tcp", "Mosquitto", address, 1883, {})
    lan.hub.sightings.add("_wled._tcp", "node", address, 6053, {"friendly_name": "a\x1b[2Jb", "flag": None})
    broker, node = (await lan.ask("discovery.list"))["found"]
    assert "[mqtt]" in broker["advice"] and node["label"] == "a\\x1b[2Jb"


async def test_announcements_are_bounded_and_must_point_into_the_lan(lan, cap):
    await lan.start()
    sightings = lan.hub.sightings
    for address in "8.8.8.8", "127.0.0.1", "169.254.1.1", "0.0.0.0", "224.0.0.251", "255.255.255.255":
        assert sightings.add("_wled._tcp", "odd", [ip_address(address)], 80, {}) == []
    for number in range(2 * MAX_PER_TYPE):
        sightings.add("_wled._tcp", f"flood {number}", [ip_address("10.0.0.1")], 80, {})
    assert sightings.add("_homey._tcp", "homey", [ip_address("10.0.0.2")], 80, {})
    assert len(sightings.all()) == MAX_PER_TYPE + 1
    assert len(sightings.add("_homey._tcp", "homey", [ip_address(f"10.0.1.{n}") for n in range(1, 6)], 80, {})) == 4
