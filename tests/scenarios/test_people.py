"""People: who is home, by trackers that flap, fall silent and disagree, and through kills."""

import textwrap
from asyncio import sleep, to_thread

import pytest

from hub.daemon.simulation import simulate
from hub.errors import Cause, Refusal
from hub.sensing import lan_probe
from hub.settings import parse_settings
from hub.toml_file import TomlFile
from integrations.simulator import Contact, Lamp, MotionSensor, Phone, Thermostat
from tests.support.home import DAY, HOUR, MINUTE, PLACE

pytestmark = pytest.mark.virtual
PARENT = '[person.parent]\ntrackers = ["phone"]\naway_after = "10m"\n'
CHILD = '[person.child]\ntrackers = "watch"\n'
EMPTY = '[empty]\nwhen = "not house.anyone_home"\nachieve = "house.lights.off"\n'
ADDRESS = "192.0.2.23"


@pytest.fixture
async def phone(home):
    return Phone(home.house, "phone")


@pytest.fixture
async def lamp(home):
    return Lamp(home.house.room("hall"), "lamp", on=True)


@pytest.fixture
def wifi(monkeypatch):
    """What each address does when it is asked."""
    answers = {ADDRESS: False}

    async def ask(address):
        return answers[address]

    monkeypatch.setattr(lan_probe, "answers", ask)
    return answers


async def where(home, name="parent", after=1):
    await sleep(after)
    return next(each["home"] for each in (await home.ask("people.list"))["people"] if each["name"] == name)


async def test_the_lights_go_off_when_the_last_has_been_gone_for_long_enough(home, phone, lamp):
    watch = Phone(home.house, "watch")
    await home.start(PARENT + CHILD + EMPTY)
    watch.home = False
    assert await where(home, "child") is False
    for is_home in False, True, False:  # a dropout starts the wait anew
        phone.home = is_home
        await sleep(9 * MINUTE)
    assert lamp.on and (await home.ask("people.list"))["people"][1]["away_at"]
    await sleep(MINUTE + 2)
    assert not lamp.on and (await home.ask("people.list"))["anyone_home"] is False


@pytest.mark.parametrize("down_for", [1, 3 * MINUTE])
async def test_a_kill_neither_shortens_nor_restarts_the_wait(home, phone, lamp, down_for):
    await home.start(PARENT + EMPTY)
    phone.home = False
    await sleep(5 * MINUTE)
    await home.restart(down_for)
    await sleep(5 * MINUTE - down_for - 5)
    assert lamp.on
    await sleep(10)
    assert not lamp.on


async def test_one_who_left_while_the_hub_was_down_gets_the_whole_wait(home, phone, lamp):
    await home.start(PARENT + EMPTY)
    await home.kill()
    phone.home = False
    await sleep(HOUR)
    await home.revive()
    assert await where(home, after=9 * MINUTE) is True
    assert await where(home, after=2 * MINUTE) is False


async def test_a_restart_is_no_arrival_and_no_departure(home, phone, lamp):
    await home.start(PARENT + '[moved]\nwhen = "changed(person.parent.home)"\nalert = "Moved"')
    await home.restart()
    assert await where(home, after=HOUR) is True and not home.messages


async def test_with_no_word_a_person_is_unknown_and_so_is_a_house_that_the_others_left(home, lamp):
    Phone(home.house, "phone", silent=True)
    Phone(home.house, "watch", home=False)
    await home.start(PARENT + CHILD + EMPTY)
    assert await where(home, after=HOUR) is None and await where(home, "child") is False
    assert lamp.on and await home.status("empty") == "uncertain"
    assert "phone or tracker" in home.messages[0].text


async def test_a_phone_that_says_nothing_for_days_is_still_home_and_one_that_is_gone_is_unknown(home, phone, lamp):
    await home.start(PARENT + EMPTY, check_clock_every=15 * MINUTE)
    assert await where(home, after=3 * DAY) is True
    phone.drop_out()
    assert await where(home, after=HOUR) is None and lamp.on


async def test_of_trackers_that_disagree_home_wins_until_that_one_is_gone(home, phone):
    watch = Phone(home.house, "watch")
    await home.start('[person.parent]\ntrackers = ["phone", "watch"]')
    phone.home = False
    assert await where(home, after=MINUTE) is True
    await home.restart()
    assert await where(home, after=MINUTE) is True
    watch.drop_out()
    assert await where(home) is False


async def test_a_tracker_that_died_while_the_hub_was_down_does_not_keep_its_owner_home(home, phone):
    watch = Phone(home.house, "watch")
    await home.start('[person.parent]\ntrackers = ["phone", "watch"]')
    await home.kill()
    watch.drop_out()
    await home.revive()
    phone.home = False
    assert await where(home, after=MINUTE) is False


