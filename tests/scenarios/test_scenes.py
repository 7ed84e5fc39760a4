"""Scenes: as conditions, set by goals and by people, and saved from how things are."""

from asyncio import sleep

import pytest

from hub.errors import Cause, Refusal
from integrations.simulator import Button, Contact, Cover, Lamp, Lock, MotionSensor, Thermostat
from tests.support.home import HOUR, MINUTE
from tests.support.refusals import refused_with

pytestmark = pytest.mark.virtual
EVENING = '[scene.evening]\nset = "sofa.brightness == 30 and desk.off"\n'
KEEP = '[keep]\nwhen = "house.dusk"\nmaintain = "scene.evening"\nlinger = "90s"\notherwise = "restore"\n'


@pytest.fixture
async def den(home):
    return home.house.room("den")


@pytest.fixture
async def lamps(den):
    return Lamp(den, "sofa"), Lamp(den, "desk", on=True), Lamp(den, "shelf")


async def holds(home):
    return {each["name"]: each["holds"] for each in (await home.ask("scenes.list"))["scenes"]}


async def test_a_goal_reaches_a_scene_of_scenes_and_another_sees_it_hold(home, den, lamps):
    (sofa, desk, shelf), blind, door = lamps, Cover(den, "blind", position=100), Contact(den, "door")
    await home.start(
        EVENING
        + """
        [scene.Movie-Night]
        set = ["scene.evening", "blind.closed", "house.film"]
        [start]
        when = "door.open"
        achieve = "scene.movie_night"
        [sign]
        when = "scene.movie_night"
        maintain = "shelf.on"
        otherwise = "shelf.off"
        """
    )
    door.open = True
    await sleep(MINUTE)
    assert (sofa.on, sofa.brightness, desk.on, blind.position, shelf.on) == (True, 30, False, 0, True)
    await home.restart()
    assert await holds(home) == {"evening": True, "movie_night": True}
    await home.ask("devices.set", name="desk", words=["on"])
    await sleep(15)
    assert await holds(home) == {"evening": False, "movie_night": False} and not shelf.on


async def test_a_person_sets_a_scene_and_goals_yield(home, den, lamps):
    sofa, desk, _ = lamps
    MotionSensor(den, "motion")
    await home.start(
        EVENING.replace("desk.off", "desk.off and house.cosy")
        + '[empty]\nwhen = "not den.occupancy"\nmaintain = "sofa.off"'
    )
    await home.restart()
    result = await home.ask("scenes.set", name="Evening")
    assert result["holds"] and [each["result"] for each in result["results"]] == ["reported"] * 3
    await sleep(HOUR - MINUTE)
    assert sofa.on and not desk.on and (await home.ask("flags.list"))["flags"] == {"cosy": True}
    await sleep(2 * MINUTE)
    assert not sofa.on


async def test_a_lamp_that_is_away_is_named_and_keeps_no_other_from_being_set(home, lamps):
    sofa, desk, shelf = lamps
    await home.start('[scene.lit]\nset = "den.lights.brightness == 40"')
    sofa.drop_out()
    await sleep(HOUR)
    results = (await home.ask("scenes.set", name="lit"))["results"]
    assert {each["device"]: each["result"] for each in results} == {
        "sofa": "failed",
        "desk": "reported",
        "shelf": "reported",
    }
    assert desk.brightness == shelf.brightness == 40


async def test_a_scene_unlocks_nothing_without_allow(home, den, lamps):
    lock, key = Lock(den, "bolt"), Button(den, "key")
    scene, goal = '[scene.welcome]\nset = "not bolt.locked and sofa.on"\n', '[g]\nwhen = "key.pressed"\n'
    await home.start(scene)
    results = (await home.ask("scenes.set", name="welcome"))["results"]
    assert results[0]["cause"] == "NOT_PERMITTED" and lamps[0].on
    await home.activate(f'{scene}allow = ["high_risk"]\n{goal}achieve = "scene.welcome"')
    key.press()
    await sleep(MINUTE)
    assert not lock.commands
    await home.ask("scenes.set", name="welcome")
    await sleep(MINUTE)
    assert lock.state()["locked"] is False


async def test_an_edit_shows_what_each_goal_gains_also_in_files_that_were_not_read(home, lamps):
    shelf = lamps[2]
    await home.start()
    await home.ask("setup", files={"scenes.toml": EVENING, "goals.toml": KEEP}, activate=True)
    await home.ask("flags.set", flag="dusk", value=True)
    await home.restart()
    wider = {"scenes.toml": EVENING.replace("desk.off", "shelf.on")}
    [goal] = (await home.ask("setup", files=wider))["goals"]
    assert (goal["id"], goal["change"], goal["gains"]) == ("keep", "rebound", ["shelf"])
    await sleep(MINUTE)
    assert not shelf.on
    await home.ask("setup", files=wider, activate=True)
    await sleep(MINUTE)
    assert shelf.on and (await home.ask("goals.show", name="keep"))["may_move"] == ["sofa", "shelf"]


async def test_a_new_lamp_in_a_scenes_group_is_only_offered_to_a_goal(home, den, lamps):
    text = '[scene.dark]\nset = "den.lights.off"\n[g]\nmaintain = "scene.dark"'
    await home.start(text)
    late = Lamp(den, "late", on=True)
    await sleep(5)
    [goal] = (await home.activate(text))["goals"]
    await sleep(5)
    assert goal["offered"] == ["late"] and late.on


