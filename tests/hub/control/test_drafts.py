"""A draft does nothing until an owner accepts what was shown. An assistant has fewer rights than its person."""

import asyncio

import pytest

from hub.control.authoring import draft_review, drafts
from hub.errors import Cause, Refusal
from integrations.simulator import Lamp
from tests.support.assistant import DESK, GOALS, assistant_in, authority, start_house
from tests.support.home import HOUR

pytestmark = pytest.mark.virtual


@pytest.fixture
async def helper(home):
    await start_house(home)
    return await assistant_in(home)


async def refused(asking):
    with pytest.raises(Refusal) as refusal:
        await asking
    return refusal.value.cause


async def test_a_draft_waits_through_a_restart_and_acts_once_accepted(home, helper):
    before, lamp = await authority(home), home.house.devices["desk_lamp"]
    draft = await helper("drafts.add", text="\ufeff" + DESK.replace("\n", "\r\n"), note="Light\nthe desk")
    assert (await helper("drafts.add", text=DESK))["id"] == draft["id"]
    await asyncio.sleep(HOUR)
    assert await authority(home) == before and not lamp.commands
    await home.restart()
    shown = await home.ask("drafts.show", id=draft["id"].upper())
    assert (shown["by"], shown["user"], shown["note"]) == ("assistant:helper", "owner", "Light the desk")
    [goal] = shown["preview"]["goals"]
    assert goal["may_move"] == ["desk_lamp"] and goal["would"]
    assert await refused(helper("drafts.accept", id=draft["id"], mark=shown["mark"])) is Cause.NOT_PERMITTED
    await home.ask("drafts.accept", id=draft["id"], mark=shown["mark"])
    await asyncio.sleep(5)
    assert lamp.on and (home.directory / "goals/desk.toml").read_text() == DESK
    assert (await home.ask("drafts.list"))["drafts"] == []
    assert {each["change"] for each in (await home.ask("setup"))["goals"]} == {"unchanged"}
    told = [each["actor"] for each in await home.journal("owner") if draft["id"] in each["text"]]
    assert told == ["assistant:helper", "person:owner"]


async def test_a_draft_only_adds(home, helper):
    (home.directory / "goals/later.toml").write_text(
        '[later]\nmaintain = "desk_lamp.on"\n[scene.later]\nset = "buzzer.on"'
    )
    await home.activate(
        '[dim]\nfor_each = { reading = "illuminance" }\nwhen = "device.illuminance < 1"\nalert = "Dark"'
    )
    await home.ask("flags.set", flag="guests", value=True)
    before = await authority(home)
    for text, cause in {
        GOALS: Cause.CONFLICT,
        DESK.replace("[desk]", "[Hall]"): Cause.CONFLICT,
        DESK.replace("[desk]", "[later]"): Cause.CONFLICT,
        DESK.replace("[desk]", "[dim]"): Cause.CONFLICT,
        DESK.replace("[desk]", "[routine_desk]"): Cause.CONFLICT,
        DESK + '[scene.evening]\nset = "door.unlocked"': Cause.CONFLICT,
        DESK + '[scene.later]\nset = "desk_lamp.on"': Cause.CONFLICT,
        DESK + "[house.comfort]\nmin = 0": Cause.CONFLICT,
        DESK + '[house.asleep]\nis = "desk_lamp.on"': Cause.CONFLICT,
        DESK + "[house.guests]\ndefault = false": Cause.CONFLICT,
        DESK + '[person.stranger]\ntrackers = ["buzzer.on"]': Cause.NOT_PERMITTED,
        '[x]\ntemplate = "filesystem.file/v1"\nwith = { path = "../engine.toml", content = "" }': Cause.NOT_PERMITTED,
        '[x]\nmaintain = "cellar.lights.on"': Cause.UNKNOWN_NAME,
        "# no table": Cause.INVALID_FILE,
        "goals/house.toml": Cause.INVALID_FILE,
        DESK + "#" * draft_review.MAX_TEXT: Cause.INVALID_VALUE,
    }.items():
        for operation in "drafts.preview", "drafts.add":
            assert await refused(helper(operation, text=text)) is cause, text
    assert await authority(home) == before and (await home.ask("drafts.list"))["drafts"] == []


async def test_a_preview_and_a_replay_leave_no_trace(home, helper):
    await asyncio.sleep(HOUR)
    before, entries = await authority(home), await home.journal()
    text = '[house.level]\nmin = 1\n[up]\nwhen = "not house.other"\n'
    text += 'achieve = "house.level == 3 and desk_lamp.on"\nalert = "Up"'
    result = await helper("drafts.preview", text=text, replay="1h")
    assert result["preview"]["replay"]["goals"][0]["played"]
    await asyncio.sleep(60)
    assert (await authority(home), await home.journal()) == (before, entries)


