import itertools
import math
import random
from asyncio import sleep
from pathlib import Path

import pytest

from integrations.simulator import Load, PowerMeter, Relay
from integrations.simulator.solar import Battery, SolarPanel
from tests.integrations.energy.rig import hours, runs, schedule
from tests.support.home import DAY, HOUR, MINUTE, sent

pytestmark = [pytest.mark.virtual, pytest.mark.slow]

EXAMPLES = Path(__file__).parents[3] / "config" / "energy"
SURPLUS, HOUSE = ((EXAMPLES / name).read_text() for name in ("surplus.toml", "house.toml"))
BATTERY = "\n".join(line for line in HOUSE.splitlines() if "device =" not in line)


@pytest.fixture
async def site(home):
    house = home.house
    house.base, house.sun = Load(house, "base", load=400), SolarPanel(house, "panels")
    house.car, house.heater = Relay(house, "car_charger", load=3700), Relay(house, "water_heater", load=2000)
    house.battery, house.meter = Battery(house, "home_battery"), PowerMeter(house, "house_meter")
    return house


async def test_a_load_follows_the_sun_and_sits_out_a_short_cloud(home, site):
    await home.start(SURPLUS, "[energy]")
    for watts, minutes in ((2300, 30), (3000, 3), (0, 7), (3000, 20), (0, 4), (2300, 1), (2100, 25), (1000, 30)):
        site.sun.output = watts
        await sleep(minutes * MINUTE)
    assert runs(home, site.heater) == ["12:45-13:35"]


async def test_a_broken_sky_and_a_late_noisy_meter_make_no_chatter(home, site):
    site.meter.lag, site.meter.noise, chance = 5, 80, random.Random(1)
    await home.start(SURPLUS, "[energy]", at="2026-06-01 08:00")
    cloud = 1
    for step in range(10 * 120):
        cloud = chance.choice([0.3, 0.8, 1, 1]) if chance.random() < 0.1 else cloud
        site.sun.output = 3600 * math.sin(math.pi * step / 1200) * cloud
        await sleep(30)
    edges = [moment for span in site.heater.spans() for moment in span]
    assert min(later - moment for moment, later in itertools.pairwise(edges)) >= 5 * MINUTE
    assert len(edges) <= 16 and hours(home, site.heater) > 2


async def test_hours_of_sun_count_toward_the_deadline(home, site):
    goal = HOUSE.partition("[energy.with.battery]")[0]
    await home.start(goal, schedule({1: 0.1, 6: 0.3}))
    site.sun.output = 3000
    await sleep(2 * HOUR)
    site.sun.output = 0
    await home.wait_until("12:00")
    assert runs(home, site.heater)[0] == "12:05-14:05" and hours(home, site.heater) == pytest.approx(3, abs=0.01)


async def test_a_battery_stores_the_sun_and_gives_it_back_down_to_its_reserve(home, site):
    site.sun.output = 2400
    await home.start(BATTERY, "[energy]")
    await sleep(5 * MINUTE)
    assert site.watts == 0
    await sleep(4 * HOUR)
    assert site.battery.percent == 100 and site.battery.value == 0
    site.base.load, site.sun.output = 1500, 0
    await sleep(HOUR)
    assert site.watts == 0
    await home.restart()
    await sleep(12 * HOUR)
    assert 20 <= site.battery.lowest <= 22 and site.watts == 1500
    assert [each["value"] for each in sent(site.battery)] == [2000, 0, -1500, 0]


@pytest.mark.parametrize(("night", "trades"), [(0.1, True), (0.28, False)])
async def test_a_battery_buys_at_night_only_if_that_pays_for_its_losses(home, site, night, trades):
    site.battery.percent = 21
    await home.start(BATTERY, schedule({1: night, 5: 0.3}))
    await home.wait_until("05:00")
    assert site.battery.percent > 90 if trades else not site.battery.commands
    await home.wait_until("19:00")
    assert site.watts == (0 if trades else 400)


async def test_a_battery_keeps_its_charge_for_the_dearest_hours(home, site):
    site.base.load = 1000
    await home.start(BATTERY, schedule({0: 0.3, 18: 0.32, 21: 0.3}))
    await home.wait_until("17:55")
    assert site.battery.percent >= 47
    await home.wait_until("20:00")
    assert site.watts == 0


@pytest.mark.parametrize("lost", ["home_battery", "house_meter"])
async def test_a_battery_goes_idle_when_a_reading_is_lost(home, site, lost):
    await home.start(BATTERY, "[energy]")
    await sleep(5 * MINUTE)
    assert site.battery.value == -400
    if lost == "house_meter":
        site.meter.drop_out()
    else:
        site.battery.forced = 140
    await sleep(5)
    assert site.battery.value == 0


async def test_a_battery_does_not_keep_a_surplus_load_going(home, site):
    site.battery.percent, site.sun.output = 90, 3000
    goal = BATTERY.replace("loads = [", 'loads = [{ device = "water_heater", watts = 2000, surplus = true }')
    await home.start(goal, "[energy]")
    await sleep(HOUR)
    site.sun.output = 0
    await sleep(HOUR)
    assert runs(home, site.heater) == ["12:05-13:05"]


async def test_a_battery_takes_the_peak_off_the_fuse(home, site):
    await home.start(BATTERY, schedule({12: 0.05, 16: 0.4}))
    await sleep(20 * MINUTE)
    assert site.battery.value > 0
    site.base.load = 7000
    await sleep(20)
    assert site.watts <= 5750


async def test_the_example_house_keeps_everything_under_its_limit(home, site):
    site.meter.lag, site.battery.percent = 3, 25
    (home.directory / "prices.csv").write_bytes((EXAMPLES / "prices.csv").read_bytes())
    await home.start(HOUSE, (EXAMPLES / "engine.toml").read_text(), place="")
    await sleep(DAY)
    assert site.peak_watts <= 5750 and site.battery.lowest >= 20 and not home.messages
    assert hours(home, site.car) == pytest.approx(4, abs=0.01) and hours(home, site.heater) >= 3
    assert max(state["watts"] for _, state in site.battery.history) > 1000


@pytest.mark.parametrize("name", ["car.toml", "surplus.toml"])
async def test_the_other_examples_activate(home, site, name):
    await home.start(settings="[energy]")
    result = await home.activate((EXAMPLES / name).read_text())
    assert not result["warnings"] and [each["status"] for each in result["goals"]] == ["monitoring"]
