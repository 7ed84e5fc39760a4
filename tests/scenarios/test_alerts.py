"""Standing alerts, readings in messages, repeats and recipients."""

from asyncio import sleep
from itertools import pairwise

import pytest

from engine_sdk import Milestone
from hub.control.connections.plugin_lifecycle import reconfigure_plugin
from hub.control.operations import perform
from hub.control.rights import Account
from hub.errors import Cause, Refusal
from integrations.simulator import Button, Contact, Lamp, LeakSensor, MediaPlayer, MotionSensor, Thermometer, Valve
from tests.scenarios.test_protection import back_up, put_back
from tests.support.home import HOUR, MINUTE

pytestmark = pytest.mark.virtual
DOOR = '[ajar]\nwhen = "door.open"\nalert = "Door"\n'
URGENT = f"{DOOR}urgent = true\n"
LEAK = '[leak]\nwhen = "floor.moisture"\nmaintain = "main.closed"\nalert = "Shutting the water."\n'


@pytest.fixture
async def den(home):
    return home.house.room("den")


@pytest.fixture
async def door(den):
    return Contact(den, "door")


def sent(home):
    return [each for each in home.messages if each.kind == "alert"]


def texts(home):
    return [each.text for each in sent(home)]


async def standing(home):
    return [(each["goal"], each["count"], each["holds"]) for each in (await home.ask("alerts.list"))["alerts"]]


async def open_and_close(door, times=1, seconds=1):
    for door.open in (True, False) * times:
        await sleep(seconds)


async def test_an_ordinary_alert_ends_with_its_guard(home, door):
    await home.start(DOOR)
    door.open = True
    await sleep(1)
    await home.restart()
    await sleep(HOUR)
    assert await standing(home) == [("ajar", 1, True)]
    door.open = False
    await sleep(1)
    assert await standing(home) == [] and texts(home) == ["Door"]


async def test_a_watched_condition_stands_while_it_fails(home, door):
    await home.start('[shut]\nmaintain = "door.closed"\nalert = "Door"\nrepeat = "1m"')
    door.open = True
    await sleep(90)
    assert await standing(home) == [("shut", 1, True)]
    door.open = False
    await sleep(HOUR)
    assert await standing(home) == [] and texts(home) == ["Door"] * 2


async def test_an_urgent_one_stands_with_no_phone_through_all_until_someone_acknowledges_it(home, door):
    del home.catalog["phone"]
    await home.start(URGENT)
    await open_and_close(door, 3)
    await home.restart(down_for=HOUR)
    await home.ask("goals.pause", name="ajar")
    await home.activate(DOOR.replace("Door", "Edited"))
    await home.ask("goals.retire", name="ajar")
    await home.restart()
    assert await standing(home) == [("ajar", 3, False)]
    [done] = (await perform(home.hub, "alerts.ack", {}, Account("parent", "member")))["acknowledged"]
    assert (done["text"], done["acknowledged_by"]) == ("Door", "person:parent")
    await home.restart()
    assert await standing(home) == []
    assert (await home.journal("owner"))[-1]["actor"] == "person:parent"


async def test_a_paused_goal_does_not_say_that_its_alert_is_over(home, door):
    await home.start(URGENT)
    await open_and_close(door)
    door.open = True
    await sleep(1)
    await home.ask("goals.pause", name="ajar")
    await sleep(2 * MINUTE)
    [alert] = (await home.ask("alerts.list"))["alerts"]
    assert not alert["over"] and len(texts(home)) == 2 and "over" not in texts(home)[1]


async def test_acknowledging_takes_all_the_names_or_none(home, door):
    await home.start(URGENT + URGENT.replace("ajar", "other"))
    await open_and_close(door)
    for arguments, cause in ({}, Cause.INVALID_VALUE), ({"names": ["ajar", "otter"]}, Cause.UNKNOWN_NAME):
        with pytest.raises(Refusal, match="other") as refusal:
            await home.ask("alerts.ack", **arguments)
        assert refusal.value.cause is cause and len(await standing(home)) == 2
    await home.ask("alerts.ack", all=True)
    await open_and_close(door)
    assert await standing(home) == [("ajar", 1, False), ("other", 1, False)]


@pytest.mark.parametrize("goal", [DOOR, URGENT, f'{DOOR}repeat = "10s"'], ids=["ordinary", "urgent", "repeating"])
async def test_a_flapping_guard_sends_one_message_a_minute_and_counts_every_edge(home, door, goal):
    await home.start(goal)
    await open_and_close(door, 20, seconds=2)
    await home.restart()
    await open_and_close(door, 20, seconds=2)
    await sleep(HOUR)
    assert all(later.at - earlier.at >= 60 for earlier, later in pairwise(sent(home)))
    first, *rest = texts(home)
    assert first == "Door" and sum(int(text.split("(")[1].split()[0]) for text in rest) == 39
    assert "over now" in rest[-1]


async def test_a_message_that_had_to_wait_still_tells_the_truth(home, den):
    _, main = LeakSensor(den, "floor"), Valve(den, "main", open=True)
    await home.start(LEAK)
    main.drop_out()
    for den.wet in True, False, True:
        await sleep(2)
    await sleep(MINUTE)
    assert ["has not brought about" in text for text in texts(home)] == [True, True]
    main.come_back()
    await sleep(MINUTE)
    assert (await home.ask("alerts.list"))["alerts"][0]["text"] == "Shutting the water."


