"""What Homey's values are worth, and the locks on writing to it."""

from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import Lamp, LeakSensor, MotionSensor, Relay, Thermometer
from tests.scenarios import study
from tests.support.home import DAY, HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual

HALL = '[hall]\nwhen = "hall.occupancy"\nmaintain = "hall.lights.on"\notherwise = "hall.lights.off"\n'


async def hall(lan, **permit):
    room = lan.house.room("hall")
    lamp = Lamp(room, "hall_lamp", meter=True)
    return room, lamp, await lan.homey(lamp, MotionSensor(room, "hall_motion"), **permit)


@pytest.mark.parametrize("drivers_confirm", [True, False])
async def test_the_lamp_lights_its_own_sensor(lan, drivers_confirm):
    room, lamp = study.build(lan.house)
    homey = await lan.homey(*room.devices, allow=["study"])
    homey.drivers_confirm = drivers_confirm
    await lan.start(study.GOAL)
    room.enter(moving_every=4 * MINUTE)
    await sleep(1)
    assert lamp.on
    await sleep(59)
    assert 350 <= room.lux <= 450
    assert len([each for each in sent(lamp) if "brightness" in each]) <= 4
    settled = lan.house.now
    await sleep(HOUR)
    assert sent(lamp, settled) == [] and await lan.status("study") == "monitoring"
    room.daylight = 500
    await sleep(MINUTE)
    assert not lamp.on
    dark = lan.house.now
    await sleep(20 * MINUTE)
    assert sent(lamp, dark) == [] and room.peak_watts <= 40


async def test_the_lamp_goes_off_five_minutes_after_motion_clears(lan):
    room, lamp = study.build(lan.house)
    await lan.homey(*room.devices)
    await lan.start(study.GOAL)
    room.enter()
    await sleep(5 * MINUTE)
    room.leave()
    cleared = lan.house.now + 30
    await sleep(10 * MINUTE)
    [(_, off_at)] = lamp.spans("on")
    assert off_at == pytest.approx(cleared + 5 * MINUTE, abs=1)


async def test_a_dead_bulb_that_homey_vouches_for_never_meets_the_goal(lan):
    room, _ = study.build(lan.house, broken=True)
    await lan.homey(*room.devices)
    await lan.start(study.GOAL)
    room.enter()
    for _ in range(60):
        await sleep(10)
        assert await lan.status("study") != "monitoring"
    assert "measured" not in await lan.outcomes()


async def test_an_echo_is_inferred_then_stands_as_a_cache_and_proves_nothing(lan):
    room, lamp, homey = await hall(lan)
    lamp.lose_next = 1
    await lan.start(HALL)
    room.enter()
    await sleep(5)
    assert (await lan.seen("hall_lamp.on"))["grade"] == "INFERRED" and await lan.status("hall") == "uncertain"
    await sleep(MINUTE)
    assert await lan.value("hall_lamp.on") is True and await lan.outcomes() == ["unknown"]
    assert [each["transactionId"][:7] for each in homey.writes] == ["engine-"]


async def test_the_echo_of_a_slow_write_is_no_proof_either(lan):
    room, lamp, homey = await hall(lan)
    lamp.lose_next, homey.write_seconds, homey.realtime = 100, 17, False
    await lan.start(HALL)
    room.enter()
    await sleep(2 * MINUTE)
    assert set(await lan.outcomes()) == {"unknown"}


async def test_a_meter_bears_out_what_is_only_echoed(lan):
    room, _, homey = await hall(lan)
    homey.drivers_confirm = False
    await lan.start(HALL)
    room.enter()
    await sleep(MINUTE)
    assert await lan.outcomes() == ["measured"]


@pytest.mark.parametrize("drivers_confirm", [True, False])
async def test_the_wall_switch_wins(lan, drivers_confirm):
    room, lamp, homey = await hall(lan)
    homey.drivers_confirm = drivers_confirm
    await lan.start(HALL)
    room.enter()
    await sleep(5 * MINUTE)
    lamp.by_hand(on=False)
    await sleep(10 * MINUTE)
    assert not lamp.on and await lan.code("hall") == "held"


async def test_polling_carries_alone_and_events_come_back(lan):
    room, lamp, homey = await hall(lan)
    await lan.start(HALL)
    homey.realtime = False
    homey.hang_up()
    await sleep(MINUTE)
    room.enter()
    await sleep(5.5)
    assert lamp.on
    homey.realtime = True
    await sleep(5 * MINUTE)
    room.leave()
    await sleep(30.5)
    assert not lamp.on
    polling, back = await lan.notes()
    assert "polls it every 5 s" in polling and "events again" in back


