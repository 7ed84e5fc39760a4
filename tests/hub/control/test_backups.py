import asyncio
import contextlib
import hashlib
import json
import random
import shlex
import sqlite3
import zipfile
from pathlib import Path

import pytest

from hub.control.accounts.access import Access
from hub.control.settings_file import write_secret
from hub.control.system import backups, restore
from hub.errors import Cause, Refusal
from hub.store import backup
from integrations.simulator import Lamp
from tests.support.daemon import NO_BROKER, QUIET, Daemon
from tests.support.home import DAY
from tests.support.refusals import refused_with

LIT = '[lit]\nmaintain = "lamp.on"\n'


@pytest.fixture
async def archive(home, tmp_path_factory):
    Lamp(home.house.room("hall"), "lamp")
    (home.directory / "goals").mkdir()
    (home.directory / "goals/lit.toml").write_text(LIT)
    (home.directory / "engine.toml").write_text(QUIET + NO_BROKER)
    await home.start()
    while not home.hub.layout.names.find("lamp"):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    await home.ask("setup", activate=True)
    return Path((await home.ask("backups.create"))["path"]).rename(tmp_path_factory.mktemp("out") / "backup.zip")


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def repacked(archive, change):
    """With a manifest that agrees, as someone who forges a backup would make it."""
    with zipfile.ZipFile(archive) as source:
        files = {name: source.read(name) for name in source.namelist()}
    manifest = json.loads(files.pop(backup.MANIFEST))
    files = files | change(files)
    manifest["files"] = {name: hashlib.sha256(body).hexdigest() for name, body in files.items()}
    with zipfile.ZipFile(forged := archive.with_name("forged.zip"), "w", zipfile.ZIP_DEFLATED) as out:
        for name, body in ({backup.MANIFEST: json.dumps(manifest)} | files).items():
            out.writestr(name, body)
    return forged


def after_sql(script):
    def change(files):
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(files[backup.STORE])
            database.executescript(script)
            return {backup.STORE: database.serialize()}

    return change


FORGERIES = {
    "no file of a hub": [
        lambda _, name=name: {name: b"x"}
        for name in ("../escaped", "goals/../../escaped", "state/lock", "state/claim-open", "notes.txt", ".profile")
    ],
    "other tables": [after_sql("CREATE TRIGGER t AFTER INSERT ON journal BEGIN DELETE FROM records; END")],
    "newer release": [after_sql("PRAGMA user_version = 99")],
    "chain is broken": [after_sql("UPDATE journal SET body = '{}' WHERE sequence = 1")],
    "damaged record": [after_sql("UPDATE records SET body = '[]' WHERE kind = 'goal'")],
    "without a record": [after_sql("DELETE FROM records WHERE kind = 'record'")],
    "store cannot be read": [lambda _: {backup.STORE: b"x" * 4096}],
    "engine.toml:1": [lambda _: {"engine.toml": b"[nonesuch]"}],
    "access.json": [lambda _: {backups.ACCESS: b'{"password": 1}'}],
    "more than 5000 files": [lambda _: {f"goals/{each}": b"" for each in range(5001)}],
}


async def test_a_forged_or_damaged_backup_changes_nothing(home, archive):
    await home.kill()
    before, whole, chance = contents(home.directory), archive.read_bytes(), random.Random(0)
    for cause, changes in FORGERIES.items():
        for change in changes:
            with pytest.raises(Refusal, match=cause):
                await restore.restore(home.directory, repacked(archive, change))
    with zipfile.ZipFile(archive) as source:
        store = source.getinfo(backup.STORE)
    flips = (store.header_offset + chance.randrange(100, store.compress_size) for _ in range(30))
    for damaged in (b"", whole[:-1], whole[50:], *(whole[:at] + b"\0\1\2\3" + whole[at + 4 :] for at in flips)):
        archive.write_bytes(damaged)
        with pytest.raises(Refusal, match="is damaged"):
            await restore.stage(home.directory, archive)
    assert contents(home.directory) == before


async def test_a_backup_that_unpacks_too_large_is_refused(home, archive, monkeypatch):
    monkeypatch.setattr(backup, "MAX_BYTES", 2**20)
    with pytest.raises(Refusal, match="1 MiB"):
        await restore.stage(home.directory, repacked(archive, lambda _: {"goals/big.toml": bytes(2**20)}))


