"""Each limit on what a plugin or strategy does, at its edge and just past it, under a cap on memory and time."""

import time
from asyncio import sleep
from dataclasses import replace
from pathlib import Path

import pytest

from engine_sdk import (
    AutonomyDecisionV1,
    ContractError,
    Device,
    EntityV1,
    Mirror,
    Move,
    ObservationV1,
    Plugin,
    PluginManifestV3,
    PrivacyClass,
    PrivacyRule,
    PropertySpec,
    ValueKind,
    load_static_manifest,
)
from hub.errors import Refusal
from hub.plugins.watchdog import watching
from integrations.simulator import Lamp
from tests.hub.autonomy.test_strategies import LIGHTING, Kind, Scripted
from tests.support.dials import dials
from tests.support.home import DAY, HOUR, MINUTE, as_installed

pytestmark = [pytest.mark.virtual, pytest.mark.usefixtures("cap")]
PROPERTIES = {"text": PropertySpec(ValueKind.TEXT), "pressed": PropertySpec(ValueKind.BOOLEAN, event=True)}


class Things(Plugin):
    """A plugin whose world is whatever the test puts in it."""

    def __init__(self, start_seconds=0):
        manifest = PluginManifestV3(
            id="test.things",
            version="1",
            engine_api=">=3",
            contract_version="engine.plugin/v3",
            autostart=True,
            world_providers=("things",),
        )
        self.mirror, self.start_seconds = Mirror("things", manifest.id, "things"), start_seconds
        super().__init__(manifest, [self.mirror])

    async def start(self, context):
        self.context = context
        await sleep(self.start_seconds)

    def put(self, id, name=None, area=None):
        self.mirror.put(EntityV1(id, "things", "sensor", "", PROPERTIES, device=Device(id, name or id, area)))

    def say(self, id, text):
        self.mirror.report(ObservationV1(id, "text", text, self.context.clock.now()))


@pytest.fixture
def things(home):
    things = Things()
    home.catalog["things"] = as_installed("things", lambda: things)
    return things


async def text_of(home, name):
    (entity,) = (await home.ask("devices.show", name=name))["entities"]
    return entity["observations"]["text"]["value"]


async def test_entities_of_all_plugins(home, things):
    await home.start()
    room = 50_000 - len(home.hub.layout.entities)
    for number in range(room + 1):
        things.put(f"t{number}", "thing")
        things.say(f"t{number}", "here")
    await sleep(1)
    assert await text_of(home, f"thing_{room}") == "here"
    with pytest.raises(Refusal, match="thing_"):
        await text_of(home, f"thing_{room + 1}")
    assert any("50000 entities" in each for each in (await home.ask("status"))["problems"])
    await home.hub.flush()


async def test_names_of_what_has_gone(home, things):
    async def visit(*ids):
        for id in ids:
            things.put(id, area=f"by {id}" if id == "passing" else None)
            things.say(id, "here")
        await sleep(1)
        if "named" in ids:
            await home.ask("devices.assign", devices=["named"], name="mine")
        for id in ids:
            things.mirror.remove(id)
        await sleep(1)

    await home.start()
    await visit(*(f"t{number}" for number in range(20_000 - len(home.hub.layout.devices) - 1)))
    await visit("last", "passing", "named")
    assert "passing" not in home.hub.world.spoke_at
    await home.hub.flush()
    await home.restart()
    found = map(home.hub.layout.names.find, ("t0", "last", "mine", "passing", "by_passing"))
    assert list(found) == ["t0", "last", "named", None, None]


async def test_a_text_reading(home, things):
    await home.start()
    things.put("sign")
    for length, read in (1024, "x" * 1024), (1025, None):
        things.say("sign", "x" * length)
        await sleep(1)
        assert await text_of(home, "sign") == read


@pytest.mark.parametrize("presses", [1000, 1001])
async def test_presses_that_come_at_once(home, things, presses):
    """An even number of them leaves the lamp off."""
    lamp = Lamp(home.house.room("hall"), "lamp")
    things.put("button")
    await home.start('[g]\nwhen = "toggle(button.pressed)"\nmaintain = "lamp.on"\notherwise = "lamp.off"')
    for count, on in (presses, False), (999, True):
        for _ in range(count):
            things.mirror.happen(ObservationV1("button", "pressed", True, things.context.clock.now()))
        await sleep(MINUTE)
        assert lamp.on is on


async def test_commands_to_one_entity(home):
    lamp = Lamp(home.house.room("hall"), "lamp")
    await home.start('[g]\nwhen = "house.lit"\nmaintain = "lamp.on"\notherwise = "lamp.off"')
    for turn in range(61):
        await home.ask("flags.set", flag="lit", value=turn % 2 == 0)
        await sleep(0.2)
    assert (len(lamp.commands), lamp.on) == (60, False) and await home.code("g") == "too_fast"
    await sleep(4)
    assert lamp.on


@pytest.mark.parametrize(("seconds", "problems"), [(19.9, 0), (20.1, 1)])
async def test_a_plugins_start(home, things, seconds, problems):
    things.start_seconds = seconds
    await home.start()
    await sleep(MINUTE)
    assert sum("did not answer in time" in each for each in (await home.ask("status"))["problems"]) == problems