async def test_an_event_is_only_a_hint(lan):
    room, lamp, homey = await hall(lan)
    await lan.start(HALL)
    said = {"capabilityId": "alarm_motion", "value": True}
    for payload in said, None, [], {"capabilityId": []}:
        homey.emit(f"homey:device:{homey.id_of(room.devices[1])}", "capability", payload)
    await sleep(5)
    assert not lamp.commands and await lan.notes() == []


async def test_one_bad_answer_is_no_loss(lan):
    _, _, homey = await hall(lan)
    await lan.start(HALL)
    await sleep(10)
    homey.ail(503)
    await sleep(0.5)
    homey.ail(None)
    await sleep(MINUTE)
    assert await lan.notes() == []


async def test_polling_makes_no_value_younger(lan):
    thermometer = Thermometer(lan.house.room("hall"), "thermometer", check_in=None)
    await lan.homey(thermometer)
    await sleep(HOUR)
    await lan.start()
    await sleep(10 * MINUTE)
    assert (await lan.seen("thermometer.temperature"))["age"] == pytest.approx(70 * MINUTE, abs=2)


async def test_quiet_is_not_dead_but_a_silent_thermometer_is_stale(lan):
    room = lan.house.room("hall")
    quiet, dead = (Thermometer(room, name, check_in=None, battery=50) for name in ("quiet", "dead"))
    homey = await lan.homey(quiet, dead, LeakSensor(room, "leak", check_in=None))
    await sleep(2 * DAY)
    await lan.start()
    homey.held[homey.id_of(quiet)]["lastSeenAt"] = homey._stamp()
    await sleep(MINUTE)
    assert await lan.value("leak.moisture") is False and await lan.value("quiet.temperature") == 20
    assert (await lan.seen("dead.temperature"))["grade"] == "STALE"
    assert (await lan.seen("quiet.temperature"))["age"] > 2 * DAY


@pytest.mark.parametrize(
    ("mode", "armed", "allow", "missing"),
    [
        ("observe", "1", ["hall"], ['mode = "act"']),
        ("act", "", ["hall"], ["ENGINE_HOMEY_ARMED=1"]),
        ("act", "true", ["Hall Lamp"], ["ENGINE_HOMEY_ARMED=1"]),
        ("act", "1", ["hall_motion", "kitchen"], ["allow list"]),
        ("observe", "0", [], ['mode = "act"', "ENGINE_HOMEY_ARMED=1", "allow list"]),
    ],
)
async def test_a_write_needs_every_lock_open_and_the_status_names_the_others(
    lan, monkeypatch, mode, armed, allow, missing
):
    monkeypatch.setenv("ENGINE_HOMEY_ARMED", armed)
    room, _, homey = await hall(lan, mode=mode, allow=allow)
    await lan.start(HALL)
    room.enter()
    await sleep(2 * MINUTE)
    reason = await lan.reason("hall")
    assert [each for each in ('mode = "act"', "ENGINE_HOMEY_ARMED=1", "allow list") if each in reason] == missing
    with pytest.raises(Refusal, match=missing[0]):
        await lan.set("hall_lamp", "on")
    assert homey.writes == []


async def test_arming_takes_effect_without_a_restart(lan, monkeypatch):
    monkeypatch.delenv("ENGINE_HOMEY_ARMED")
    room, lamp, _ = await hall(lan)
    await lan.start(HALL)
    room.enter()
    await sleep(5)
    monkeypatch.setenv("ENGINE_HOMEY_ARMED", "1")
    await sleep(30)
    assert lamp.on


async def test_nothing_is_written_on_stale_state(lan):
    _, _, homey = await hall(lan)
    await lan.start()
    await sleep(10)
    homey.ail(503)
    await sleep(0.3)
    with pytest.raises(Refusal, match="fresh state"):
        await lan.set("hall_lamp", "on")
    assert not any(each.method == "PUT" for each in homey.requests)


async def test_the_allow_list_tells_namesakes_apart(lan):
    first, second = Relay(lan.house, "plug"), Relay(lan.house, "other")
    second.name = "plug"
    await lan.homey(first, second, allow=["plug"])
    await lan.start()
    await lan.set("plug", "on")
    with pytest.raises(Refusal, match="allow list"):
        await lan.set("plug_2", "on")
    assert (first.on, second.on) == (True, False)


async def test_a_hub_that_observes_shows_what_it_would_send(lan):
    room, _, homey = await hall(lan, mode="observe")
    await lan.start(HALL)
    await lan.ask("mode", name="observe")
    room.enter()
    await sleep(5)
    assert await lan.code("hall") == "observing" and homey.writes == []


async def test_a_key_without_the_control_scope_still_watches(lan):
    _, _, homey = await hall(lan)
    homey.may_control = False
    await lan.start()
    with pytest.raises(Refusal, match=r"homey\.device\.control"):
        await lan.set("hall_lamp", "on")
    assert await lan.value("hall_lamp.on") is False and lan.problem("homey") is None