@pytest.mark.parametrize("change", ["a lamp joins", "names are swapped", "its scene is edited", "a door is at stake"])
async def test_what_changed_since_the_look_is_not_accepted(home, helper, change):
    draft = await helper("drafts.add", text=DESK + '[dusk]\nwhen = "house.late"\nachieve = "scene.evening"')
    if change == "a lamp joins":
        await home.ask("devices.assign", devices=["hall_lamp"], area="study")
    elif change == "names are swapped":
        Lamp(home.house.room("attic"), "spare")
        await asyncio.sleep(1)
        await home.ask("devices.assign", devices=["desk_lamp"], name="old", area="attic")
        await home.ask("devices.assign", devices=["spare"], name="desk_lamp", area="study")
    elif change == "its scene is edited":
        await home.activate('[scene.evening]\nset = "desk_lamp.brightness == 100"')
    else:
        await home.activate('[open]\nwhen = "desk_lamp.on"\nachieve = "garage.open"\nallow = ["high_risk"]')
    before = await authority(home)
    assert await refused(home.ask("drafts.accept", id=draft["id"], mark=draft["mark"])) is Cause.CONFLICT
    assert await authority(home) == before
    await home.ask("drafts.accept", id=draft["id"], mark=(await home.ask("drafts.show", id=draft["id"]))["mark"])
    assert {"desk", "dusk"} <= home.hub.heart.goals.keys()


async def test_time_and_readings_do_not_outdate_a_look(home, helper):
    draft = await helper("drafts.add", text=DESK + 'expires = "2d"')
    home.house.rooms["hall"].move()
    await asyncio.sleep(HOUR)
    await home.restart()
    assert (await home.ask("drafts.accept", id=draft["id"], mark=draft["mark"]))["activated"] == ["desk"]


async def test_a_draft_whose_name_was_taken_meanwhile_can_only_be_discarded(home, helper):
    draft = await helper("drafts.add", text=DESK)
    await home.activate('[desk]\nmaintain = "desk_lamp.off"')
    shown = await home.ask("drafts.show", id=draft["id"])
    assert shown["faults"] and shown["mark"] is None
    assert await refused(home.ask("drafts.accept", id=draft["id"], mark=draft["mark"])) is Cause.CONFLICT
    await home.ask("drafts.discard", id=draft["id"])
    assert await refused(home.ask("drafts.show", id=draft["id"])) is Cause.UNKNOWN_NAME


async def test_of_two_answers_at_once_one_counts(home, helper):
    draft = await helper("drafts.add", text=DESK)
    answers = home.ask("drafts.accept", id=draft["id"], mark=draft["mark"]), helper("drafts.discard", id=draft["id"])
    accepted, discarded = await asyncio.gather(*answers, return_exceptions=True)
    assert isinstance(accepted, Refusal) != isinstance(discarded, Refusal)
    assert (
        ("desk" in home.hub.heart.goals) == (home.directory / "goals/desk.toml").exists() == isinstance(accepted, dict)
    )


async def test_the_hub_names_the_file_and_replaces_none(home, helper):
    for table, file in ("../../engine", "engine.toml"), ("house.toml", "house_toml.toml"), ("house", "house_2.toml"):
        draft = await helper("drafts.add", text=f'["{table}"]\nwhen = "desk_lamp.on"\nalert = "Lit"')
        assert (await home.ask("drafts.accept", id=draft["id"], mark=draft["mark"]))["file"] == file
        assert (home.directory / "goals" / file).read_text() == draft["text"]
    assert (home.directory / "goals/house.toml").read_text() == GOALS


async def test_a_scene_alone_can_be_drafted(home, helper):
    draft = await helper("drafts.add", text='[scene.bright]\nset = "desk_lamp.brightness == 100"')
    assert await refused(helper("scenes.set", name="bright")) is Cause.UNKNOWN_NAME
    assert (await home.ask("drafts.accept", id=draft["id"], mark=draft["mark"]))["file"] == "scene_bright.toml"
    assert (await helper("scenes.set", name="bright"))["holds"]


async def test_an_owner_is_cautioned_about_doors_and_about_goals_that_are_overruled(helper):
    for keys, named in (
        ('achieve = "door.unlocked"\nallow = "high_risk"', "unlock"),
        ('achieve = "buzzer.on"', "let_in"),
        ('maintain = "hall_lamp.off"\npriority = 9', "hall"),
    ):
        [caution] = (await helper("drafts.preview", text=f'[x]\nwhen = "desk_lamp.on"\n{keys}'))["cautions"]
        assert named in caution
    assert (await helper("drafts.preview", text=DESK))["cautions"] == []


