"""History through busy years, wrong clocks and time spent off."""

import shutil
import sqlite3
from asyncio import sleep
from contextlib import closing
from pathlib import Path

import pytest

from hub.control.records import lookback
from hub.store import thinning
from hub.store.thinning import Detail, HistoryRow, ThinningStage, Usage
from hub.web.charts import chart_of
from hub.web.plot import TimeAxis
from integrations.simulator import Contact
from tests.support.home import DAY, HOUR, MINUTE, PLACE

pytestmark = pytest.mark.virtual
YEAR = 365 * DAY


@pytest.fixture
async def door(home):
    door = Contact(home.house.room("hall"), "door")
    await home.start(check_clock_every=900)
    await sleep(HOUR)
    await swing(door)
    return door


async def swing(door):
    for door.open in True, False:
        await sleep(20 * MINUTE)


async def points(home, name="door.open"):
    [series] = (await home.ask("history", name=name, since="2020-01-01"))["series"]
    return series["points"]


async def openings(home):
    return [each["at"][5:16].replace("T", " ") for each in await points(home) if each["value"]]


def gaps(found):
    return [(each["at"][11:16], each["gap_until"][11:16]) for each in found if "gap_until" in each]


async def test_changes_at_one_instant_keep_their_order(home, door):
    for value in "c", "b", "a":
        home.hub.history.record(("panel", "mode"), home.hub.clock.wall(), value)
    await home.hub.flush()
    read = await home.hub.history.read(("panel", "mode"), 0, home.hub.clock.wall())
    assert [each.value for each in read] == ["c", "b", "a"]


@pytest.mark.parametrize("later", [0, 16 * MINUTE, HOUR])
async def test_a_number_ends_on_the_value_at_which_it_came_to_rest(home, door, later):
    for value in 100, 60, 0:
        await sleep(5)
        home.hub.history.record(("dimmer", "level"), home.hub.clock.wall(), value)
    await sleep(later)
    read = await home.hub.history.read(("dimmer", "level"), 0, home.hub.clock.wall())
    assert [(each.value, each.high) for each in read] == [(53.3333, 100), (0, None)]


@pytest.mark.parametrize("error", [2 * YEAR, HOUR, -HOUR, -2 * YEAR])
@pytest.mark.parametrize("by_reboot", [False, True])
async def test_a_clock_that_was_wrong_for_a_while_loses_nothing(home, door, error, by_reboot):
    async def set_clock(error, by):
        if by_reboot:
            await home.hub.flush()
            await home.kill()
            await home.reboot(clock_error=error)
        else:
            home.machine.wall_offset += by

    await set_clock(error, error)
    await sleep(MINUTE)
    await swing(door)
    assert len(await openings(home)) == 2
    await set_clock(0, -error)
    await sleep(MINUTE)
    await swing(door)
    assert await openings(home) == ["03-02 13:00", "03-02 13:41", "03-02 14:22"]
    assert (await points(home))[-1]["value"] is False and not gaps(await points(home))


async def test_a_clock_that_stays_years_fast_prunes_nothing(home, door):
    home.machine.wall_offset += 2 * YEAR
    await sleep(2 * DAY)
    await swing(door)
    assert len(await openings(home)) == 2


@pytest.mark.parametrize("step", [30, 10 * MINUTE, DAY])
async def test_a_clock_that_is_put_back_leaves_the_rows_in_order(home, door, step):
    door.open = True
    await sleep(1)
    home.machine.wall_offset -= step
    door.open = False
    await sleep(1)
    for _ in "in memory", "on disk":
        assert [each["value"] for each in await points(home)][-4:] == [True, False, True, False]
        await home.hub.flush()


async def test_time_spent_off_is_a_gap_in_the_list_and_in_the_plot(home, door):
    await home.ask("flags.set", flag="away", value=True)
    await home.hub.flush()
    await home.restart(down_for=2 * HOUR)
    await sleep(HOUR)
    assert gaps(await points(home)) == [("13:40", "15:40")]
    assert [each["value"] for each in await points(home)][-3:] == [False, None, False]
    assert [each["value"] for each in await points(home, "house.away")] == [True, None, True]
    span = TimeAxis(home.hub.clock.wall() - 4 * HOUR, home.hub.clock.wall())
    past = await lookback.look_back(home.hub, lookback.of_device(home.hub, "door"), span.start, span.end)
    assert chart_of(past.traces[0], span).known.endswith("H100V100H0zM300 0H400V100H300z")


async def test_after_a_kill_the_gap_covers_what_was_not_written(home, door):
    await sleep(6 * MINUTE)
    door.open = True
    await sleep(5 * MINUTE)
    await home.ask("flags.set", flag="away", value=True)
    await home.restart(down_for=HOUR)
    assert gaps(await points(home)) == [("13:46", "14:51")]


