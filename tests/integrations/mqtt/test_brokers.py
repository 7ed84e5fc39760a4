"""The plugin on real brokers: Mosquitto, and its own."""

import asyncio
import json
import subprocess
import sys

import pytest

from engine_sdk import ContractError, check_plugin
from integrations.mqtt import load_plugin
from tests.integrations.mqtt.rig import Peer
from tests.support.mosquitto import Mosquitto, free_port, until

LAMP = {"name": "lamp", "schema": "json", "state_topic": "lamp", "command_topic": "lamp/set", "brightness": True}


def announce(peer):
    peer.say("homeassistant/light/lamp/config", LAMP, retain=True)
    peer.say("lamp", {"state": "ON", "brightness": 51}, retain=True)


async def round_trip(wired, port, **login):
    async with Peer(port, "lamp/set", **login) as lamp:
        announce(lamp)
        await until(lambda: wired.value("lamp", "brightness") == 20)
        assert await wired.dispatch("lamp", on=False) is None
        assert await until(lambda: lamp.on("lamp/set")) == ['{"state":"OFF"}']
        lamp.say("lamp", {"state": "OFF"})
        await until(lambda: wired.value("lamp", "on") is False)
        assert not wired.reading("lamp", "on").replayed


def test_it_conforms_and_loads_neither_jinja_nor_a_broker():
    assert check_plugin(load_plugin()) == ()
    late = {"jinja2", "integrations.mqtt.embedded"}
    probe = f"import sys, integrations.mqtt as m; m.load_plugin(); print({late} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


async def test_a_lamp_round_trips_through_mosquitto(wired, tmp_path):
    with Mosquitto(tmp_path) as broker:
        await wired.start(host="127.0.0.1", port=broker.port)
        await round_trip(wired, broker.port)


async def test_with_no_host_it_is_its_own_broker(wired):
    await wired.start(port=(port := free_port()))
    await round_trip(wired, port)


async def test_disabled_it_opens_nothing(wired):
    await wired.start(enabled=False, port=(port := free_port()))
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection("127.0.0.1", port)


async def test_it_is_born_after_it_listens_and_leaves_a_will(wired, tmp_path):
    with Mosquitto(tmp_path) as broker:
        async with Peer(broker.port, "homeassistant/status") as gateway:
            await wired.start(host="127.0.0.1", port=broker.port)
            await until(lambda: gateway.heard)
            gateway.say("homeassistant/light/lamp/config", LAMP)
            await until(lambda: wired.entities)
            await wired.stop()
            await until(lambda: gateway.on("homeassistant/status") == ["online", "offline"])
        async with Peer(broker.port, "homeassistant/status") as latecomer:
            assert latecomer.heard == []


async def test_with_the_broker_gone_nothing_is_known_or_queued_and_it_recovers(wired, tmp_path):
    with Mosquitto(tmp_path) as broker:
        await wired.start(host="127.0.0.1", port=broker.port)
        await round_trip(wired, broker.port)
        broker.stop()
        await until(lambda: wired.value("lamp", "available") is False)
        assert "not connected" in await wired.dispatch("lamp", on=True)
        assert "cannot be reached" in wired.health[-1]
        broker.start()
        async with Peer(broker.port, "lamp/set") as lamp:
            await until(lambda: wired.value("lamp", "available"))
            assert wired.state("lamp") == {"on": None, "brightness": None}
            announce(lamp)
            await until(lambda: wired.value("lamp", "on"))
            assert (lamp.heard, wired.health[-1]) == ([], None)


async def test_password_and_tls(wired, tmp_path):
    (tmp_path / "password").write_bytes("\ufeffgeheim wóórd\r\n".encode())
    with Mosquitto(tmp_path / "broker", login=("hub", "geheim wóórd"), tls=True) as broker:
        login = {"username": "hub", "password_file": "password"}
        await wired.start(host="127.0.0.1", port=broker.port, ca_file="broker/broker.crt", **login)
        assert await until(lambda: wired.health) == [None]
        await wired.stop()
        await wired.start(host="127.0.0.1", port=broker.port, tls=True, **login)
        assert "certificate is not trusted" in await until(lambda: wired.health[-1])