async def test_the_list_is_bounded_and_a_drafter_discards_only_their_own(home, helper):
    others = [await assistant_in(home, f"other{n}", user="member") for n in range(3)]
    for ask in helper, *others[:2]:
        for n in range(drafts.MAX_OF_ONE_DRAFTER):
            last = await ask("drafts.add", text=f"{DESK}# {n}")
        assert await refused(ask("drafts.add", text=DESK)) is Cause.CONFLICT
    assert await refused(others[2]("drafts.add", text=DESK)) is Cause.CONFLICT
    assert len((await home.ask("drafts.list"))["drafts"]) == drafts.MAX_DRAFTS
    assert await refused(helper("drafts.discard", id=last["id"])) is Cause.NOT_PERMITTED
    await others[1]("drafts.discard", id=last["id"])
    assert await refused(others[2]("drafts.add", text=DESK, note="x" * 301)) is Cause.INVALID_VALUE
    await others[2]("drafts.add", text=DESK)


async def test_the_journal_why_and_a_hold_name_the_assistant(home, helper):
    await asyncio.sleep(60)
    await helper("devices.set", name="hall_lamp", words=["on"])
    await helper("flags.set", flag="comfort", value=21)
    await home.hub.flush()
    await home.restart()
    await asyncio.sleep(60)
    goal = await home.goal("hall")
    assert home.house.devices["hall_lamp"].on and goal["code"] == "held"
    assert "assistant helper" in goal["reason"] and "assistant helper" in goal["sentence"]
    for name in "hall_lamp", "house.comfort":
        why = await home.ask("why", name=name)
        assert why["commands"][-1]["actor"] == "assistant:helper" and "owner" not in why["text"]
    assert {"intent", "moved", "owner"} <= {it["kind"] for it in (await home.ask("log", by="helper"))["entries"]}
    await home.ask("devices.set", name="hall_lamp", words=["brightness=50"])
    await asyncio.sleep(1)
    assert "helper" not in await home.reason("hall")


async def test_an_assistant_opens_no_door_by_any_way(home, helper):
    await home.activate(
        '[person.kid]\ntrackers = ["desk_lamp.on"]\n'
        '[greet]\nwhen = "house.anyone_home"\nachieve = "garage.open"\nallow = ["high_risk"]'
    )
    for operation, arguments in (
        ("devices.set", {"name": "door", "words": ["unlock"]}),
        ("devices.set", {"name": "hall.locks", "words": ["unlock"]}),
        ("devices.set", {"name": "garage", "words": ["open"]}),
        ("flags.set", {"flag": "party", "value": True}),
        ("devices.set", {"name": "buzzer", "words": ["on"]}),
        ("devices.set", {"name": "desk_lamp", "words": ["on"]}),
    ):
        assert await refused(helper(operation, **arguments)) is Cause.NOT_PERMITTED, arguments
    assert {each["result"] for each in (await helper("scenes.set", name="open_house"))["results"]} == {"failed"}
    await asyncio.sleep(60)
    assert not home.house.devices["door"].commands and not home.house.devices["garage"].commands


async def test_an_assistant_may_lock_but_not_hand_the_lock_back_to_a_goal_that_unlocks(home, helper):
    await home.activate('[open_day]\nmaintain = "door.unlocked"\nallow = ["high_risk"]')
    await asyncio.sleep(60)
    await helper("devices.set", name="door", words=["lock"])
    await asyncio.sleep(60)
    assert await refused(helper("devices.release", name="door")) is Cause.NOT_PERMITTED
    await asyncio.sleep(60)
    assert home.house.devices["door"].locked


async def test_locks_need_both_the_token_and_its_person(home, helper):
    members = await assistant_in(home, "second", user="member", locks=True)
    assert await refused(members("devices.set", name="door", words=["unlock"])) is Cause.NOT_PERMITTED
    await home.ask("users.set", name="member", high_risk=True)
    plain = await assistant_in(home, "third", user="member")
    assert await refused(plain("devices.set", name="door", words=["unlock"])) is Cause.NOT_PERMITTED
    await members("devices.set", name="door", words=["unlock"])
    await asyncio.sleep(60)
    assert not home.house.devices["door"].locked
    assert await refused(home.ask("tokens.create", name="plain", locks=True)) is Cause.INVALID_VALUE
