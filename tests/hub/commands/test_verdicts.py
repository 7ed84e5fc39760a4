"""Each actor meets the same checks. A row is a state of the house, and the verdict that each of them gets there."""

from asyncio import sleep

import pytest

from hub.actors import HUB, OWNER, Actor
from hub.authority.mandate import exact_mandate
from hub.commands.claims import claim_of
from hub.commands.command import Command, CommandCause, CommandTerms
from hub.errors import Cause, Refusal
from integrations.simulator import Relay
from tests.support.home import sent
from tests.support.refusals import refused_with

pytestmark = pytest.mark.virtual


async def as_it_is(home, pump):
    pass


async def already_off(home, pump):
    pump.by_hand(on=False)


async def unreachable(home, pump):
    pump.drop_out()


async def held(home, pump):
    pump.by_hand(on=False)
    await sleep(1)
    pump.by_hand(on=True)


async def wanted_by_a_goal(home, pump):
    await home.activate('[flow]\nmaintain = "pump.on"')


async def wanted_by_a_protective_goal(home, pump):
    await home.activate('[flow]\nmaintain = "pump.on"\npriority = 100')


async def paused(home, pump):
    await home.ask("mode", name="paused")


async def observing(home, pump):
    await home.ask("mode", name="observe")


# fmt: off
ROWS = [
    # The house                   settings          a person       a strategy     the hub
    (as_it_is,                    "",               "sending",     "sending",     "sending"),
    (already_off,                 "",               "sending",     "already_so",  "already_so"),
    (unreachable,                 "",               "unreachable", "unreachable", "unreachable"),
    (held,                        "",               "sending",     "held",        "sending"),
    (wanted_by_a_goal,            "",               "sending",     "outranked",   "sending"),
    (wanted_by_a_protective_goal, "",               "protected",   "outranked",   "sending"),
    (paused,                      "",               "hub_stopped", "hub_stopped", "sending"),
    (observing,                   "",               "hub_stopped", "observing",   "observing"),
    (as_it_is,                    'min_on = "10m"', "deferred",    "deferred",    "sending"),
]
# fmt: on


@pytest.mark.parametrize("column", range(3), ids=["person", "strategy", "hub"])
@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row[0].__name__} {row[1]}")
async def test_the_verdict_on_stopping_a_pump(home, row, column):
    prepare, settings, *verdicts = row
    pump = Relay(home.house.room("shed"), "pump", on=True)
    await home.start(settings=f"[devices.pump]\n{settings}")
    hub, off = home.hub, {"on": False}
    entity = hub.layout.entities["simulator:pump"]
    hub.commands.follow([entity.id])
    await prepare(home, pump)
    await sleep(1)
    actor, terms = (OWNER, Actor.of_goal("enrollment_1"), HUB)[column], None
    if actor.goal_id:
        claim = claim_of(actor.name, entity.id, off, hub.registry.capabilities(entity)[0], priority=-1)
        terms = CommandTerms(exact_mandate("test", [entity], hub.registry, (), None), claim)
    assert (
        hub.commands.submit(Command(actor, entity.id, off, CommandCause("a test"), terms=terms)).code
        == verdicts[column]
    )
    await sleep(0.01)
    leaves = verdicts[column] == "sending"
    assert sent(pump) == [off] * leaves
    assert [each["actor"] for each in await home.journal("intent")] == [str(actor)] * leaves


async def test_an_actor_cannot_be_named_in_an_operations_arguments(home):
    await home.start()
    with pytest.raises(Refusal, match="actor"):
        await home.ask("flags.set", flag="away", value=True, actor=["person", "guest"])
    assert (await home.ask("flags.list"))["flags"] == {}


async def test_a_persons_lost_command_is_tried_three_times_and_no_more(home):
    pump = Relay(home.house.room("shed"), "pump", lose_next=2)
    await home.start()
    assert (await home.ask("devices.set", name="pump", words=["on"]))["results"][0]["result"] == "reported"
    pump.lose_next = 9
    with refused_with(Cause.NO_ANSWER):
        await home.ask("devices.set", name="pump", words=["off"])
    await sleep(3600)
    assert sent(pump) == [{"on": True}] * 3 + [{"on": False}] * 3
