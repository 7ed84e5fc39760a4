from asyncio import sleep
from datetime import datetime

import pytest

from hub.errors import Refusal
from integrations.simulator import Load, PowerMeter, Relay
from integrations.simulator.sensors import Gauge
from tests.bench import energy
from tests.integrations.energy.rig import CAR, NIGHT, hours, runs, schedule
from tests.support.home import DAY, HOUR, MINUTE, PLACE

pytestmark = [pytest.mark.virtual, pytest.mark.slow]

LIMITED = CAR.replace(" }", ', meter = "meter.power", limit = 5000 }')
THREE = pytest.approx(3, abs=0.002)


@pytest.fixture
async def charger(home):
    return Relay(home.house, "charger", load=3000)


@pytest.fixture
async def oven(home):
    Load(home.house, "base", load=300)
    PowerMeter(home.house, "meter")
    return Load(home.house, "oven")


async def test_it_runs_in_the_cheapest_hours_every_night(home, charger):
    await home.start(CAR, NIGHT)
    assert "charger is not due before Mon 18:00" in await home.reason("car")
    [plan] = (await home.ask("plans.list"))["plans"]
    assert (plan["kwh"], plan["cost"]) == (9, 0.9)
    await sleep(2 * DAY)
    assert runs(home, charger) == ["01:00-04:00"] * 2
    assert len(charger.commands) == 4 and not home.messages


async def test_with_no_prices_it_runs_as_soon_as_it_may(home, charger):
    await home.start(CAR, "[energy]")
    await home.wait_until("19:00")
    assert "without prices" in await home.reason("car")
    assert (await home.ask("plans.list"))["plans"][0]["cost"] is None
    await home.wait_until("12:00")
    assert runs(home, charger) == ["18:00-21:00"]


@pytest.mark.parametrize("eve", ["2026-03-28", "2026-10-24"])
@pytest.mark.parametrize(("after", "by"), [("18:00", "06:00"), ("01:00", "04:00"), ("22:00", "02:30")])
async def test_it_gets_its_real_hours_across_a_clock_change(home, charger, eve, after, by):
    await home.start(CAR.replace("18:00", after).replace("06:00", by), NIGHT, at=f"{eve} 12:00")
    await home.wait_until("12:00")
    assert hours(home, charger) == THREE
    assert runs(home, charger)[-1][-5:] <= by and not home.messages


@pytest.mark.parametrize(("dies", "returns"), [("00:30", "01:40"), ("02:07", "02:08"), ("01:20", "03:30")])
async def test_a_killed_hub_neither_loses_nor_repeats_hours(home, charger, dies, returns):
    await home.start(CAR, NIGHT)
    await home.wait_until(dies)
    await home.kill()
    await home.wait_until(returns)
    await home.revive()
    await home.wait_until("06:00")
    assert hours(home, charger) == THREE and not charger.on


async def test_a_power_cut_is_made_up_for(home, charger):
    await home.start(CAR, NIGHT)
    await home.wait_until("02:10")
    await home.kill()
    home.house.cut_power()
    await sleep(HOUR)
    home.house.restore_power()
    await home.reboot()
    await home.wait_until("06:00")
    assert 3 <= hours(home, charger) <= 3.25 and not charger.on


async def test_a_dropout_does_not_lengthen_the_run(home, charger):
    await home.start(CAR, NIGHT)
    await home.wait_until("01:40")
    charger.drop_out()
    await sleep(HOUR)
    charger.come_back()
    await home.wait_until("06:00")
    assert hours(home, charger) == THREE


async def test_an_edit_keeps_the_hours_it_has_had(home, charger):
    await home.start(CAR, NIGHT)
    await home.wait_until("03:00")
    await home.activate(CAR.replace("06:00", "06:30"))
    await home.wait_until("12:00")
    assert runs(home, charger) == ["01:00-04:00"]


@pytest.mark.parametrize(
    "goals", [LIMITED, f'{CAR}\n[fuse]\nmaintain = "meter.power <= 5000"\nusing = ["charger"]\npriority = 80']
)
async def test_it_makes_up_for_being_shed(home, charger, oven, goals):
    await home.start(goals, NIGHT)
    await home.wait_until("02:10")
    oven.load = 2500
    await sleep(2)
    assert not charger.on
    await sleep(HOUR)
    oven.load = 0
    await home.wait_until("06:00")
    assert hours(home, charger) == THREE and len(charger.commands) == 4 and not home.messages


async def test_a_cycling_oven_does_not_cycle_the_load(home, charger, oven):
    await home.start(LIMITED, NIGHT)
    await home.wait_until("01:30")
    for _ in range(30):
        oven.load = 2500 - oven.load
        await sleep(MINUTE)
    await home.wait_until("06:00")
    assert len(charger.spans()) <= 7 and hours(home, charger) == THREE


