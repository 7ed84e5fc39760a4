"""All the goals of `config/house/` together."""

import shutil
from asyncio import sleep
from pathlib import Path

import pytest

from integrations.simulator import example_house
from tests.support.daemon import Daemon, eventually
from tests.support.home import HOUR, MINUTE, installed

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "config/house"
SETTINGS, FILES = (EXAMPLE / "engine.toml").read_text(), sorted(EXAMPLE.glob("goals/*.toml"))


@pytest.fixture
async def devices(home):
    home.house, home.catalog["energy"] = example_house(), installed()["energy"]
    await home.start(place=SETTINGS.replace("[simulator]", ""), at="2026-03-02 22:30")
    result = await home.ask("setup", files={each.name: each.read_text() for each in FILES}, activate=True)
    assert result["warnings"] == []
    return home.house.devices


def test_a_real_hub_takes_it_as_it_is(tmp_path):
    with Daemon(tmp_path, "[mqtt]\nenabled = false\n" + SETTINGS) as hub:
        shutil.copytree(EXAMPLE / "goals", tmp_path / "goals", dirs_exist_ok=True)
        hub.start()
        eventually(lambda: hub.ask("setup", activate=True))
        hub.engine("house", "away", "true")
        eventually(lambda: hub.status("locked") == "monitoring")
        assert hub.ask("status")["problems"] == []


def test_a_day_of_it_brings_only_the_alerts_that_the_day_calls_for(tmp_path):
    day = Daemon(tmp_path).json("simulate", EXAMPLE / "engine.toml", *FILES, "--date", "2026-03-02")
    assert day["warnings"] == []
    assert [each["text"] for each in day["timeline"] if each["kind"] == "milestone"][1:] == [
        "The washing has finished.",
        "The front door has been open for ten minutes.",
        "Nothing is known any more of the porch lamp. This concerns “Last out” and “Porch”.",
        "The porch lamp is back.",
        "A battery is below 20 %.",
    ]


def test_a_simulated_day_plans_by_the_owners_price_file(tmp_path):
    energy = EXAMPLE.parent / "energy"
    day = Daemon(tmp_path).json("simulate", energy / "engine.toml", energy / "car.toml", "--date", "2026-03-03")
    assert [each["at"][11:16] for each in day["timeline"] if each["kind"] == "intent"] == ["02:00", "05:00"]


@pytest.mark.virtual
async def test_smoke_outranks_the_night_until_it_is_released(home, devices):
    hall, lock, heater = home.house.rooms["hall"], devices["front_lock"], devices["bedroom_heater"]
    await home.wait_until("02:00")
    hall.enter()
    await sleep(MINUTE)
    assert lock.locked and devices["hall_lamp"].brightness == 15
    hall.smoky = True
    await sleep(10)
    assert not lock.locked and devices["hall_lamp"].brightness == 100 and devices["bedroom_lamp"].on
    assert [(each.text, each.urgent) for each in home.messages] == [("Smoke in the hall.", True)]
    hall.smoky = False
    await sleep(2 * HOUR)
    assert not lock.locked and not heater.on and home.house.rooms["bedroom"].temperature < 17
    await home.ask("goals.release", name="smoke")
    await sleep(MINUTE)
    assert lock.locked and heater.on and devices["hall_lamp"].brightness == 15


@pytest.mark.virtual
async def test_the_loads_run_in_the_cheap_hours_and_a_leak_does_not_disturb_them(home, devices):
    await home.wait_until("00:30")
    home.house.rooms["kitchen"].wet = True
    await home.wait_until("05:59")
    assert not devices["main_valve"].open and home.house.peak_watts <= 5750
    for name, hours in ("car_charger", 4), ("water_heater", 2):
        spans = devices[name].spans("on")
        assert home.clock(spans[0][0]) >= "23:00:00"
        assert sum(end - start for start, end in spans) == pytest.approx(hours * HOUR, abs=MINUTE)