async def test_a_repeat_has_fresh_readings_and_says_when_it_cannot_tell(home, den):
    probe = Thermometer(den, "probe")
    den.temperature = 30.26
    await home.start('[hot]\nwhen = "den.temperature > 25"\nalert = "At {den.temperature}."\nrepeat = "1m"')
    await sleep(30)
    probe.drop_out()
    await sleep(MINUTE)
    assert texts(home)[0] == "At 30.3 °C." and texts(home)[1].startswith("At unknown. The hub cannot tell")


async def test_braces_are_filled_once_and_what_names_no_reading_stays(home, den, door):
    tv = MediaPlayer(den, "tv", title="{door.open}\r\nPriority: 5\x1b" + "x" * 500, volume=33.4)
    Lamp(den, "one", on=True), Lamp(den, "two"), Thermometer(den, "probe").drop_out()
    text = (
        "{area} { Door.Closed } {tv.volume} {time.now} {den.lights.on} {probe.temperature} {dor.open} {} {x} {tv.title}"
    )
    await home.start()
    result = await home.activate(f'[a]\nfor_each = ["den"]\nwhen = "door.open"\nalert = "{text}"')
    [warning] = result["goals"][0]["warnings"]
    assert "{dor.open}" in warning and "'door'" in warning
    door.open = True
    await sleep(1)
    title = ("{door.open} Priority: 5 " + "x" * 500)[:99]
    assert texts(home) == [f"Den open 33 % 12:00 One unknown {{dor.open}} {{}} {{x}} {title}…"]
    steps = home.hub.heart.steps
    tv.by_hand(volume=50)
    await sleep(1)
    assert home.hub.heart.steps == steps and await home.status("a_den") == "monitoring"


async def test_a_message_names_the_event_that_fired_it(home, den):
    key = Button(den, "key")
    await home.start('[key]\nwhen = "key.action != \'\'"\nalert = "Got {key.action}"')
    key.press("double")
    await sleep(1)
    assert texts(home) == ["Got double"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('alert = "{den.occupancy}"', "allow"),
        ('alert = "{lamp.power}"', "secret"),
        ('maintain = "door.closed"\nrepeat = "1m"', "needs a message"),
        ('alert = "x"\nrepeat = "0s"', "at least"),
        ('alert = "x"\nto = []', "1 to 50"),
        ('alert = "x"\nto = "door"', "can speak"),
    ],
)
async def test_what_a_message_may_not_do_is_refused(home, den, door, keys, cause):
    MotionSensor(den, "eye"), Lamp(den, "lamp", meter=True)
    await home.start(settings='[devices.lamp]\nroles = { power = "secret" }')
    with pytest.raises(Refusal, match=cause):
        await home.activate(f'[goal]\nwhen = "door.open"\n{keys}')


async def test_a_sensitive_reading_goes_out_once_it_is_allowed(home, den, door):
    MotionSensor(den, "eye")
    await home.start(DOOR.replace("Door", "Anyone: {den.occupancy}") + 'allow = "sensitive"')
    await open_and_close(door)
    assert texts(home) == ["Anyone: no"]


@pytest.mark.parametrize("restart", [False, True])
async def test_turning_notifications_on_does_not_replay_the_time_when_they_were_off(home, door, restart):
    async def turn(on):
        if restart:
            home._settings = f"{home._settings.partition('[phone]')[0]}[phone]\nenabled = {str(on).lower()}"
            await home.restart()
        else:
            await reconfigure_plugin(home.hub, "phone", {"enabled": on})

    await home.start(URGENT)
    await turn(False)
    await open_and_close(door, seconds=MINUTE)
    await turn(True)
    await sleep(MINUTE)
    assert texts(home) == [] and await standing(home) == [("ajar", 1, False)]
    await open_and_close(door)
    assert texts(home) == ["Door"]


@pytest.mark.parametrize("backlog", [1, 300])
async def test_neither_a_new_alert_nor_a_test_waits_for_an_old_retry(home, door, backlog):
    take = home.phone.observe

    async def all_but_milestones(events):
        await take([each for each in events if each.kind == "alert"])
        raise OSError("held back")

    home.phone.observe = all_but_milestones
    await home.start(DOOR)
    for _ in range(backlog):
        home.hub.journal.announce(Milestone.WARNING, "Old")
    await sleep(HOUR)
    await home.ask("alerts.test")
    await sleep(1)
    assert [each.test for each in sent(home)] == [True]
    await open_and_close(door)
    assert texts(home)[1:] == ["Door"]


async def test_a_restore_keeps_what_stands_now_and_brings_back_nothing_acknowledged(home, den, door):
    window = Contact(den, "window")
    await home.start(URGENT + URGENT.replace("ajar", "draught").replace("door", "window"))
    await open_and_close(door)
    backup = await back_up(home)
    await home.ask("alerts.ack")
    await open_and_close(window)
    await put_back(home, backup)
    await home.revive()
    assert await standing(home) == [("draught", 1, False)]
