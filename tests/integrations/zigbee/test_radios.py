"""The sticks that most owners have, with the real bellows and zigpy-znp."""

import json

import pytest

from integrations.simulator.zigbee_node import ON_OFF
from tests.integrations.zigbee.test_stick import GOAL, OTHER_KEY, is_repaired, spellings, zigbee2mqtt_backup
from tests.support.ezsp_stick import EzspStick
from tests.support.flows import answer
from tests.support.zigbee import KEY, id_of, lamp, until
from tests.support.znp_stick import LINK_KEYS, ZnpStick

pytestmark = pytest.mark.peers


async def pull_while_it_is_started(stick):
    """It answers the first command, and is gone before it has answered the second."""
    heard, usual_answer = [], stick.answer

    def answer_once(*command):
        heard.append(command)
        if len(heard) == 1:
            usual_answer(*command)

    stick.answer = answer_once
    await stick.start()
    await until(lambda: len(heard) > 1)
    await stick.stop()
    stick.answer = usual_answer


@pytest.mark.parametrize(("kind", "other_kind"), [(EzspStick, ZnpStick), (ZnpStick, EzspStick)])
async def test_from_the_probe_of_a_blank_stick_to_a_move_to_one_of_the_other_kind(home, kind, other_kind):
    home.stick = first = await home.plug_in(None, kind, link=home.directory / "ttyStick")
    await home.start()
    await home.flow("zigbee.setup", ("connect", {"port": "other", "address": first.address}))
    assert any(first.key) and not first.is_open and home.problem("zigbee") is None

    first.pair(bulb := lamp(1))
    await home.flow("zigbee.add", "open", ("name", {"name": "Reading lamp"}))
    assert not first.is_open and (1, ON_OFF) in bulb.bound
    await home.activate(GOAL)
    assert await is_repaired(home, bulb)

    await first.stop()
    await home.has_problem("is not there")
    await pull_while_it_is_started(first)
    await first.start()
    assert await is_repaired(home, bulb)

    await first.stop()
    await home.shows("reading_lamp.on", None)
    second = await home.plug_in(None, other_kind, link=first.link)
    second.take_the_place_of(first)
    assert await is_repaired(home, bulb)
    assert second.key == first.key and second.counter > 1_000_000
    assert not list(home.files.glob("replaced-*"))


@pytest.mark.parametrize(("kind", "radio"), [(EzspStick, "ezsp"), (ZnpStick, "znp")])
async def test_a_coordinator_on_the_network_takes_the_backup_of_zigbee2mqtt(home, kind, radio):
    stick = await home.plug_in(OTHER_KEY, kind)
    stick.admit(bulb := lamp(1))
    stick.form(KEY)
    await home.start_with(stick, f'radio = "{radio}"')
    await home.flow("zigbee.network", ("read", {"file": json.dumps(zigbee2mqtt_backup(bulb))}), "write")
    assert stick.key == OTHER_KEY and stick.counter > 1_000_000
    await until(lambda: home.parts(bulb) and home.hub.world.available(home.parts(bulb)[0]))
    assert await home.set(home.hub.layout.names.of(id_of(bulb)), "on") == "reported"


async def test_a_network_whose_table_of_devices_cannot_be_read_is_not_taken_for_a_blank_stick(home):
    stick = await home.plug_in(KEY, ZnpStick)
    del stick.flash[LINK_KEYS]
    await home.start_with(stick, 'radio = "znp"')
    assert stick.key == KEY


async def test_an_ezsp_stick_that_cannot_take_a_network_keeps_its_own_and_says_what_to_do(home):
    stick = await home.plug_in(KEY, EzspStick, link=home.directory / "ttyStick", has_old_firmware=True)
    await home.start_with(stick, 'radio = "ezsp"')
    asked = await home.flow("zigbee.network", ("read", {"file": json.dumps(zigbee2mqtt_backup(lamp(1)))}))
    waiting = await answer(home, asked, "write")
    # The owner looks again only when the stick is back on its own network.
    await home.runs()
    done = await home.settled(waiting)
    assert "upgrade your adapter firmware" in str(done) and not any(each in str(done) for each in spellings(OTHER_KEY))
    assert stick.key == KEY
