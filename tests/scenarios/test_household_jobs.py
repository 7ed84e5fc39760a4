"""Twenty jobs from real homes. Each is a cookbook file as it is shipped, judged by the house, across a `kill -9`."""

from asyncio import sleep
from itertools import pairwise

import pytest

from integrations.simulator import Lamp, Siren, SmokeAlarm, Thermometer
from tests.support.example_home import FILES, ExampleHome
from tests.support.home import HOUR, MINUTE, Home

pytestmark = pytest.mark.virtual


@pytest.fixture
async def home(tmp_path):
    home = ExampleHome(tmp_path)
    yield home
    await home.close()


def level(lamp):
    return lamp.brightness if lamp.on else 0


async def press(button, action="single"):
    button.press(action)
    await sleep(5)


async def swing(door, times=1):
    for is_open in [True, False] * times:
        door.open = is_open
        await sleep(30)


async def with_two_people(home, *recipes, at):
    """Returns their phones."""
    await home.cook("person", *recipes, at=at)
    await home.activate('[person.teenager]\ntrackers = ["teenager_phone"]')
    return home.devices["parent_phone"], home.devices["teenager_phone"]


async def leave(*phones):
    for phone in phones:
        phone.home = False
    await sleep(11 * MINUTE)


def test_each_takes_at_most_eight_lines():
    lines = {id: sum(map(bool, file.read_text().splitlines()[1:])) for id, file in FILES.items()}
    assert [id for id, count in lines.items() if count > 8] == ["heating"]  # it is three jobs in one


async def test_one_wall_key_turns_everything_off_or_picks_a_scene_by_the_time_of_day(home):
    key, lamp, far = (home.devices[each] for each in ("wall_key", "living_room_lamp", "porch_lamp"))
    await home.cook("wall_key", "room_scenes")
    await press(key)
    assert level(lamp) == 100
    far.by_hand(on=True)
    await home.restart(down_for=8 * HOUR)
    await press(key)
    assert not (lamp.on or far.on)
    await press(key)
    assert level(lamp) == 40 and not far.on and home.messages == []


async def test_a_four_key_remote_switches_dims_and_goes_through_scenes(home):
    remote, lamp = home.devices["sofa_remote"], home.devices["living_room_lamp"]
    await home.cook("scene_remote", "room_scenes")
    for key, expected in ("on", 100), ("right", 40), ("right", 5), ("left", 40), ("off", 0), ("on", 40):
        await remote.click(key)
        await sleep(2)
        assert level(lamp) == expected
        if key == "right":
            await home.restart()
    await remote.hold("on", 2)
    await sleep(MINUTE)
    assert 60 <= level(lamp) <= 80 and home.messages == []


async def test_the_evening_scene_comes_on_just_before_sunset_if_anyone_is_home(home):
    lamp = home.devices["living_room_lamp"]
    phones = await with_two_people(home, "sunset_scene", "room_scenes", at="2026-03-02 18:00")  # it sets at 18:22
    assert not lamp.on
    await home.wait_until("18:10")
    assert level(lamp) == 40
    lamp.by_hand(on=False)
    await home.restart()
    await sleep(2 * HOUR)
    await leave(*phones)
    await home.restart(down_for=22 * HOUR)
    await sleep(MINUTE)
    assert len(lamp.commands) == 1
    phones[1].home = True
    await sleep(5)
    assert level(lamp) == 40 and home.messages == []


async def test_a_lamp_brightens_for_half_an_hour_before_the_time_that_the_family_has_set(home):
    lamp = home.devices["bedroom_lamp"]
    await home.cook("wake_light", at="2026-03-02 23:00")
    await home.ask("flags.set", flag="wake_light_time", value="07:15")
    await home.wait_until("06:44")
    assert not lamp.on
    await home.wait_until("06:46")
    assert 0 < level(lamp) < 10
    await home.wait_until("06:55")
    await home.restart(down_for=30)
    await home.wait_until("07:00")
    assert 45 <= level(lamp) <= 55
    await home.wait_until("07:20")
    assert level(lamp) == 100
    lamp.by_hand(on=False)
    await home.wait_until("07:00")
    assert 45 <= level(lamp) <= 55 and home.messages == []


