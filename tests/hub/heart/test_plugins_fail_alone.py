import asyncio
import signal
import time
from asyncio import sleep

import pytest

from hub.errors import Cause, Refusal
from hub.plugins.watchdog import watching
from integrations.simulator import Lamp, MotionSensor
from tests.support.dials.dials import Dials, commands
from tests.support.home import HOUR, MINUTE, as_installed

pytestmark = pytest.mark.virtual
HALL = '[hall]\nwhen = "hall.occupancy"\nmaintain = "hall.lights.on"\n'
SEVEN = '[seven]\nmaintain = "dial.level == 7"\n'
ONE = '[one]\nachieve = "tally.count >= 1"\n'


def explode(world):
    raise RuntimeError("out of order")


def hang(world):
    return asyncio.Event().wait()


@pytest.fixture
async def trouble(home):
    trouble = {}

    def load():
        dials = Dials(trouble)
        dials.poll_interval_seconds = 5
        return dials

    home.catalog["dials"] = as_installed("dials", load)
    hall = home.house.room("hall")
    MotionSensor(hall, "hall_motion")
    Lamp(hall, "hall_lamp")
    await home.start(HALL, "[dials]")
    return trouble


async def hall_works(home):
    home.house.rooms["hall"].enter()
    await sleep(1)
    return home.house.devices["hall_lamp"].on and await home.status("hall") == "monitoring"


@pytest.mark.parametrize(
    ("stage", "how"),
    [("observe", explode), ("observe", hang), ("concretize", explode), ("before_io", explode), ("before_io", hang)],
)
async def test_a_failing_plugin_costs_only_its_own_goals_and_may_recover(home, trouble, stage, how):
    trouble[stage] = how
    await sleep(MINUTE)
    await home.activate(SEVEN)
    await sleep(5 * MINUTE)
    assert await home.status("seven") in ("degraded", "uncertain")
    assert any("dials" in each for each in (await home.ask("status"))["problems"])
    assert await hall_works(home)
    trouble.clear()
    await sleep(15 * MINUTE)
    assert await home.status("seven") == "monitoring"
    assert (await home.ask("status"))["problems"] == []


async def test_a_plugin_that_blocks_the_loop_is_interrupted(home, trouble):
    trouble["advise"] = lambda world: time.sleep(60)
    with watching(stall_seconds=0.5):
        await home.activate(ONE)
    assert "dials" in await home.reason("one") and await home.status("one") == "degraded"
    assert await hall_works(home)


async def test_a_plugin_is_not_blamed_for_a_stall_that_it_only_ran_into(home, trouble):
    def meet_the_alarm(world):
        trouble.clear()
        signal.raise_signal(signal.SIGALRM)

    trouble["advise"] = meet_the_alarm
    with watching():
        await home.activate(ONE)
        await sleep(MINUTE)
    assert not trouble and (await home.ask("status"))["problems"] == []
    assert await home.status("one") == "completed"


async def test_taking_in_a_large_observation_is_not_interrupted(home, trouble, monkeypatch):
    def slowly(*arguments):
        for _ in range(2):
            signal.raise_signal(signal.SIGALRM)
        return apply(*arguments)

    apply = home.hub.world.apply
    monkeypatch.setattr(home.hub.world, "apply", slowly)
    with watching():
        assert await hall_works(home)


async def test_a_request_altered_after_its_authorization_is_not_sent(home, trouble):
    def tamper(world):
        asyncio.get_running_loop().call_soon(lambda: world.request.parameters.update(level=10))

    trouble["concretize"] = tamper
    await home.activate(SEVEN)
    await sleep(5)
    assert commands(home.directory) == []
    assert "not the one that was authorized" in (await home.journal("outcome"))[0]["text"]


async def test_a_value_outside_the_capabilitys_bounds_is_denied(home, trouble):
    with pytest.raises(Refusal, match="above the most"):
        await home.activate('[eleven]\nmaintain = "dial.level == 11"')
    await home.activate('[eleven]\nmaintain = "dial.level == tally.count + 11"')
    await sleep(HOUR)
    assert commands(home.directory) == []
    assert "above its limit of 10" in await home.reason("eleven")
    assert [each.kind for each in home.messages] == ["goal_degraded"]


async def test_an_undeclared_capability_is_opaque_and_read_only(home, trouble):
    [gauge] = (await home.ask("devices.show", name="gauge"))["entities"]
    assert gauge["opaque"] == ["dials.undeclared"] and gauge["observations"]["level"]["value"] == 3
    with pytest.raises(Refusal) as refused:
        await home.ask("devices.set", name="gauge", words=["level=5"])
    assert refused.value.cause is Cause.NOT_PERMITTED


async def test_a_lost_acknowledgement_is_settled_by_evidence_and_not_by_a_second_try(home, trouble):
    trouble["after_io"] = hang
    await home.activate(ONE)
    await sleep(MINUTE)
    assert await home.status("one") == "completed"
    assert len(commands(home.directory)) == 1


async def test_a_command_that_nothing_confirms_is_never_repeated_and_the_owner_hears(home, trouble):
    trouble |= {"after_io": hang, "oracle": explode}
    await home.activate('[two]\nachieve = "tally.count >= 2"')
    await sleep(3 * HOUR)
    assert len(commands(home.directory)) == 1
    assert [each.kind for each in home.messages] == ["attempt_ambiguous"]