async def test_a_deadline_out_of_reach_is_told_and_the_limit_holds(home, charger, oven):
    await home.start(LIMITED, NIGHT, at="2026-03-02 23:00")
    oven.load = 2500
    await home.wait_until("04:00")
    assert await home.status("car") == "degraded"
    assert ["charger cannot finish by 06:00" in each.text for each in home.messages] == [True]
    oven.load = 0
    await home.wait_until("12:00")
    assert runs(home, charger) == ["04:00-06:00"] and home.house.peak_watts <= 5000
    assert "did not get all its time" in await home.reason("car")
    await home.wait_until("05:00")
    assert await home.status("car") != "degraded"


async def test_without_its_meter_a_limited_load_rests(home, charger, oven):
    await home.start(LIMITED, NIGHT)
    await home.wait_until("02:00")
    (meter := home.house.devices["meter"]).drop_out()
    await sleep(30 * MINUTE)
    assert not charger.on and "the meter gives no reading" in await home.reason("car")
    meter.come_back()
    await home.wait_until("06:00")
    assert hours(home, charger) == THREE


async def test_it_waits_for_the_clock_to_be_set(home, charger):
    await home.start(CAR, NIGHT, place=f"{PLACE}trust_clock = false\n")
    await home.kill()
    await home.reboot(clock_error=13.5 * HOUR, synced=False)
    await sleep(HOUR)
    assert not charger.commands and "the clock is not set" in await home.reason("car")


async def test_what_a_person_runs_counts(home, charger):
    await home.start(CAR, NIGHT)
    await home.wait_until("19:00")
    charger.by_hand(on=True)
    await home.wait_until("06:00")
    assert runs(home, charger) == ["19:00-20:00", "01:00-03:00"]


async def test_a_dishwasher_runs_in_one_go(home, charger):
    prices = schedule({0: 0.3, 19: 0.01, 20: 0.5, 21: 0.1, 22: 0.2, 23: 0.1})
    await home.start(CAR.replace(" }", ", in_one_go = true }"), prices)
    await sleep(DAY)
    assert runs(home, charger) == ["21:00-00:00"]


async def test_it_keeps_to_its_days(home, charger):
    await home.start(CAR.replace(" }", ', days = ["wed", "fri"] }'), NIGHT)
    await sleep(4 * DAY)
    assert [f"{home.local(start):%a}" for start, _ in charger.spans()] == ["Wed", "Fri"]


async def test_the_load_with_no_choice_gets_the_hours_that_two_want(home, charger, oven):
    boiler = Relay(home.house, "boiler", load=2500)
    goals = """
        [both]
        template = "energy.house/v1"
        with.meter = "meter.power"
        with.limit = 5000
        with.loads = [
            { device = "Charger", watts = 3000, run = "3h", after = "18:00", by = "06:00" },
            { device = "boiler", watts = 2500, run = "2h", after = "01:00", by = "03:30" },
        ]
    """
    await home.start(goals, NIGHT)
    await sleep(DAY)
    assert runs(home, boiler) == ["01:00-03:00"] and runs(home, charger) == ["00:00-00:30", "03:00-05:30"]
    assert home.house.peak_watts <= 5000


class PriceSensor(Gauge):
    measures, unit = "monetary", "EUR/MWh"

    def truth(self):
        return 0


async def test_a_sensor_teaches_it_the_cheap_hours_in_a_day(home, charger):
    sensor = PriceSensor(home.house, "spot", forced=300)
    await home.start(CAR.replace(" }", ', price = "spot.monetary" }'), "[energy]")
    for _ in range(38):
        await sleep(HOUR - home.local().timestamp() % HOUR + 5)
        sensor.forced = 100 if 1 <= home.local().hour < 4 else 300
    [plan] = (await home.ask("plans.list"))["plans"]
    assert {each["price"] for each in plan["periods"]} == {0.1, None}  # a guess is not shown as a price
    await home.wait_until("03:59:59")
    await sleep(MINUTE)
    assert runs(home, charger) == ["18:00-21:00", "01:00-04:00"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"3h"', '"13h"', "charger cannot run that long in a window of 12 hours"),
        ('"3h"', '"3 hors"', "is not a duration"),
        ('"3h"', '"0s"', "needs both run and by"),
        ('"06:00"', '"6 am"', "is not a time of day"),
        ('"charger"', '"charger.on or true"', "charger has no part"),
        ('"charger"', '"chargr"', "the nearest is 'charger'"),
        (" }", ", limit = 5000 }", "need the house's meter"),
        (" }", ', limit = 2000, meter = "meter.power" }', "draws more than the limit"),
    ],
)
async def test_a_goal_that_cannot_work_is_refused(home, charger, oven, old, new, message):
    await home.start(settings=NIGHT)
    with pytest.raises(Refusal, match=message):
        await home.activate(CAR.replace(old, new))


async def test_three_days_across_the_spring_change_cost_near_the_optimum(home):
    result = await energy.play(home, days=3, seed=0, first=datetime.fromisoformat("2026-03-27").date())
    assert 0 <= result.excess <= 0.02
    assert not result.missed and not result.started_over_limit and result.longest_over_limit < 30