async def test_lamps_that_are_on_follow_the_day_and_a_persons_dimming_is_respected(home):
    lamp, dark = home.devices["living_room_lamp"], Lamp(home.rooms["study"], "desk_lamp", color_temperature=3000)
    await home.cook("follow_the_day")
    lamp.by_hand(on=True)
    await sleep(5)
    assert (level(lamp), lamp.color_temperature) == (100, 4500)
    await home.wait_until("17:30")
    assert 2700 < lamp.color_temperature < 3800
    lamp.by_hand(brightness=20)
    await sleep(MINUTE)
    await home.restart()
    await home.wait_until("22:00")
    assert level(lamp) == 20
    for on in False, True:
        lamp.by_hand(on=on)
        await sleep(MINUTE)
    assert (level(lamp), lamp.color_temperature) == (40, 2200)
    lamp.by_hand(on=False)
    await sleep(12 * HOUR)
    assert not lamp.on and not dark.commands and home.messages == []


async def test_a_radiator_stops_while_a_window_is_open_and_goes_on_as_before(home):
    radiator, window = home.devices["radiator"], home.devices["living_room_window"]
    await home.cook("open_window")
    radiator.by_hand(setpoint=23)
    await sleep(MINUTE)
    window.open = True
    await sleep(MINUTE)
    await home.restart()
    await sleep(10 * MINUTE)
    assert not radiator.running
    window.open = False
    await sleep(MINUTE)
    assert radiator.running and radiator.setpoint == 23 and home.messages == []


async def test_a_room_is_heated_to_an_adjustable_level_by_the_week_and_less_when_nobody_is_home(home):
    room = home.rooms["kitchen"]
    phones = await with_two_people(home, "weekly_heating", at="2026-03-06 18:00")  # a Friday
    await home.wait_until("20:00")
    assert room.temperature == pytest.approx(21.3, abs=0.7)
    await home.ask("flags.set", flag="weekly_heating_level", value=23)
    await home.restart()
    for time, degrees in ("22:25", 23), ("08:25", 17), ("11:00", 21):
        await home.wait_until(time)
        assert room.temperature == pytest.approx(degrees + 0.3, abs=0.7), time
    await leave(*phones)
    assert home.devices["kitchen_radiator"].setpoint < 17
    phones[0].drop_out()
    await sleep(MINUTE)
    assert home.devices["kitchen_radiator"].setpoint >= 21


async def test_several_radiator_valves_call_one_boiler(home):
    one, other, boiler = (home.devices[each] for each in ("radiator", "kitchen_radiator", "boiler"))
    await home.cook("boiler")
    for setpoints, burns in ((5, 5), False), ((30, 5), True), ((30, 30), True), ((5, 30), True), ((5, 5), False):
        for valve, setpoint in zip((one, other), setpoints, strict=True):
            valve.by_hand(setpoint=setpoint)
        await sleep(3 * MINUTE)
        assert boiler.on == burns
        await home.restart()
    assert len(boiler.spans("on")) == 1 and home.messages == []


async def test_shared_lights_go_off_when_the_last_person_leaves(home):
    lamps = [home.devices[f"{room}_lamp"] for room in ("hall", "kitchen", "living_room", "bedroom")]
    parent, teenager = await with_two_people(home, "last_out", at="2026-03-02 20:00")
    await leave(teenager)
    for lamp in lamps:
        lamp.by_hand(on=True)
    parent.home = False
    await sleep(5 * MINUTE)
    await home.restart()
    await sleep(4 * MINUTE)
    assert all(lamp.on for lamp in lamps)
    await sleep(2 * MINUTE)
    assert [lamp.on for lamp in lamps] == [False, False, False, True]
    lamps[0].by_hand(on=True)  # a guest
    await sleep(2 * HOUR)
    assert lamps[0].on and home.messages == []


