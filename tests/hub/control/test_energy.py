"""Use and cost by day and by device."""

from asyncio import sleep

import pytest

from hub.control.records.metering import DailyUseFromCounter, DailyUseFromPower, Prices
from hub.store.history import Point
from integrations.simulator import Load, PowerMeter
from tests.support.home import DAY, HOUR, installed
from tests.support.mqtt_home import MqttHome

TARIFF = "[energy]\nschedule = [{from = '07:00', price = 0.3}, {from = '23:00', price = 0.1}]"


def tallied(kind, readings, prices=()):
    """Over two days. Times are in hours."""
    steps = Prices()
    for hour, price in prices:
        steps.take(hour * HOUR, price)
    tally = kind([0, DAY, 2 * DAY], steps)
    for hour, value in readings:
        tally.take(Point(hour * HOUR, value))
    tally.interrupt(2 * DAY)
    return [(round(use.kwh, 3), round(use.cost, 3), round(use.unpriced, 3)) for use in tally.days]


def test_power_is_split_at_midnight_and_at_each_price():
    assert tallied(DailyUseFromPower, [(22, 1000), (26, 0)], [(23, 0.5), (25, -0.1)]) == [(2, 0.5, 1), (2, 0.4, 0)]


def test_power_that_is_unknown_or_sent_back_is_no_use():
    assert tallied(DailyUseFromPower, [(0, 500), (2, None), (10, -900), (12, 0)]) == [(1, 0, 1), (0, 0, 0)]


@pytest.mark.parametrize(
    ("values", "kwh"),
    [
        pytest.param([100, 101, 103], 3, id="counts"),
        pytest.param([100, 101, 0, 2], 3, id="is reset"),
        pytest.param([100, 101, 0, 103], 3, id="reads 0 by mistake"),
        pytest.param([100, 101, 100.9, 103], 3, id="wavers"),
        pytest.param([100, 101, 90_000, 90_002], 3, id="is replaced by one that stands higher"),
        pytest.param([100, 101, 90_000, 103], 3, id="reads far too much by mistake"),
        pytest.param([100, 101, 70, 72], 3, id="is replaced by one that stands lower"),
        pytest.param([100, None, 103], 3, id="goes on while nobody listens"),
    ],
)
def test_a_counter_that(values, kwh):
    assert tallied(DailyUseFromCounter, enumerate(values))[0][0] == kwh


def figures(rows, key):
    return {row[key]: pytest.approx((row["kwh"], row["cost"]), abs=0.02) for row in rows if row["kwh"] is not None}


@pytest.mark.virtual
async def test_a_house_meter_gives_the_days_and_what_no_device_explains(home):
    kitchen = home.house.room("kitchen")
    oven, _ = Load(kitchen, "oven", meter=True), Load(kitchen, "fridge", load=100)
    PowerMeter(home.house, "grid")
    home.catalog["energy"] = installed()["energy"]
    await home.start(settings=TARIFF, check_clock_every=900)
    await home.wait_until("22:00:00")
    oven.load = 2000
    await sleep(3 * HOUR)
    oven.load = 0
    await sleep(HOUR)
    use = await home.ask("energy.show")
    assert figures(use["days"], "date") == {"2026-03-02": (5.2, 1.14), "2026-03-03": (2.2, 0.22)}
    assert figures(use["devices"], "name") == {"grid": (7.4, 1.36), "oven": (6, 1)}
    assert use["rest"]["kwh"] == pytest.approx(1.4, abs=0.02)
    await home.ask("energy.count_as", device="grid", counts="nothing")
    await home.hub.flush()
    await home.restart()
    use = await home.ask("energy.show", since="yesterday", until="yesterday")
    assert (figures(use["days"], "date"), use["rest"]) == ({"2026-03-02": (4, 0.8)}, None)


@pytest.mark.virtual
async def test_a_plugs_total_counts_once_also_while_the_hub_is_off(tmp_path):
    home = MqttHome(tmp_path)
    await home.start(check_clock_every=900)
    for name, unit, state in ("Energy", "Wh", "5000"), ("Energy today", "kWh", "1"), ("Power", "W", "900"):
        kind = "power" if unit == "W" else "energy"
        home.part("plug", "sensor", name, state, device_class=kind, unit_of_measurement=unit)
    await home.wait_until("23:00:00")
    await home.hub.flush()
    await home.kill()
    await sleep(4 * HOUR)
    await home.revive()
    home.broker.say("plug/energy", "9000")
    home.broker.say("plug/energy_today", "3")
    await sleep(HOUR)
    use = await home.ask("energy.show", since="yesterday")
    alone = [(await home.ask("energy.show", since=day, until=day))["kwh"] for day in ("yesterday", "today")]
    await home.close()
    assert [day["kwh"] for day in use["days"]] == alone == pytest.approx([1, 3], abs=0.01)
    assert (use["cost"], use["unpriced_kwh"], len(use["gaps"])) == (None, 4, 1)
