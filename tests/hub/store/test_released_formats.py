"""What a released hub stored opens whole. A fixture is never made again once its format is released."""

import json
import shutil
from asyncio import sleep
from pathlib import Path

import pytest

from engine_sdk import Milestone
from hub.control.accounts.access import Access, digest
from hub.control.household import people
from hub.control.system.restore import restore
from hub.store.database import VERSION
from integrations.simulator import Lamp, Thermometer
from tests.fixtures import make
from tests.fixtures.make import GUEST_PASSWORD, PASSWORD, furnish, furnish_household
from tests.hub.heart.test_streams import takings
from tests.support.daemon import Daemon
from tests.support.home import DAY, HOUR, MINUTE
from tests.support.model import InProcess, proposing

FIXTURES = Path(__file__).parents[2] / "fixtures"
each_format = pytest.mark.parametrize("fixture", [f"format-{number}" for number in range(1, VERSION + 1)])
from_format_2 = pytest.mark.parametrize("fixture", [f"format-{number}" for number in range(2, VERSION + 1)])


def secret(fixture, name):
    return json.loads((FIXTURES / fixture / "secrets.json").read_text())[name]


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


@from_format_2
@pytest.mark.virtual
async def test_a_household_opens_as_it_was(home, fixture):
    shutil.copytree(FIXTURES / fixture, home.directory, dirs_exist_ok=True)
    furnish(home.house)
    furnish_household(home.house)
    extractor, rail = home.house.devices["extractor"], home.house.devices["towel_rail"]
    extractor.by_hand(on=True)
    await home.start(at="2026-03-17 12:00", check_clock_every=900)
    assert Access(home.directory).signs_in(GUEST_PASSWORD, "sitter").role == "guest"
    assert [each["user"] for each in (await home.ask("tokens.list"))["tokens"]] == ["owner", "sitter"]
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


@pytest.fixture(params=["directory", "backup"])
async def household(home, fixture, request):
    """The hub of the fixture, opened as it lies or restored from its backup."""
    if request.param == "backup":
        await restore(home.directory, FIXTURES / fixture / "backup.zip")
    else:
        shutil.copytree(FIXTURES / fixture, home.directory, dirs_exist_ok=True)
    furnish(home.house)
    furnish_household(home.house)
    make.install_plugins(home)
    await home.start(settings=make.PANEL_SETTINGS, at="2026-03-17 12:00", check_clock_every=900)
    return home


@from_format_2
@pytest.mark.virtual
async def test_a_draft_still_waits_and_can_be_accepted(household):
    [draft] = (await household.ask("drafts.list"))["drafts"]
    assert (draft["text"], draft["note"], draft["goals"]) == (make.DRAFT, "Dimmer, für später", ["dim_porch"])
    assert (draft["by"], draft["user"], draft["drafted_at"][:10]) == ("assistant:helper", "owner", "2026-03-16")
    shown = await household.ask("drafts.show", id=draft["id"])
    await household.ask("drafts.accept", id=draft["id"], mark=shown["mark"])
    await sleep(MINUTE)
    assert household.house.devices["porch_lamp"].brightness == 30


@from_format_2
@pytest.mark.virtual
async def test_a_plugin_and_an_assistant_have_the_rights_that_they_were_given(household, fixture):
    grant = await household.ask("grants.show", plugin="panel")
    shared = {part["id"]: part["shared"] for part in grant["parts"]}
    assert (grant["asks"], grant["access"]) == ("command", "read")
    assert [shared[f"simulator:{name}"] for name in ("front", "hall_lamp", "porch_lamp")] == [True, True, False]

    token, account = Access(household.directory).token(secret(fixture, "token"))
    assert (account.name, account.assistant, account.high_risk, token.read_only) == ("owner", "helper", True, False)