async def test_an_arrival_sets_the_mode_and_lights_the_hall_if_it_is_dark(home):
    async def mode():
        return (await home.ask("flags.list"))["flags"]["mode"]

    lamp = home.devices["hall_lamp"]
    phones = await with_two_people(home, "arrival", at="2026-03-02 16:00")
    for back_at, lit in ("17:00", False), ("19:00", True):
        await leave(*phones)
        await home.restart()
        await home.wait_until(back_at)
        assert await mode() == "away" and not lamp.on
        phones[0].home = True
        await sleep(5)
        assert await mode() == "home" and lamp.on == lit
    lamp.by_hand(on=False)
    await home.ask("flags.set", flag="mode", value="night")
    phones[0].drop_out()  # neither this nor a restart is an arrival
    await sleep(2 * HOUR)
    await home.restart()
    phones[0].come_back()
    await sleep(HOUR)
    assert await mode() == "night" and not lamp.on


async def test_while_away_lamps_come_on_in_the_evening_and_an_opened_door_sends_the_time(home):
    lamp, door = home.devices["study_lamp"], home.devices["front_door"]
    phones = await with_two_people(home, "lived_in", at="2026-03-02 17:00")
    await swing(door)
    await leave(*phones)
    assert not lamp.on
    await home.wait_until("21:00")
    await home.restart()
    await home.wait_until("21:15")
    await swing(door)
    assert lamp.on
    await home.wait_until("23:01")
    assert not lamp.on
    assert home.texts == ["Front door was opened at 21:15."]


async def test_an_open_door_is_mentioned_every_ten_minutes_until_someone_acknowledges_it(home):
    door = home.devices["front_door"]
    await home.cook("door_left_open")
    await swing(door)
    door.open = True
    await sleep(25 * MINUTE)
    await home.restart()
    await sleep(10 * MINUTE)
    assert home.texts == ["Front door is still open."] * 3
    assert [round(later.at - earlier.at) for earlier, later in pairwise(home.messages)] == [600, 600]
    await home.ask("alerts.ack")
    await home.restart()
    await sleep(HOUR)
    assert len(home.messages) == 3 and (await home.ask("alerts.list"))["alerts"] == []
    assert (await home.ask("alerts.list", acknowledged=True))["alerts"][0]["holds"]


async def test_any_weak_battery_is_reported_once_by_name_also_on_a_device_bought_later(home):
    await home.cook("flat_battery")
    for percent in 19, 21, 18:  # as a cell does, between a warm day and a cold night
        home.devices["bedside_button"].battery = percent
        await sleep(2 * HOUR)
        await home.restart()
    Thermometer(home.rooms["study"], "new_probe", battery=7)
    await sleep(MINUTE)
    assert [each.text for each in home.messages if each.kind == "alert"] == [
        "The battery of Bedside button is at 19 %.",
        "The battery of New probe is at 7 %.",
    ]


async def test_a_broker_that_is_gone_for_five_minutes_is_told_and_so_is_its_return(home):
    await home.cook("connection_lost")
    for minutes in 1, 4:
        home.broker.disconnect()
        await sleep(minutes * MINUTE)
        await home.kill()
        await Home.revive(home)  # to no broker
        home.broker.disconnect()
        await sleep(minutes * MINUTE)
        home.broker.connect()
        await sleep(2 * MINUTE)
    told = [each.text for each in home.messages if each.kind == "alert"]
    assert told == ["The connection to mqtt is gone.", "The connection to mqtt is back."]


async def test_lights_dim_while_the_television_plays_after_dark_and_then_return(home):
    tv, lamp, dark = home.devices["tv"], home.devices["living_room_lamp"], Lamp(home.rooms["living_room"], "spot")
    await home.cook("film_light", at="2026-03-02 18:00")
    lamp.by_hand(on=True, brightness=80)
    tv.by_hand(playing=True)
    await sleep(MINUTE)
    assert level(lamp) == 80
    await home.wait_until("18:40")
    assert level(lamp) == 15
    await home.restart()
    tv.by_hand(playing=False)
    await sleep(20)
    assert level(lamp) == 80 and not (tv.commands or dark.commands or home.messages)


