from asyncio import sleep

import pytest

from integrations.simulator import Lamp
from tests.support.home import MINUTE

pytestmark = pytest.mark.virtual


@pytest.mark.parametrize(("asked", "shown"), [("#ff8000", [255, 128, 0]), ("#004080", [0, 128, 255])])
async def test_a_colour_is_kept_with_one_command(lan, asked, shown):
    strip = Lamp(lan.house, "strip")
    wled = await lan.wled(strip)
    await lan.start(f"""[mood]\nmaintain = 'strip.on and strip.color == "{asked}"'""")
    await sleep(5 * MINUTE)
    assert wled.colour == shown and strip.on and len(strip.commands) == 1
    assert await lan.status("mood") == "monitoring"


@pytest.mark.parametrize(("over", "at_once"), [("1m", True), ("2m", False)])
async def test_over_takes_steps_past_the_longest_transition(lan, over, at_once):
    strip = Lamp(lan.house, "strip", on=True)
    await lan.wled(strip)
    await lan.start(f'[dim]\nmaintain = "strip.brightness == 20"\nover = "{over}"')
    await sleep(5 * MINUTE)
    assert round(strip.brightness) == 20 and (len(strip.commands) == 1) == at_once


async def test_a_build_without_a_websocket_is_polled(lan):
    strip = Lamp(lan.house, "strip")
    (await lan.wled(strip)).pushes = False
    await lan.start()
    strip.by_hand(on=True)
    await lan.shows("strip.on", True, within=5.1)
    assert await lan.notes() == []


async def test_coming_up_lit_after_a_power_cut_is_nobodys_choice(lan):
    strip = Lamp(lan.house, "strip", power_on="on")
    await lan.wled(strip)
    await lan.start('[dark]\nmaintain = "strip.off"')
    strip.cut_power()
    await sleep(10 * MINUTE)
    strip.restore_power()
    await sleep(10)
    assert not strip.on
    await sleep(MINUTE)
    strip.by_hand(on=True)
    await sleep(5 * MINUTE)
    assert strip.on