async def test_a_saved_scene_brings_things_back(home, den):
    sofa, desk = Lamp(den, "sofa", on=True, brightness=35, color_temperature=2400), Lamp(den, "desk")
    blind, valve = Cover(den, "blind", position=40), Thermostat(den, "valve", setpoint=19.5)
    await home.start('[house.mode]\nchoices = ["it\'s home", "away"]')
    await home.ask("scenes.save", name="Reading", devices=["den.lights", "blind", "valve", "house.mode"])
    for name, words in ("den.lights", ["brightness=90"]), ("blind", ["open"]), ("valve", ["setpoint=23"]):
        await home.ask("devices.set", name=name, words=words)
    await home.ask("flags.set", flag="mode", value="away")
    await sleep(MINUTE)
    await home.restart()
    await home.ask("scenes.set", name="reading")
    await sleep(MINUTE)
    assert (sofa.brightness, desk.on, blind.position, valve.setpoint) == (35, False, 40, 19.5)
    assert await holds(home) == {"reading": True}
    assert [each["change"] for each in (await home.ask("setup"))["declarations"]] == ["unchanged"]


async def test_saving_over_a_scene_widens_no_goal_unasked_and_activates_nothing_else(home, lamps):
    file = home.directory / "goals/den.toml"
    file.parent.mkdir()
    file.write_text(f"# Ours\n{EVENING}\n{KEEP}")
    await home.start()
    await home.ask("setup", activate=True)
    file.write_text(before := file.read_text() + '[draft]\nmaintain = "desk.on"\n')
    with pytest.raises(Refusal, match="keep could then also move shelf") as refused:
        await home.ask("scenes.save", name="evening", devices=["sofa", "shelf"])
    assert refused.value.cause is Cause.NOT_PERMITTED and file.read_text() == before
    await home.ask("scenes.save", name="evening", devices=["sofa", "shelf"], widen=True)
    assert file.read_text().startswith("# Ours\n") and list(file.parent.iterdir()) == [file]
    changes = {each["id"]: each["change"] for each in (await home.ask("setup"))["goals"]}
    assert changes == {"keep": "unchanged", "draft": "new"}


async def test_bad_scenes_are_refused_with_their_cause(home, den, lamps):
    Contact(den, "door")
    await home.start(EVENING)
    doubling = "".join(f'[scene.s{n}]\nset = "{" and ".join([f"scene.s{n + 1}"] * 20)}"\n' for n in range(6))
    chain = "".join(f'[scene.s{n}]\nset = "scene.s{n + 1}"\n' for n in range(9))
    for text, cause in [
        ('[g]\nmaintain = "scene.evenin"', "nearest is 'scene.evening'"),
        ('[scene.a]\nset = "scene.b"\n[scene.b]\nset = "scene.a"', r"toml:\d.*scene.(.) -> scene.. -> scene.\1"),
        ('[scene.a]\nset = "sofaa.on"', "goals.toml:2: scene.a.set: .*nearest is 'sofa'"),
        ('[scene.a]\nset = "door.open"', "nothing that it names can be set"),
        ("[scene.a]\nset = 'held(sofa.on, \"5m\")'", "cannot use held"),
        ('[scene.a]\nsets = "sofa.on"', "nearest is 'set'"),
        (doubling + '[scene.s6]\nset = "sofa.on"', "more than 10000"),
        (chain + '[scene.s9]\nset = "sofa.on"', "more than 8"),
    ]:
        with pytest.raises(Refusal, match=cause):
            await home.activate(text)
    with pytest.raises(Refusal, match="nearest is 'evening'"):
        await home.ask("scenes.set", name="evning")
    with refused_with(Cause.NOT_PERMITTED):
        await home.ask("scenes.save", name="a", devices=["door"])
    assert await holds(home) == {"evening": False}


async def test_a_remote_sets_scenes_and_values_and_follows_an_edit(home, den, lamps):
    key = Button(den, "key")
    remote = """[r]\nremote = "key"\nkeys = { single = "scene.evening", double = "house.mode == 'out'" }\n"""
    files = {"a.toml": EVENING + '[house.mode]\nchoices = ["in", "out"]', "b.toml": remote}
    await home.start()
    await home.ask("setup", files=files, activate=True)
    await home.ask("setup", files={"a.toml": files["a.toml"].replace("30", "45")}, activate=True)
    for action in "single", "double":
        await sleep(2)
        key.press(action)
    await sleep(2)
    assert lamps[0].brightness == 45 and (await home.ask("flags.list"))["flags"] == {"mode": "out"}


@pytest.mark.parametrize(
    "exception", ["sofa.brightness == 10", "sofa.on", "scene.corner", "den.lights.on and desk.off and shelf.off"]
)
@pytest.mark.parametrize("by_goal", [False, True])
async def test_what_a_scene_names_by_itself_is_an_exception_to_its_group(home, lamps, exception, by_goal):
    far = Lamp(home.house.room("attic"), "far", on=True)
    scenes = f'[scene.corner]\nset = "sofa.on"\n[scene.night]\nset = "house.lights.off and {exception}"\n'
    await home.start(scenes + '[keep]\nmaintain = "scene.night"' * by_goal)
    if not by_goal:
        await home.ask("scenes.set", name="night")
    await sleep(10 * MINUTE)
    assert [lamp.on for lamp in (*lamps, far)] == [True, False, False, False]
    assert (await holds(home))["night"] and len(lamps[0].commands) == 1 and home.messages == []


@pytest.mark.parametrize(("answers", "result"), [(True, "reported"), (False, "unknown")])
async def test_a_lamp_that_is_already_so_is_confirmed_only_by_its_answer(home, lamps, answers, result):
    await home.start()
    await sleep(MINUTE)
    lamps[0].lose_next = 0 if answers else 10
    (answer,) = (await home.ask("devices.set", name="sofa", words=["off"]))["results"]
    assert answer["result"] == result
