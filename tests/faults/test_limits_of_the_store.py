"""Each limit on what is kept, at its edge and just past it, under a cap on memory and time."""

import json
import sqlite3
import zipfile
from asyncio import sleep
from contextlib import closing
from pathlib import Path

import pytest

from engine_sdk import EntityV1, PropertySpec, ValueKind
from hub.appliance import places, updates
from hub.control.system import restore
from hub.errors import Refusal
from hub.store.chain import EntryKind
from integrations.simulator import Contact
from tests.faults.test_limits_of_plugins import things
from tests.support.daemon import NO_BROKER, QUIET
from tests.support.home import DAY, HOUR, MINUTE

__all__ = ["things"]
pytestmark = [pytest.mark.virtual, pytest.mark.usefixtures("cap")]
MIB = 2**20


def in_store(home, statement, *values):
    with closing(sqlite3.connect(home.directory / "state/engine.db")) as database, database:
        return database.execute(statement, values).fetchall()


async def test_the_journal(home):
    async def fill_to(size):
        while (left := size - home.hub.store.end.position) > 0:
            home.hub.journal.write(EntryKind.NOTE, {"text": "x" * min(max(left - 1200, 0), 1000)})
            if home.hub.journal.last_sequence % 100 == 0:
                await home.hub.store.commit()
        await sleep(16 * MINUTE)
        return (await home.ask("log.verify"))["entries"]

    await home.start()
    assert (whole := await fill_to(40 * MIB - 200)) == home.hub.journal.last_sequence
    assert (home.directory / "state/engine.db-wal").stat().st_size < 16 * MIB
    assert 0.89 < await fill_to(40 * MIB + 1) / whole <= 0.9


async def meter_with_history(home, things, readings, points, apart):
    """Each reading has that many points, the newest a second old."""
    properties = {f"p{number}": PropertySpec(ValueKind.NUMBER) for number in range(readings)}
    things.mirror.put(EntityV1("meter", "things", "sensor", "meter", properties))
    await home.start(check_clock_every=900)
    for name in properties:
        in_store(home, "INSERT INTO series (entity, property) VALUES ('meter', ?)", name)
    statement = """WITH RECURSIVE n(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)
                   INSERT INTO history SELECT ? - i * ?, id, i + 0.5, 0, 1 FROM n CROSS JOIN series"""
    in_store(home, statement, points, round(home.hub.clock.wall() - 1) * 1000, apart * 1000)


async def thinned(home):
    home.hub.history.record(("other", "open"), home.hub.clock.wall(), True)
    await sleep(16 * MINUTE)
    return in_store(home, "SELECT count(*) FROM history JOIN series ON series = id WHERE entity = 'meter'")[0][0]


async def test_the_age_of_history(home, things):
    await meter_with_history(home, things, 1, 401, DAY)
    assert await thinned(home) == 400


async def test_history_in_one_answer(home, things):
    await meter_with_history(home, things, 101, 1001, 60)
    series = json.loads(json.dumps(await home.ask("history", name="meter", since="10d")))["series"]
    assert [(len(each["points"]), each["truncated"]) for each in series] == [(1000, True)] * 100
    assert series[0]["points"][-1]["value"] == 0.5
    assert (await home.ask("history.csv", name="meter", since="10d"))["csv"].count("\n") == 100_001


async def test_one_readings_history_in_an_answer(home, things):
    await meter_with_history(home, things, 1, 20_001, 1)
    (series,) = (await home.ask("history", name="meter"))["series"]
    assert len(series["points"]) == 20_000 and series["truncated"] and series["points"][-1]["value"] == 0.5


async def test_changes_between_two_flushes(home):
    door = Contact(home.house.room("hall"), "door")
    await home.start()
    await sleep(HOUR + MINUTE)
    for turn in range(61):
        door.open = turn % 2 == 0
        await sleep(1)
    (series,) = (await home.ask("history", name="door.open", since="2m"))["series"]
    assert [each["value"] for each in series["points"]] == [True, False] * 29 + [True, True]


@pytest.fixture
async def goals(home):
    """The folder, in a hub with one other file of its own."""
    (home.directory / "engine.toml").write_text(QUIET + NO_BROKER)
    (home.directory / "goals").mkdir()
    await home.start()
    return home.directory / "goals"


async def backed_up(home):
    return Path((await home.ask("backups.create"))["path"])


async def test_the_size_of_the_files_in_a_backup(home, goals):
    with (goals / "notes.txt").open("wb", 0) as file:
        file.truncate(64 * MIB - len(QUIET + NO_BROKER))
        await restore.stage(home.directory, await backed_up(home))
        file.truncate(64 * MIB - len(QUIET + NO_BROKER) + 1)
    with pytest.raises(Refusal, match="64 MiB together"):
        await backed_up(home)


async def test_the_number_of_files_in_a_backup(home, goals):
    for number in range(5000 - 4):  # beside the manifest, the store, the settings and the logins
        (goals / f"{number}.txt").touch()
    with zipfile.ZipFile(await backed_up(home)) as archive:
        assert len(archive.namelist()) == 5000
    (goals / "more.txt").touch()
    with pytest.raises(Refusal, match="at most 5000 files"):
        await backed_up(home)


@pytest.mark.parametrize(("past", "said"), [(0, "not those of its manifest"), (1, "more than 5000 files or 512 MiB")])
async def test_what_a_backup_unpacks_to(home, goals, past, said):
    """At the edge it gets as far as the next check."""
    with zipfile.ZipFile(path := await backed_up(home), "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        left = 512 * MIB + past - sum(each.file_size for each in archive.infolist())
        with archive.open("goals/notes.txt", "w") as member:
            for start in range(0, left, MIB):
                member.write(bytes(min(MIB, left - start)))
    with pytest.raises(Refusal, match=said):
        await restore.stage(home.directory, path)


async def test_an_update(tmp_path, monkeypatch):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "version").write_text("1\n")
    for name, path in ("INBOX", "inbox/update.raucb"), ("VERSION_FILE", "version"), ("SYSTEM_DIR", "system"):
        monkeypatch.setattr(places, name, tmp_path / path)
    pieces = 0
    with pytest.raises(Refusal, match="at most 1 GiB"), updates.receiving() as take:
        for piece in [b"hsqs".ljust(MIB)] * 1024 + [b"x"]:
            take(piece)
            pieces += 1
    assert pieces == 1024 and not any((tmp_path / "inbox").iterdir())