async def test_a_plugin_that_blocks_the_hub(home, things):
    await home.start()
    things.put("sign")
    observe, blocked = things.mirror.observe, []

    async def blocking(since):
        things.mirror.observe = observe
        time.sleep(60)  # noqa: ASYNC251
        blocked.append("to the end")

    things.say("sign", "before")
    await sleep(1)
    things.mirror.observe = blocking
    with watching():
        things.say("sign", "after")
        await sleep(5 * MINUTE - 1)
    assert not blocked and await text_of(home, "sign") is None
    await sleep(35)
    assert await text_of(home, "sign") == "after"


async def test_a_plugins_notes(home, things):
    await home.start()
    for number in range(601):
        things.context.note(f"{number} ".ljust(993, "x"))
    notes = [each["text"] for each in await home.journal("note") if each["text"].startswith("things: ")]
    assert len(notes) == 600 and notes[-1].startswith("things: 599 ") and len(notes[0]) == 1000
    await sleep(HOUR)
    things.context.note("again")
    assert (await home.journal("note"))[-1]["text"] == "things: again"


def test_a_manifest(tmp_path):
    text = Path(dials.__file__).with_name("engine-plugin.toml").read_bytes()
    (tmp_path / "engine-plugin.toml").write_bytes(text.ljust(2**20, b"#"))
    assert load_static_manifest(tmp_path).id == "test.dials"
    (tmp_path / "engine-plugin.toml").write_bytes(text.ljust(2**20 + 1, b"#"))
    with pytest.raises(ContractError, match="larger than 1 MiB"):
        load_static_manifest(tmp_path)


async def test_enrollments(home):
    hall = home.house.room("hall")
    names = [Lamp(hall, f"lamp{number}").name for number in range(301)]
    await home.start()

    async def enroll(entities, **more):
        return await home.ask("autonomy.enroll", **LIGHTING | {"entities": entities} | more)

    with pytest.raises(Refusal, match="1 to 200 entities"):
        await enroll(names[:201])
    with pytest.raises(Refusal, match="expire within"):
        await enroll(names[:200], expires_hours=366 * 24 + 1)
    await enroll(names[:200], expires_hours=366 * 24)
    for name in names[200:299]:
        await enroll([name])
    with pytest.raises(Refusal, match="at most 100 enrollments"):
        await enroll(names[300:])


async def enrolled(home, strategy, **more):
    home.catalog["scripted"] = as_installed("scripted", strategy.load)
    await home.start()
    keys = {"plugin": "scripted", "strategy": strategy.id, "entities": ["lamp"], "privacy": []}
    await home.ask("autonomy.enroll", **LIGHTING | keys | more)
    await sleep(1)


@pytest.mark.parametrize(("entities", "readings"), [(16, 2), (17, 1), (11, 3)])
async def test_what_a_strategy_sees_of_another_plugin(home, things, entities, readings):
    Lamp(home.house.room("hall"), "lamp")
    things.manifest = replace(things.manifest, observation_privacy=(PrivacyRule("*", PrivacyClass.LOCAL),))
    home.catalog["things"] = as_installed("things", lambda: things)
    for number in range(entities):
        properties = dict.fromkeys("abc"[:readings], PropertySpec(ValueKind.NUMBER))
        things.mirror.put(EntityV1(f"t{number}", "things", "sensor", f"t{number}", properties))
    strategy = Scripted()
    strategy.spec = replace(strategy.spec, context_plugin_ids=("test.things",))
    await enrolled(home, strategy, context_plugins=["test.things"])
    seen = [key for key in strategy.shown.snapshot.observations if key[0].startswith("t")]
    assert len(seen) == min(min(entities, 16) * readings, 32)
    assert strategy.shown.truncated is (entities != 16)


async def test_settled_proposals(home):
    lamp, strategy = Lamp(home.house.room("hall"), "lamp", on=True), Scripted()
    await enrolled(home, strategy)
    await home.ask("mode", name="observe")
    for turn in range(201):
        move = Move("simulator:lamp", "home.light", {"brightness": 1 + turn % 2})
        strategy.answer = lambda move=move: AutonomyDecisionV1(
            Kind.PROPOSE_EFFECT, "", (("simulator:lamp", "on"),), move
        )
        lamp.by_hand(brightness=50 + turn % 2 * 40)
        await sleep(2 * MINUTE)
    await home.restart()
    assert [int(each) for each in home.hub.strategies.proposals.by_id] == list(range(2, 202))


async def test_routines(home):
    lamps = [Lamp(home.house.room(f"room{number}"), f"lamp{number}", check_in=DAY) for number in range(301)]
    await home.start(check_clock_every=900)
    for _ in range(5):
        for time_of_day, on in ("19:00", True), ("23:15", False):
            await home.wait_until(time_of_day)
            for lamp in lamps:
                lamp.by_hand(on=on)
    await sleep(HOUR)
    assert len((await home.ask("routines.list"))["routines"]) == 300
