"""What every protocol integration owes the hub, judged by the lamp and by what the owner is shown."""

import asyncio
import json

import pytest

from hub.errors import Cause, Refusal
from tests.integrations.contract.rigs import EsphomeRig, MqttRig, ServedRig
from tests.support.lan import SECRET

GOAL = '[lit]\nwhen = "house.wanted"\nmaintain = "lamp.on"\notherwise = "lamp.off"\nyield_for = "0s"\n'


@pytest.fixture
async def rig(request, lan):
    plugin = request.cls.plugin
    rig = MqttRig(lan) if plugin == "mqtt" else (EsphomeRig if plugin == "esphome" else ServedRig)(lan, plugin)
    await rig.open()
    await lan.start()
    await lan.shows("lamp.on", False)
    return rig


async def comes_true(condition, lan, seconds=30):
    give_up_at = lan.house.now + seconds
    while not condition():
        assert lan.house.now < give_up_at, "it never came true"
        await asyncio.sleep(0.02)


async def want(lan, wanted):
    await lan.ask("flags.set", flag="wanted", value=wanted)


class Contract:
    async def test_a_command_arrives_in_our_units_and_is_reported(self, rig, lan):
        assert await lan.set("lamp", "on brightness=60") == "reported"
        assert rig.lamp.on and rig.lamp.brightness == pytest.approx(60, abs=0.5)
        assert await lan.value("lamp.brightness") == pytest.approx(60, abs=0.5)

    async def test_drift_is_repaired(self, rig, lan):
        await want(lan, True)
        await lan.activate(GOAL)
        await lan.shows("lamp.on", True)
        await comes_true(lambda: rig.lamp.on, lan)
        await asyncio.sleep(0.2)
        rig.lamp.by_hand(on=False)
        await comes_true(lambda: rig.lamp.on, lan)

    async def test_a_loss_is_unknown_and_a_return_brings_no_old_command(self, rig, lan):
        await lan.activate(GOAL)
        await rig.go_away()
        await lan.shows("lamp.on", None)
        assert await lan.value("lamp.available") is False
        await want(lan, True)
        await asyncio.sleep(0.5)
        assert await lan.status("lit") == "uncertain"
        await want(lan, False)
        await rig.come_back()
        await lan.shows("lamp.on", False)
        await asyncio.sleep(0.3)
        assert rig.lamp.spans("on") == []
        told = [each for each in await lan.notes() if each.startswith(rig.plugin)]
        assert len(told) == 2, told
        loss, back = told
        assert "127.0.0.1" in loss and back.endswith("working again")

    async def test_what_was_last_heard_of_a_dead_lamp_is_not_its_state(self, rig, lan):
        rig.lamp.by_hand(on=True)
        await lan.shows("lamp.on", True)
        await lan.kill()
        rig.lamp.cut_power()
        await asyncio.sleep(0.1)
        await lan.revive()
        await asyncio.sleep(0.5)
        assert await lan.value("lamp.on") is None
        rig.lamp.power_on = "off"
        rig.lamp.restore_power()
        await lan.shows("lamp.on", False, within=35)

    async def test_an_accepted_command_that_was_lost_is_no_effect(self, rig, lan):
        rig.lamp.lose_next = 100
        await want(lan, True)
        await lan.activate(GOAL)
        await comes_true(lambda: rig.lamp.commands, lan)
        await asyncio.sleep(1)
        assert not rig.lamp.on and await lan.status("lit") != "monitoring"
        seen = await lan.seen("lamp.on")
        assert seen["value"] is False or seen["grade"] == "INFERRED"
        if rig.plugin not in ("mqtt", "zigbee"):  # those two run on real time
            await asyncio.sleep(300)
            assert await lan.outcomes() and not {"reported", "measured"} & set(await lan.outcomes())

    async def test_at_a_new_address_it_is_the_same_lamp(self, rig, lan):
        async def ids():
            return [each["id"] for each in (await lan.ask("world.observe"))["entities"]]

        await lan.activate(GOAL)
        before = await ids()
        await rig.move()
        await rig.confirm()
        await asyncio.sleep(0.3)
        await lan.shows("lamp.on", False)
        await lan.restart(down_for=0.1)
        await want(lan, True)
        await comes_true(lambda: rig.lamp.on, lan)
        assert sorted(await ids()) == sorted(before)


class WithCache:
    async def test_a_cache_counts_as_state_and_confirms_no_command(self, rig, lan):
        await lan.restart(down_for=0.1)
        await lan.shows("lamp.on", False)
        rig.lamp.lose_next = 100
        assert await lan.set("lamp", "off") == "unknown"


class WithSecret:
    async def test_a_revoked_secret_is_named_and_a_new_one_mends_it(self, rig, lan):
        await rig.revoke()
        await lan.shows("lamp.on", None)
        await comes_true(
            lambda: any(word in (lan.problem(rig.plugin) or "") for word in ("key", "password", "token", "login")), lan
        )
        if rig.plugin != "mqtt":
            await asyncio.sleep(1)
            asked = len(rig.server.requests)
            await asyncio.sleep(600)
            assert len(rig.server.requests) == asked
        await rig.renew()
        await lan.shows("lamp.on", False)
        assert lan.problem(rig.plugin) is None
        assert SECRET not in json.dumps([await lan.journal(), await lan.ask("devices.show", name="lamp")], default=str)


class WithAnnouncedSecret(WithSecret):
    async def test_its_secret_goes_to_an_announced_address_only_once_the_owner_confirms(self, rig, lan):
        heard = rig.server.secrets_heard
        await rig.move()
        await asyncio.sleep(300)
        await lan.restart()
        lan.announce(rig.server)
        await asyncio.sleep(20)
        [adopted] = (await lan.ask("discovery.list"))["adopted"]
        assert (adopted["state"], adopted["moved_to"]) == ("moved", f"http://{rig.server.address}")
        assert f"engine discover confirm {adopted['name']} {adopted['moved_to']}" in lan.problem(rig.plugin)
        with pytest.raises(Refusal) as refused:
            await lan.ask("discovery.confirm", plugin=rig.plugin, name=adopted["name"], address="127.0.0.1:1")
        assert (refused.value.cause, rig.server.secrets_heard) == (Cause.CONFLICT, heard)
        await rig.confirm()
        assert await lan.set("lamp", "on") == "reported" and lan.problem(rig.plugin) is None

    async def test_an_offer_to_move_ends_when_the_old_address_answers_again(self, rig, lan):
        port = rig.server.port
        await rig.move()
        await rig.server.stop()
        rig.server.port = port
        await rig.server.start()
        await lan.shows("lamp.on", False)
        [adopted] = (await lan.ask("discovery.list"))["adopted"]
        assert (adopted["state"], adopted["moved_to"]) == ("connected", None)


@pytest.mark.virtual
class TestHomey(Contract, WithCache, WithAnnouncedSecret):
    plugin = "homey"


@pytest.mark.virtual
class TestShelly(Contract, WithAnnouncedSecret):
    plugin = "shelly"


@pytest.mark.virtual
class TestWled(Contract):
    plugin = "wled"


@pytest.mark.virtual
class TestHomeAssistant(Contract, WithCache, WithAnnouncedSecret):
    plugin = "homeassistant"


class TestMqtt(Contract, WithCache, WithSecret):
    plugin = "mqtt"


@pytest.mark.virtual
class TestEsphome(Contract, WithSecret):
    plugin = "esphome"
