"""A hub of format 1 that was killed in the middle of things goes on from there, however its migration is cut short."""

import contextlib
import itertools
import shutil
import sqlite3
import subprocess
import sys
from asyncio import sleep

import pytest

from hub.errors import Cause, Refusal
from hub.reasons import Reason
from hub.store import database
from tests.fixtures.make_busy import FOLDER, LAMP_GOAL, LEAK_GOAL, SETTINGS, YARD_SETTINGS, furnish, furnish_yard
from tests.support.dials.dials import commands
from tests.support.home import HOUR, MINUTE, sent

pytestmark = pytest.mark.virtual
# It dies as `kill -9` would have it, before the statement with the given number. A small cache spills into the log.
DYING = """
import itertools, os, pathlib, signal, sqlite3, sys
from hub.store import database

def migrate(path, last):
    numbers, connect = itertools.count(), sqlite3.connect
    def doomed(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA cache_size = 1")
        connection.set_trace_callback(lambda _: next(numbers) == last and os.kill(os.getpid(), signal.SIGKILL))
        return connection
    sqlite3.connect = doomed
    database._migrate(path, 1)

for last, path in enumerate(sys.argv[1:]):
    if os.fork() == 0:
        migrate(pathlib.Path(path), last)
        os._exit(0)
    if os.wait()[1] == 0:
        sys.exit(print(last))
sys.exit("it never finished")
"""


async def upgrade(home, fixture="busy", without=()):
    """The machine boots into this release a few minutes after the old hub died."""
    furnish(home)
    devices = home.house.devices
    for name in ("attic_lamp", "heater", "pump") if fixture == "busy" else ():
        devices[name].by_hand(on=True)
    for name in without:
        devices[name].drop_out()
    await home.start(settings=SETTINGS, at="2026-03-02 12:09" if fixture == "busy" else "2026-03-02 13:05")
    return await boot_from(home, fixture)


async def upgrade_the_yard(home):
    furnish_yard(home)
    for name in "porch", "fountain":
        home.house.devices[name].by_hand(on=True)
    await home.start(settings=YARD_SETTINGS, at="2026-03-02 12:02")
    return await boot_from(home, "yard")


async def boot_from(home, fixture):
    await home.kill()
    shutil.rmtree(home.directory / "state")
    shutil.copytree(FOLDER / fixture, home.directory, dirs_exist_ok=True)
    await home.reboot()
    await sleep(MINUTE)
    return home.house.devices


async def code(home, goal):
    return (await home.goal(goal))["code"]


async def test_holds_budgets_and_run_limits_last_as_long_as_they_would_have(home):
    devices = await upgrade(home)
    await home.ask("flags.set", flag="reading", value=True)
    await home.wait_until("12:59")
    assert [await code(home, goal) for goal in ("hall", "thrifty")] == [Reason.HELD, Reason.BUDGET_SPENT]
    assert [sent(devices[name]) for name in ("hall_lamp", "desk_lamp", "attic_lamp", "pump")] == [[]] * 4
    await home.wait_until("13:01")
    assert not devices["pump"].on
    await home.wait_until("13:08")
    assert devices["hall_lamp"].on and devices["desk_lamp"].on
    assert not devices["attic_lamp"].on, "the enrollment"


async def test_a_question_is_still_open_and_a_no_still_stands(home):
    devices = await upgrade(home)
    [asked] = (await home.ask("approvals.list"))["approvals"]
    assert (asked["goal"], await code(home, "refused")) == ("asked", Reason.REJECTED)
    assert asked["asked_at"].startswith("2026-03-02T12:07")
    await home.ask("approvals.approve", id=asked["id"])
    await sleep(HOUR)
    assert (sent(devices["front"]), sent(devices["back"])) == ([{"locked": False}], [])


async def test_a_task_is_followed_to_its_end_and_what_is_in_doubt_is_not_sent_again(home):
    await upgrade(home)
    outcomes = [each["body"] for each in await home.journal("outcome") if each["goal"] == "stock"]
    assert [(each["receipt"], each["result"]) for each in outcomes] == [("succeeded", "measured")]
    assert await code(home, "stock") == Reason.MET
    await sleep(HOUR)
    assert await home.status("one") == "completed" and [each["by"] for each in commands(home.directory)] == [1]