@pytest.mark.parametrize(("trust_clock", "set_after"), [("true", MINUTE), ("false", HOUR)])
async def test_a_power_cut_is_a_gap_on_a_machine_with_no_clock_battery(home, trust_clock, set_after):
    door = Contact(home.house.room("hall"), "door")
    await home.start(place=f"{PLACE}trust_clock = {trust_clock}")
    await sleep(HOUR)
    await home.hub.flush()
    await home.kill()
    await sleep(3 * HOUR)
    await home.reboot(clock_error=-3 * HOUR, synced=False)
    await sleep(10)
    door.open = True
    await sleep(set_after)
    home.machine.wall_offset += 3 * HOUR
    assert gaps(await points(home)) == [("13:00", "16:00")] and await openings(home) == ["03-02 16:00"]


async def test_busy_readings_give_way_and_a_quiet_one_keeps_every_change(home, door, monkeypatch):
    monkeypatch.setattr("hub.store.history.STAGES", (*thinning.STAGES[:2], ThinningStage(14 * DAY, 2500, HOUR)))
    day = int(home.hub.clock.wall() - 300 * DAY) // DAY * DAY
    rows = [(at, series, float(at % 900), 0.0, 999.0) for at in range(0, DAY, 300) for series in (101, 102, 103)]
    rows += [(at, 104, at % 120 == 0, None, None) for at in range(0, DAY, 60)]
    rows += [(at, 105, at % 20 == 0, None, None) for at in range(0, 200, 10)]
    with closing(sqlite3.connect(home.directory / "state/engine.db")) as database, database:
        database.executemany("INSERT INTO series VALUES (?1, 'old', ?1)", [(id,) for id in range(101, 106)])
        database.executemany("INSERT INTO history VALUES ((? + ?) * 1000, ?, ?, ?, ?)", [(day, *row) for row in rows])
        database.execute("DELETE FROM records WHERE key = 'thinned_until'")
    await home.restart()
    await sleep(16 * MINUTE)
    meter, flapping, quiet = [await home.hub.history.read(("old", id), day, day + DAY) for id in ("101", "104", "105")]
    assert len(quiet) == 20
    assert len(meter) == 6 + 1 and (meter[0].value, meter[0].low, meter[0].high) == (300, 0, 999)
    assert [each.value for each in flapping] == [True, False] * 48
    assert sum(1 + each.left_out for each in flapping) == DAY // 60


async def test_an_upgrade_thins_nothing_that_the_release_had_kept(home, monkeypatch):
    monkeypatch.setattr("hub.store.history.STAGES", [stage._replace(bytes_a_day=1) for stage in thinning.STAGES])
    shutil.copytree(Path(__file__).parents[2] / "fixtures/format-1", home.directory, dirs_exist_ok=True)
    with closing(sqlite3.connect(home.directory / "state/engine.db")) as database, database:
        [(last,)] = database.execute("SELECT max(at) FROM history")
        old = [(last - 100 * DAY * 1000 + turn * 60_000, turn % 2) for turn in range(100)]
        database.executemany("INSERT INTO history VALUES (?, 1, ?, NULL, NULL)", old)
        query = "SELECT entity, property, at / 1000.0, value FROM history JOIN series ON series = id"
        rows = database.execute(query).fetchall()
    Contact(home.house.room("hall"), "new_door")
    await home.start(at="2026-03-17 12:00", check_clock_every=900)
    await sleep(16 * MINUTE)
    keys = {row[:2] for row in rows}
    read = [(*key, each.at, each.value) for key in keys for each in await home.hub.history.read(key, 0, 2e9)]
    assert len(rows) > len(old) and set(rows) <= set(read)


@pytest.mark.parametrize("usage", [(288, 288, 288 * 38), (5760, 0, 5760 * 14), (500, 250, 13_000), (100, 0, 5000)])
@pytest.mark.parametrize("stage", thinning.STAGES)
async def test_a_day_of_a_thousand_busy_readings_fits_its_allowance(usage, stage):
    usages = [Usage(series, *usage) for series in range(1000)]
    assert 1000 * usages[0].size_at(thinning.detail_for(usages, stage)) <= stage.bytes_a_day


async def test_a_mean_weighs_values_by_how_long_they_held():
    rows = [HistoryRow(0, 1, 0.0, None, None), HistoryRow(90, 1, 2000.0, None, None)]
    assert thinning.thin_window(rows, 100, Detail(1, 8), {1}, {1}) == [HistoryRow(0, 1, 200, 0, 2000)]