async def test_a_key_starts_the_radio_and_stops_it(home):
    key, speaker = home.devices["wall_key"], home.devices["kitchen_speaker"]
    speaker.by_hand(on=False)
    await home.cook("radio_key")
    await press(key, "double")
    assert (speaker.on, speaker.playing, speaker.source) == (True, True, "Radio")
    await home.restart()
    await press(key, "double")
    assert not speaker.playing
    await press(key, "double")
    assert speaker.playing
    speaker.by_hand(playing=False)
    await home.restart()
    await sleep(HOUR)
    assert not speaker.playing and len(speaker.commands) == 3 and home.messages == []


async def test_the_doorbell_is_announced_on_a_speaker_but_not_at_night(home):
    bell, speaker = home.devices["doorbell"], home.devices["kitchen_speaker"]
    await home.cook("doorbell", at="2026-03-02 21:30")
    speaker.by_hand(volume=10)
    for _ in range(2):
        await press(bell)
        await home.restart()
        await sleep(2 * MINUTE)
    await home.wait_until("23:00")
    await press(bell)
    await home.wait_until("08:00")
    assert list(speaker.spoken) == ["Someone is at the door."] * 2 and home.messages == []


async def test_a_blind_shades_a_window_while_the_sun_is_on_it_and_the_room_is_warm(home):
    blind, probe = home.devices["living_room_blind"], home.devices["living_room_thermometer"]
    home.devices["radiator"].drop_out()
    blind.by_hand(position=90)
    probe.forced = 26
    await home.cook("shade", at="2026-06-21 08:00")  # the sun is on a south window from 10:20 to 17:05
    for time, degrees, position in ("10:00", 26, 90), ("11:00", 22, 30), ("12:00", 20, 30), ("13:00", 24, 90):
        await home.wait_until(time)
        assert blind.position == position, time
        probe.forced = degrees
        await home.restart()
    await home.wait_until("16:45")
    assert blind.position == 30
    await home.wait_until("17:45")
    assert blind.position == 90 and len(blind.commands) == 4


async def test_any_smoke_alarm_sounds_every_siren_and_lights_the_way_out(home):
    hall, bedroom = home.rooms["hall"], home.rooms["bedroom"]
    SmokeAlarm(bedroom, "bedroom_alarm")
    sirens = home.devices["siren"], Siren(bedroom, "horn")
    lamps = [each for each in home.devices.values() if isinstance(each, Lamp)]
    await home.cook("smoke", "motion_light", at="2026-03-02 03:00")
    home.devices["bedroom_lamp"].by_hand(on=True, brightness=5)
    await sleep(MINUTE)
    for room, smoky in (hall, True), (bedroom, True), (hall, False):
        room.smoky = smoky
        await sleep(2)
        assert all(each.on for each in sirens) and {level(each) for each in lamps} == {100}
        await home.restart()
        await sleep(MINUTE)
    bedroom.smoky = False
    await sleep(MINUTE)
    assert [len(each.spans("on")) for each in sirens] == [1, 1] and not any(each.on for each in sirens)
    told = [(each.text, each.urgent) for each in home.messages]
    assert told == [("Smoke at Smoke alarm.", True), ("Smoke at Bedroom alarm.", True)]


async def test_a_door_that_opens_more_than_ten_times_in_an_hour_is_told(home):
    door = home.devices["front_door"]
    await home.cook("busy_door")
    await swing(door, 8)
    await sleep(HOUR)
    await swing(door, 10)
    await home.restart()
    assert home.messages == []
    await swing(door, 3)
    assert home.texts == ["Front door has opened more than 10 times in 1h."]