async def test_a_restore_goes_back_but_keeps_the_way_in_and_what_it_replaced(home, archive):
    token = (await home.ask("tokens.create", name="old"))["token"]
    archive = Path((await home.ask("backups.create"))["path"])
    await home.ask("tokens.revoke", name="old")
    await home.ask("goals.retire", name="lit")
    (home.directory / "goals/later.toml").write_text("# later")
    (home.directory / "engine.toml").write_text("[web]\nport = 7")
    with refused_with(Cause.ALREADY_RUNNING):
        await restore.restore(home.directory, archive)
    await home.kill()
    aside = Path((await restore.restore(home.directory, archive))["set_aside"])
    await home.revive()
    assert list(home.hub.heart.goals) == ["lit"] and not Access(home.directory).token(token)
    assert [each.name for each in (home.directory / "goals").iterdir()] == ["lit.toml"]
    assert (aside / "goals/later.toml").exists() and "port = 7" in (home.directory / "engine.toml").read_text()


@pytest.mark.parametrize("moves", [0, 2, 4, 6])
async def test_a_restore_that_is_cut_short_is_completed(home, archive, monkeypatch, moves):
    def move(source, to):
        if not next(allowed, False):
            raise OSError(5, "Input/output error")
        really_move(source, to)

    await home.ask("goals.retire", name="lit")
    await home.kill()
    allowed, really_move = iter([True] * moves), restore._move
    with monkeypatch.context() as patch, pytest.raises(Refusal, match="goes on at the next start"):
        patch.setattr(restore, "_move", move)
        await restore.restore(home.directory, archive)
    restore.finish(home.directory)
    await home.revive()
    assert list(home.hub.heart.goals) == ["lit"] and (home.directory / "goals/lit.toml").read_text() == LIT


@pytest.mark.virtual
async def test_a_daily_backup_is_made_only_after_a_change_and_few_are_kept(home):
    def kept():
        return [int(each.stem[-6:]) for each in backups.automatic(home.directory)]

    await home.start()
    home.hub.tasks.spawn(backups.daily(home.hub))
    await asyncio.sleep(5.5 * DAY)
    assert kept() == [1]
    for hours in range(0, 96, 6):
        await home.ask("flags.set", flag="guest", value=hours % 12 == 0)
        await asyncio.sleep(DAY / 4)
    assert kept() == [3, 4, 5]


async def test_a_damaged_store_is_named_set_aside_and_restored(home, archive):
    await backups.back_up_if_due(home.hub)
    await home.kill()
    store = home.directory / backup.STORE
    store.write_bytes(damaged := store.read_bytes()[:1500] + bytes(5000))
    with Daemon(home.directory) as daemon:
        refusal = daemon.engine("run", status=7)
        assert str(store) in refusal and store.read_bytes() == damaged
        daemon.engine(*shlex.split(refusal.rpartition("run: engine")[2]))
        daemon.start()
        assert daemon.status("lit") and (home.directory / "state/set-aside/1" / backup.STORE).read_bytes() == damaged


def test_a_hub_moves_to_an_empty_directory_with_its_secrets(tmp_path):
    settings = f'{NO_BROKER}password_file = "./broker.txt"\nca_file = "/elsewhere/ca.pem"\n'
    file, new = tmp_path / "hub.zip", tmp_path / "new"
    with Daemon(tmp_path / "old", settings) as old:
        (old.directory / "broker.txt").write_text("word")
        key = write_secret(old.directory, "key", "x")
        old.start()
        token = old.ask("tokens.create", name="script")["token"]
        old.ask("flags.set", flag="away", value=True)
        assert "is no backup" in old.engine("backup", "engine.toml", status=9)
        assert "/elsewhere/ca.pem" in old.engine("backup", file)
        old.engine("restore", file, "--dir", new)
    assert {each.stat().st_mode & 0o777 for each in (file, new / "broker.txt", new / key)} == {0o600}
    with Daemon(new) as moved:
        moved.start()
        assert moved.ask("flags.list")["flags"] == {"away": True} and Access(new).token(token)