async def test_a_wrong_password_is_named_but_not_shown(wired, tmp_path):
    (tmp_path / "password").write_text("hunter2")
    with Mosquitto(tmp_path / "broker", login=("hub", "right")) as broker:
        await wired.start(host="127.0.0.1", port=broker.port, username="hub", password_file="password")
        await until(lambda: wired.health)
    assert "refused the login" in wired.health[0]
    assert "hunter2" not in repr(wired.health + wired.notes)


async def test_a_flood_of_retained_configs_comes_in_whole_at_mosquittos_default_limits(wired, tmp_path):
    with Mosquitto(tmp_path) as broker:
        async with Peer(broker.port, "done") as house:
            for number in range(1500):
                config = {"name": f"s{number}", "state_topic": f"s/{number}", "unit_of_measurement": "W"}
                house.say(f"homeassistant/sensor/node{number // 5}/s{number}/config", config, retain=True)
                house.say(f"s/{number}", str(number), retain=True)
            house.say("done", "")
            await until(lambda: house.heard)
        await wired.start(host="127.0.0.1", port=broker.port)

        def known():
            return sorted(each.value for id in wired.provider.entities if (each := wired.provider.latest(id, "value")))

        await until(lambda: len(known()) == 1500, 30)
        assert known() == list(range(1500))


async def test_a_message_of_many_megabytes_spoils_only_its_reading(wired, tmp_path):
    with Mosquitto(tmp_path) as broker:
        await wired.start(host="127.0.0.1", port=broker.port)
        async with Peer(broker.port) as lamp:
            announce(lamp)
            await until(lambda: wired.value("lamp", "on"))
            lamp.say("lamp", json.dumps({"state": "OFF", "padding": "x" * 9_000_000}))
            await until(lambda: wired.value("lamp", "on") is None)
            lamp.say("lamp", {"state": "OFF"})
            await until(lambda: wired.value("lamp", "on") is False)
    assert wired.notes == ["A message on lamp cannot be read: the message is larger than 256 KiB."]
    assert wired.health == [None]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"listen": "0.0.0.0"}, "needs username and password_file"),
        ({"listen": "127.0.0.1:1883"}, "listen is an address"),
        ({"listen": "127.0.0.1", "host": "127.0.0.1"}, "leave out either"),
        ({"tls": True}, "tls needs a host"),
        ({"username": "hub"}, "needs a password_file"),
        ({"host": "mqtt://127.0.0.1"}, "host is a name or an address alone"),
        ({"host": "127.0.0.1", "password_file": "empty"}, "secret alone, on one line"),
        ({"host": "127.0.0.1", "username": "hub", "password_file": "absent"}, "password_file cannot be read"),
        ({"host": "127.0.0.1", "ca_file": "empty"}, "ca_file .* cannot be used"),
        ({"devices": {"tank": {"unit": "L"}}}, r"\[mqtt.devices.tank\] needs a state_topic"),
        ({"devices": {"pump": {"command_topic": "pump/#"}}}, "command_topic is not a topic"),
    ],
)
async def test_settings_that_cannot_work_are_refused_by_name(wired, tmp_path, settings, cause):
    (tmp_path / "empty").write_text("\n")
    with pytest.raises(ContractError, match=cause):
        await wired.start(port=free_port(), **settings)
    with pytest.raises(ContractError, match=cause):
        load_plugin().check_settings(settings, tmp_path)


async def test_a_taken_port_says_what_to_do(wired, tmp_path):
    with Mosquitto(tmp_path) as broker, pytest.raises(ContractError, match=r"already in use.*give the hub its address"):
        await wired.start(port=broker.port)