async def test_mandates_hold_for_odd_ids_and_for_an_outside_plugin(home):
    devices = await upgrade(home)
    await home.restart()
    await home.ask("flags.set", flag="party", value=True)
    await sleep(MINUTE)
    assert all(devices[name].on for name in ("lamp*", "lamp[1]", "lamp?[*]"))
    assert [each["level"] for each in commands(home.directory) if "level" in each] == [7]
    assert (await home.ask("log.verify"))["entries"] > 30


async def test_a_run_of_the_old_hub_is_ended_by_a_pause(home):
    devices = await upgrade(home)
    assert sent(devices["heater"]) == []
    await home.ask("pause")
    await sleep(MINUTE)
    assert not devices["heater"].on and devices["pump"].on


async def test_a_run_of_the_old_hub_is_ended_if_its_sensor_is_never_heard_again(home):
    devices = await upgrade(home, without=["shed_air"])
    await sleep(10 * MINUTE)
    assert not devices["heater"].on


async def test_a_lamp_on_a_relay_is_no_run_of_the_old_hub(home):
    devices = await upgrade_the_yard(home)
    await home.ask("pause")
    await sleep(MINUTE)
    assert devices["porch"].on and not devices["fountain"].on


async def test_a_gate_is_not_sent_the_old_hubs_command_again(home):
    devices = await upgrade_the_yard(home)
    await sleep(HOUR)
    await home.restart()
    await sleep(HOUR)
    assert (sent(devices["gate"]), sent(devices["garage"])) == ([], [])
    assert {"shut_gate", "shut_garage"} <= {message.goal_id for message in home.messages}
    await home.ask("goals.release", name="shut_garage")
    await sleep(MINUTE)
    assert sent(devices["garage"]) == [{"open": False}]


async def test_a_pause_by_the_switch_now_leaves_protection_on(home):
    devices = await upgrade(home, "paused")
    mode = await home.ask("mode")
    assert (mode["mode"], mode["paused"], await code(home, "hall")) == ("delegated", True, Reason.HOUSE_PAUSED)
    home.house.rooms["cellar"].wet = True
    await sleep(MINUTE)
    assert not devices["main"].open and not devices["hall_lamp"].on
    await home.ask("resume")
    await sleep(1)
    assert devices["hall_lamp"].on


async def test_a_yield_of_an_hour_counts_on_a_protective_goal_once_it_is_activated_again(home):
    devices = await upgrade(home, "paused")
    home.house.rooms["cellar"].wet = True
    await sleep(MINUTE)
    with pytest.raises(Refusal) as refused:
        await home.ask("devices.set", name="main", words=["open"])
    assert refused.value.cause in (Cause.NOT_PERMITTED, Cause.CONFLICT)
    await home.activate(LAMP_GOAL + LEAK_GOAL)
    await sleep(MINUTE)
    await home.ask("devices.set", name="main", words=["open"])
    await sleep(30 * MINUTE)
    assert devices["main"].open


def contents(path):
    with contextlib.closing(sqlite3.connect(path)) as store:
        return store.execute("PRAGMA user_version").fetchall(), sorted(store.iterdump())


async def test_a_kill_before_any_statement_leaves_format_1_whole_and_the_next_start_migrates_it(tmp_path):
    paths = [shutil.copy(FOLDER / "paused/state/engine.db", tmp_path / f"{number}.db") for number in range(100)]
    before = contents(paths[-1])
    kills = int(subprocess.run([sys.executable, "-c", DYING, *paths], check=True, stdout=subprocess.PIPE).stdout)  # noqa: ASYNC221
    after = contents(paths[kills])
    assert kills > 20 and after[0] == [(database.VERSION,)]
    assert any(path.with_suffix(".db-wal").stat().st_size for path in paths[kills - 3 : kills]), "a half-written log"
    for path, look_first in zip(paths[:kills], itertools.cycle([False, True]), strict=False):
        assert not look_first or contents(path) == before
        await (await database.open_writer(path)).close()
        assert contents(path) == after
