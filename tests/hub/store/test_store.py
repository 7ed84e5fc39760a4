import asyncio
import sqlite3
from contextlib import closing

import pytest

from hub.errors import Cause, Refusal
from hub.store.store import Store
from integrations.simulator import Lamp, Load, MotionSensor, PowerMeter
from tests.support.home import DAY, HOUR, MINUTE
from tests.support.refusals import refused_with

pytestmark = pytest.mark.virtual
HALL = '[hall]\nwhen = "hall.occupancy"\nmaintain = "hall.lights.on"\notherwise = "hall.lights.off"\n'


@pytest.fixture
async def hall(home):
    hall = home.house.room("hall")
    MotionSensor(hall, "hall_motion", check_in=DAY)
    Lamp(hall, "lamp")
    await home.start(HALL)
    hall.move()
    await asyncio.sleep(HOUR)
    return hall


def alter(home, statement):
    with closing(sqlite3.connect(home.directory / "state/engine.db")) as database:
        database.executescript(statement)


def on_disk(home):
    return {each.name: each.read_bytes() for each in (home.directory / "state").glob("engine.db*")}


async def refused_untouched(home):
    before = on_disk(home)
    with pytest.raises(Refusal) as refused:
        async with Store.open(home.directory / "state"):
            pass
    assert refused.value.cause is Cause.STORE_UNUSABLE and on_disk(home) == before
    return str(refused.value)


async def test_a_store_from_a_newer_release_is_refused_untouched(home, hall):
    await home.kill()
    alter(home, "PRAGMA user_version = 999")
    assert "newer release" in await refused_untouched(home)


async def test_a_damaged_store_is_refused_untouched(home, hall):
    await home.kill()
    with (home.directory / "state/engine.db").open("r+b") as file:
        file.seek(2048)
        file.write(b"\xff" * 3000)
    assert "engine.db" in await refused_untouched(home)


@pytest.mark.parametrize(
    "forgery",
    [
        "UPDATE journal SET body = replace(body, 'to on', 'to ON') WHERE kind = 'intent'",
        "DELETE FROM journal WHERE sequence = 3",
    ],
)
async def test_the_chain_shows_an_altered_journal(home, hall, forgery):
    assert (await home.ask("log.verify"))["entries"] > 5
    alter(home, forgery)
    with refused_with(Cause.STORE_UNUSABLE):
        await home.ask("log.verify")


async def test_a_pruned_journal_still_verifies_after_a_restart(home, hall):
    before = await home.ask("log.verify")
    await home.hub.journal.prune(max_bytes=1500)
    await home.restart()
    assert 0 < (await home.ask("log.verify"))["entries"] < before["entries"]


async def test_an_idle_house_writes_nothing(home):
    Lamp(home.house.room("hall"), "lamp", check_in=DAY)
    await home.start('[lit]\nmaintain = "lamp.on"')
    await asyncio.sleep(HOUR)
    before = on_disk(home)
    await asyncio.sleep(12 * HOUR)
    assert on_disk(home) == before


async def test_readings_that_no_goal_reads_cause_no_step_and_are_written_in_batches(home, hall):
    Load(home.house, "oven")
    PowerMeter(home.house, "meter", interval=1)
    await asyncio.sleep(HOUR)
    steps, commits = home.hub.heart.steps, home.hub.store.commits
    for watts in range(1800):
        home.house.devices["oven"].load = watts
        await asyncio.sleep(2)
    assert home.hub.heart.steps == steps and home.hub.store.commits - commits <= 4
    await home.hub.flush()
    await home.restart()
    [series] = (await home.ask("history", name="meter.power"))["series"]
    assert 12 <= len(series["points"]) <= 20 and max(each["high"] or 0 for each in series["points"]) == 1799


async def test_why_answers_for_a_moment_days_ago(home, hall):
    await home.wait_until("03:12")
    hall.move()
    await asyncio.sleep(3 * DAY + MINUTE)
    await home.restart()
    told = (await home.ask("why", name="lamp", at="2026-03-03 03:12"))["text"]
    for part in "The goal hall set lamp to on", "hall.occupancy = true", "mandate hall@1", "it worked":
        assert part in told