@from_format_2
@pytest.mark.virtual
async def test_small_choices_are_remembered_and_a_table_covers_a_new_device(household):
    meters = {each["name"]: each["counts"] for each in (await household.ask("energy.show"))["devices"]}
    assert meters["meter"] == "nothing"
    for name in "front", "back":
        (household.directory / f"{name}.door").touch()
    assert [each["values"] for each in (await household.ask("flows.list"))["offers"]] == [{"door": "back"}]

    Thermometer(household.house.room("sauna"), "sauna_air")
    await sleep(10 * MINUTE)
    assert {"hot_attic_air", "hot_sauna_air"} <= {each["id"] for each in (await household.ask("status"))["goals"]}


@from_format_2
@pytest.mark.parametrize("household", ["directory"], indirect=True)
@pytest.mark.virtual
async def test_a_sign_in_an_invitation_and_a_secret_url_still_work(household, fixture):
    access, now = Access(household.directory), household.hub.clock.wall()
    assert access.session(secret(fixture, "session"), clock_trusted=False).name == "sitter"
    cleaner = access.read().invited(secret(fixture, "invitation").rpartition("/")[2], now)
    assert (cleaner.name, cleaner.rooms, cleaner.high_risk) == ("cleaner", {"area:hall"}, True)
    assert cleaner.until == pytest.approx(now + 29 * DAY, abs=3 * HOUR)

    assert people.owner_of(household.hub, secret(fixture, "url")) == "parent"
    # As a restore of an older backup would.
    household.hub.people.set_url("parent", digest(secret(fixture, "revoked_url")))
    assert people.owner_of(household.hub, secret(fixture, "revoked_url")) is None


@from_format_2
@pytest.mark.virtual
async def test_a_hub_that_was_killed_in_the_middle_of_things_goes_on_with_them(home, fixture):
    shutil.copytree(FIXTURES / fixture / "busy", home.directory, dirs_exist_ok=True)
    till = make.furnish_busy(home)
    till.sales, till.keeps = [3, 4, 5], 1
    home.house.devices["shed_lamp"].by_hand(on=True)
    await home.start(settings=make.BUSY_SETTINGS, at="2026-03-02 12:11", uptime=20)
    await home.ask("flags.set", flag="reading", value=True)
    await sleep(10 * MINUTE)
    assert await takings(home) == (12, 0)
    assert await home.code("thrifty") == "budget_spent"
    assert Milestone.GOAL_RECOVERED in [each.kind for each in home.messages], "the lamp that was lost"
    begun, ended = [{each["body"]["attempt"] for each in await home.journal(kind)} for kind in ("intent", "outcome")]
    assert begun == ended and [await home.code(each) for each in ("shade", "stock")] == ["met", "met"]
    assert [each["goal"] for each in await home.journal("intent")].count("stock") == 1, "the task is not sent twice"
    assert (await home.ask("flags.list"))["flags"]["staying"] is False
    await home.wait_until("12:32")
    assert (await home.ask("flags.list"))["flags"]["staying"] is True


@from_format_2
@pytest.mark.virtual
async def test_a_pause_and_a_models_spent_budget_end_when_they_would_have(home, fixture, monkeypatch):
    shutil.copytree(FIXTURES / fixture / "paused", home.directory, dirs_exist_ok=True)
    lamp, model = Lamp(home.house, "lamp"), InProcess(monkeypatch)
    model.says(proposing("lamp", on=True))
    await home.start(settings=make.MODEL_SETTINGS, at="2026-03-02 14:00", check_clock_every=900)
    mode = await home.ask("mode")
    assert (mode["mode"], mode["paused_until"]) == ("delegated", "2026-03-02T15:00:00+01:00")
    await sleep(21 * HOUR)
    assert (await home.code("lit"), model.requests) == ("stuck", [])
    await sleep(2 * HOUR)
    assert lamp.on


@each_format
def test_its_backup_is_restored(tmp_path, fixture):
    Daemon(tmp_path).engine("restore", FIXTURES / fixture / "backup.zip")
    assert (tmp_path / "goals/goals.toml").read_text() == (FIXTURES / fixture / "goals/goals.toml").read_text()
    assert (tmp_path / "state/engine.db").stat().st_size > 20_000