async def test_a_simulated_day_asks_no_address(wifi):
    wifi.clear()  # so that asking fails
    files = {"goals.toml": f'[person.parent]\ntrackers = ["{ADDRESS}"]\n' + EMPTY}
    day = await to_thread(simulate, parse_settings(TomlFile("engine.toml", PLACE)), files, None, 0)
    assert day["goals"][0]["status"] == "uncertain"


async def test_a_tracker_that_was_away_all_along_does_not_speak_for_one_that_is_gone(home, phone):
    Phone(home.house, "car", home=False)
    await home.start('[person.parent]\ntrackers = ["phone", "car"]')
    phone.drop_out()
    assert await where(home, after=HOUR) is None


async def test_an_address_may_nap_and_counts_only_once_it_has_answered(home, wifi, lamp):
    await home.start(f'[person.parent]\ntrackers = ["{ADDRESS}"]\n' + EMPTY)
    assert await where(home, after=HOUR) is None
    for answers, lasting in (True, MINUTE), (False, 14 * MINUTE), (True, MINUTE), (False, 14 * MINUTE):
        wifi[ADDRESS] = answers
        assert await where(home, after=lasting) is True
    await home.restart(HOUR)  # nobody listened meanwhile
    assert await where(home, after=14 * MINUTE) is True
    wifi[ADDRESS] = None  # the hub's own cable is out
    assert await where(home, after=HOUR) is None and lamp.on
    wifi[ADDRESS] = False
    assert await where(home, after=14 * MINUTE) is True
    assert await where(home, after=2 * MINUTE) is False and not lamp.on
    wifi[ADDRESS] = True
    assert await where(home, after=20) is True


async def test_a_url_holds_through_a_kill_until_another_tracker_leaves_or_it_is_revoked(home, phone):
    phone.home = False
    await home.start('[person.parent]\ntrackers = ["phone"]\n[person.guest]')
    for name in "parent", "Person.Guest":
        await home.ask("presence_urls.create", name=name)
    for name in "parent", "guest":
        home.hub.people.url_called(name, True)
    await sleep(1)
    await home.restart()
    assert await where(home) is True and await where(home, "guest") is True
    for phone.home in True, False:  # the call on leaving never reached the hub
        await sleep(MINUTE)
    assert await where(home) is False
    await home.ask("presence_urls.revoke", name="guest")
    assert await where(home, "guest") is None


async def test_any_true_or_false_reading_can_track(home):
    den = home.house.room("den")
    MotionSensor(den, "bed")
    await home.start('[person.parent]\ntrackers = ["Bed.occupancy"]')
    assert await where(home) is False
    den.enter()
    assert await where(home) is True


async def test_a_flag_called_anyone_home_stays_one_until_it_is_removed(home, phone, lamp):
    await home.start()
    await home.ask("flags.set", flag="anyone_home", value=True)
    phone.home = False
    await home.activate(PARENT + EMPTY)
    await home.restart()
    assert await where(home, after=HOUR) is False and lamp.on
    await home.ask("flags.remove", flag="anyone_home")
    await sleep(2)
    assert not lamp.on
    with pytest.raises(Refusal):
        await home.ask("flags.set", flag="anyone_home", value=True)


@pytest.mark.parametrize(
    "own", ["[house.anyone_home]\n", '[seen]\nwhen = "door.open"\nachieve = "house.anyone_home"\n']
)
async def test_a_declared_anyone_home_or_one_that_a_goal_sets_stays_the_owners(home, phone, own):
    Contact(home.house, "door")
    await home.start(own)
    await home.activate(own + PARENT)
    await home.restart()
    assert await where(home) is True and (await home.ask("flags.list"))["flags"] == {"anyone_home": False}


