"""What a released hub stored opens whole. A fixture is never made again once its format is released."""

import shutil
from asyncio import sleep
from pathlib import Path

import pytest

from hub.control.accounts.access import Access
from hub.store.database import VERSION
from tests.fixtures.make import GUEST_PASSWORD, PASSWORD, furnish, furnish_household
from tests.support.daemon import Daemon
from tests.support.home import MINUTE

FIXTURES = Path(__file__).parents[2] / "fixtures"
each_format = pytest.mark.parametrize("fixture", [f"format-{number}" for number in range(1, VERSION + 1)])


@each_format
@pytest.mark.virtual
async def test_a_hub_directory_opens_and_goes_on_as_it_was(home, fixture):
    shutil.copytree(FIXTURES / fixture, home.directory, dirs_exist_ok=True)
    furnish(home.house)
    furnish_household(home.house)
    rooms, devices = home.house.rooms, home.house.devices
    await home.start(at="2026-03-17 12:00", check_clock_every=900)
    assert (await home.ask("log.verify"))["entries"] > 30 and Access(home.directory).is_password(PASSWORD)
    household = {} if fixture == "format-1" else {"mode": "night", "late": True, "anyone_home": True}
    assert (await home.ask("flags.list"))["flags"] == {"alarm": False, "away": True} | household
    assert await home.code("holiday") == "goal_paused"
    assert "mandate alarm@1" in (await home.ask("why", name="porch_lamp", at="2026-03-16 12:10"))["text"]
    [lux] = (await home.ask("history", name="study.illuminance", since="2d"))["series"]
    assert any((each["value"] or 0) > 100 for each in lux["points"])
    assert [each["id"] for each in (await home.ask("enrollments.list"))["enrollments"]] == ["1"]
    assert (await home.ask("proposals.list"))["proposals"] and await home.ask("devices.show", name="loft_sensor")
    assert {each["change"] for each in (await home.ask("setup"))["goals"]} == {"unchanged"}

    rooms["study"].enter()
    devices["hall_lamp"].by_hand(on=True)
    await sleep(10 * MINUTE)
    assert 250 <= rooms["study"].lux <= 350, "the learned level"
    assert devices["porch_lamp"].on, "the latch"
    await home.wait_until("23:20")
    assert not devices["hall_lamp"].on, "the routine"


@pytest.mark.parametrize("fixture", [f"format-{number}" for number in range(2, VERSION + 1)])
@pytest.mark.virtual
async def test_a_household_opens_as_it_was(home, fixture):
    shutil.copytree(FIXTURES / fixture, home.directory, dirs_exist_ok=True)
    furnish(home.house)
    furnish_household(home.house)
    extractor, rail = home.house.devices["extractor"], home.house.devices["towel_rail"]
    extractor.by_hand(on=True)
    await home.start(at="2026-03-17 12:00", check_clock_every=900)
    assert Access(home.directory).signs_in(GUEST_PASSWORD, "sitter").role == "guest"
    assert [each["user"] for each in (await home.ask("tokens.list"))["tokens"]] == ["sitter"]
    assert (await home.ask("display.show", user="sitter"))["temperature"] == "F"
    assert "Küche & WC" in [each["label"] for each in (await home.ask("areas.list"))["areas"]]
    assert [each["role"] for each in (await home.ask("devices.show", name=rail.name))["entities"]] == ["setting"]
    assert [each["name"] for each in (await home.ask("people.list"))["people"]] == ["parent"]
    assert "night" in [each["goal"] for each in (await home.ask("alerts.list"))["alerts"]]

    await home.ask("scenes.set", name="reading")
    await home.ask("goals.pause", name="air")
    await sleep(MINUTE)
    assert home.house.devices["attic_lamp"].brightness == 60
    assert not extractor.on, "the run"


@each_format
def test_its_backup_is_restored(tmp_path, fixture):
    Daemon(tmp_path).engine("restore", FIXTURES / fixture / "backup.zip")
    assert (tmp_path / "goals/goals.toml").read_text() == (FIXTURES / fixture / "goals/goals.toml").read_text()
    assert (tmp_path / "state/engine.db").stat().st_size > 20_000