async def test_a_person_can_be_edited_and_pruned_but_not_from_under_a_goal(home, phone, lamp):
    Phone(home.house, "watch", home=False)
    await home.start(PARENT + CHILD + EMPTY)
    await home.activate(PARENT.replace("10m", "1m") + CHILD + EMPTY)
    assert await where(home) is True and lamp.on
    with pytest.raises(Refusal):
        await home.activate(CHILD + '[a]\nwhen = "person.parent.home"\nalert = "x"', prune=True)
    with pytest.raises(Refusal):  # as a flag again it would be false, and the house would seem empty
        await home.activate(EMPTY, prune=True)
    assert lamp.on
    await home.activate(CHILD + EMPTY, prune=True)
    await sleep(2)
    assert not lamp.on and len((await home.ask("people.list"))["people"]) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[person.a]\ntrackers = ["phon"]', "'phone'"),
        ('[person.a]\ntrackers = ["lamp"]', "does not tell who is home"),
        ('[person.a]\ntrackers = ["192.168.1"]', "no IPv4 address"),
        ('[person.a]\ntrackers = ["aa:bb:cc:dd:ee:ff"]', "no IPv4 address"),
        ('[person.a]\ntrackers = ["224.0.0.251"]', "home network"),
        ('[person.a]\ntracker = ["phone"]', "trackers"),
        ("[person.a]\naway_after = 10", "duration"),
        (PARENT + '[a]\nwhen = "person.parnet.home"\nalert = "x"', "'person.parent.home'"),
        (PARENT + '[a]\nachieve = "person.parent.home"', "goals.toml"),
        (PARENT + '[a]\nachieve = "house.anyone_home"', "goals.toml"),
    ],
)
async def test_a_mistake_is_named(home, phone, lamp, wifi, text, words):
    await home.start()
    with pytest.raises(Refusal) as refused:
        await home.activate(text)
    assert words in " ".join(refused.value.details)


@pytest.mark.parametrize(
    ("name", "said"), [("person.parent.home", "home"), ("house.anyone_home", "yes"), ("phone.value", "home")]
)
async def test_where_people_are_leaves_the_house_only_if_that_is_allowed(home, phone, name, said):
    goal = f'[tell]\nwhen = "person.parent.home"\nalert = "{{{name}}}"\n'
    await home.start()
    with pytest.raises(Refusal) as refused:
        await home.activate(PARENT + goal)
    assert refused.value.cause is Cause.NOT_PERMITTED
    await home.activate(PARENT + goal + 'allow = "sensitive"')
    await sleep(5)
    assert said in home.messages[0].text


async def test_a_misspelt_recipient_draws_the_declared_name(home, phone):
    await home.start()
    goal = '[a]\nwhen = "house.x"\nalert = "x"\nto = ["parent"]'
    with pytest.raises(Refusal, match="the nearest is 'parent'") as refused:
        await home.activate(PARENT + goal.replace("parent", "parnet"))
    assert refused.value.cause is Cause.UNKNOWN_NAME and not home.hub.heart.goals
    await home.activate(PARENT + goal)
    [kept] = (await home.activate(goal, prune=True))["goals"]
    assert "house's topic" in " ".join(kept["warnings"])


async def test_a_household_comes_and_goes(home, phone):
    """The evening scene, heating, the house's mode and the watch on the door all follow one person."""
    hall = home.house.room("hall")
    lamp, door, radiator = Lamp(hall, "lamp"), Contact(hall, "door"), Thermostat(hall, "radiator")
    goals = """
        [scene.evening]
        set = "lamp.on and lamp.brightness == 30"
        [house.mode]
        choices = ["home", "away"]
        [house.comfort]
        default = 21

        [dusk]
        when    = "between(time.now, sun.sunset - '15m', '23:00') and house.anyone_home"
        achieve = "scene.evening"
        [heat]
        when      = "house.anyone_home"
        maintain  = "radiator.setpoint == house.comfort"
        otherwise = "radiator.setpoint == 16"
        [leaving]
        when    = "not house.anyone_home"
        achieve = "house.mode == 'away' and house.lights.off"
        [arrival]
        when    = "house.anyone_home"
        achieve = "house.mode == 'home'"
        [intruder]
        when  = "door.open and not house.anyone_home"
        alert = "The door opened at {time.now}"
    """
    await home.start(PARENT + textwrap.dedent(goals), at="2026-03-02 18:00")

    async def state(after):
        await sleep(after)
        return lamp.on, radiator.setpoint, (await home.ask("flags.list"))["flags"]["mode"]

    assert await state(MINUTE) == (False, 21, "home")
    assert await state(19 * MINUTE) == (True, 21, "home")
    phone.home = False
    await sleep(MINUTE)
    await home.restart()
    assert await state(10 * MINUTE) == (False, 16, "away")
    door.open = True
    await sleep(5)
    assert "The door opened at 18:31" in home.messages[0].text
    phone.home = True
    assert await state(MINUTE) == (True, 21, "home")


async def test_a_lost_tracker_is_told_in_words_and_without_a_name(home, phone):
    await home.start(PARENT + '[a]\nwhen = "not house.anyone_home"\nalert = "Empty"')
    phone.drop_out()
    await sleep(HOUR)
    [text] = [each.text for each in home.messages]
    assert "someone's phone or tracker" in text and "arent" not in text
