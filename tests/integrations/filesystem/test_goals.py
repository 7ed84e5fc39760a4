import asyncio
import errno
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from hub.control.system import backups
from hub.daemon.check import check
from hub.errors import Refusal
from hub.store import backup
from integrations.filesystem import disk, roles
from tests.support.home import HOUR, MINUTE

pytestmark = pytest.mark.virtual

LARGE = bytes(range(256)) * 1000


def goal(name, template, **parameters):
    lines = "".join(f"with.{key} = {json.dumps(value)}\n" for key, value in parameters.items())
    return f'[{name}]\ntemplate = "filesystem.{template}/v1"\n{lines}'


NOTE = goal("note", "file", path="notes/één.txt", content="Héllo\r\n")
COPY = goal("copy", "mirror", path="copies", source="@outbox")
PRUNED = goal("copy", "mirror", path="copies", source="@outbox", prune=True)


def fail_on(monkeypatch, name):
    """As a stick with a bad spot does, whoever runs the tests."""
    replace = os.replace

    def failing(source, destination, **folders):
        if destination == name:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        replace(source, destination, **folders)

    monkeypatch.setattr(os, "replace", failing)


async def test_a_file_is_made_and_kept(files, home):
    wanted = {"notes/één.txt": "Héllo\r\n".encode()}
    await files.start(NOTE)
    assert files.read(files.folder) == wanted
    assert (await home.journal("outcome"))[0]["body"]["result"] == "measured"
    for damage in (lambda file: file.write_bytes(b"Jello!\r\n"), lambda file: shutil.rmtree(file.parent)):
        damage(files.folder / "notes/één.txt")
        await files.next_look()
        assert files.read(files.folder) == wanted
        assert await home.status("note") == "monitoring"


async def test_a_goal_that_is_met_writes_nothing(files, home):
    files.put(files.outbox, {"a": LARGE})
    await files.start(NOTE + COPY)
    before = await home.journal(), (files.folder / "copies/a").stat().st_ctime_ns
    await asyncio.sleep(HOUR / 2)
    assert (await home.journal(), (files.folder / "copies/a").stat().st_ctime_ns) == before


async def test_a_large_mirror_is_reached_in_several_commands(files, home):
    files.put(files.outbox, {f"{number % 7}/{number}": b"%d" % number for number in range(230)})
    (files.outbox / "empty").mkdir()
    await files.start(COPY)
    assert files.read(files.folder / "copies") == files.read(files.outbox)
    assert (files.folder / "copies/empty").is_dir()
    assert [each["body"]["result"] for each in await home.journal("outcome")] == ["measured"] * 3


async def test_a_copy_with_one_wrong_byte_and_the_right_date_is_repaired(files):
    files.put(files.outbox, {"a": LARGE})
    await files.start(COPY)
    copy = files.folder / "copies/a"
    stamp = copy.stat()
    copy.write_bytes(LARGE[:-1] + b"x")
    os.utime(copy, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    await files.next_look()
    assert copy.read_bytes() == LARGE


async def test_one_folder_mirrors_another_within_the_folder_and_a_secret_stays_one(files):
    files.put(files.folder, {"in/a.ZIP": b"a", "in/b.tmp": b"b"})
    (files.folder / "in/a.ZIP").chmod(0o600)
    await files.start(goal("copy", "mirror", path="./out/", source="in", only="*.zip"))
    assert files.read(files.folder / "out") == {"a.ZIP": b"a"}
    assert (files.folder / "out/a.ZIP").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("goals", "left"), [(COPY, ["new", "old/er/x"]), (PRUNED, ["new"])])
async def test_nothing_is_deleted_unless_it_says_prune(files, goals, left):
    files.put(files.outbox, {"new": b"1"})
    files.put(files.folder, {"copies/old/er/x": b"0", "beside": b"2"})
    await files.start(goals)
    assert sorted(files.read(files.folder)) == ["beside", *(f"copies/{name}" for name in left)]
    assert (files.folder / "copies/old").exists() == (goals == COPY)


async def test_pruning_spares_what_the_mirror_is_not_about(files, home):
    files.put(files.outbox, {"new.zip": b"1"})
    files.put(files.folder, {"copies/old/a.zip": b"0", "copies/old/keep.txt": b"2"})
    await files.start(goal("copy", "mirror", path="copies", source="@outbox", only="*.zip", prune=True))
    assert sorted(files.read(files.folder / "copies")) == ["new.zip", "old/keep.txt"]
    assert await home.status("copy") == "monitoring"


async def test_a_source_that_is_empty_or_gone_deletes_nothing(files, home):
    files.put(files.folder, {"copies/precious": b"0"})
    await files.start(PRUNED)
    assert await home.reason("copy") == "the source @outbox has no files, so its copies are not deleted"
    files.outbox.rmdir()
    await files.next_look()
    assert await home.status("copy") == "uncertain"
    assert "the source @outbox is not there" in await home.reason("copy")
    assert files.read(files.folder) == {"copies/precious": b"0"}


async def test_a_file_that_fails_stops_no_other_file_or_goal(files, home, monkeypatch):
    files.put(files.outbox, {"a": b"1", "bad": b"new", "c": b"3"})
    files.put(files.folder, {"copies/bad": b"old", "copies/gone": b"0"})
    with monkeypatch.context() as patch:
        fail_on(patch, "bad")
        await files.start(PRUNED + NOTE.replace("[note]", "[a_note]"))
        assert files.read(files.folder / "copies") == {"a": b"1", "bad": b"old", "c": b"3", "gone": b"0"}
        assert "partial" in [each["body"]["receipt"] for each in await home.journal("outcome")]
        assert await home.reason("copy") == "cannot copy copies/bad: Input/output error"
        assert (await home.status("copy"), await home.status("a_note")) == ("degraded", "monitoring")
        await asyncio.sleep(2 * HOUR)
        assert len(await home.journal("intent")) < 16
        assert [each.kind for each in home.messages] == ["goal_degraded"]
    await asyncio.sleep(25 * MINUTE)
    assert files.read(files.folder / "copies") == files.read(files.outbox)


async def test_a_write_that_does_not_stick_is_no_success(files, home, monkeypatch):
    monkeypatch.setattr(disk.Disk, "take", lambda *_: None)
    await files.start(NOTE)
    assert [each["body"]["result"] for each in await home.journal("outcome")] == ["no_effect"]
    assert await home.status("note") == "degraded"


async def test_a_restart_goes_on_from_what_is_there(files, home):
    files.put(files.outbox, {f"{number:03}": b"%d" % number for number in range(150)})
    await files.start()
    await home.activate(COPY)
    await home.kill()
    done = {each: each.stat().st_ino for each in (files.folder / "copies").iterdir()}
    (files.folder / "copies/.engine-draft").write_text("half a fi")
    assert 0 < len(done) < 150
    await home.revive()
    await asyncio.sleep(10)
    assert files.read(files.folder / "copies") == files.read(files.outbox)
    assert {each: each.stat().st_ino for each in done} == done
    assert len(await home.journal("intent")) == len(await home.journal("outcome")) == 2


async def test_two_goals_that_undo_each_other_run_out_of_budget(files, home, monkeypatch):
    monkeypatch.setattr(roles, "ACTIONS_PER_HOUR", 5)
    await files.start(goal("one", "file", path="a", content="1") + goal("two", "file", path="a", content="2"))
    await asyncio.sleep(HOUR / 2)
    assert len(await home.journal("intent")) == 10
    assert "budget_spent" in (await home.code("one"), await home.code("two"))


async def test_a_missing_folder_is_unknown_and_is_never_made(files, home, tmp_path_factory):
    stick = tmp_path_factory.mktemp("stick") / "engine"
    await files.start(NOTE, f"folder = '{stick}'")
    await asyncio.sleep(HOUR)
    assert await home.status("note") == "uncertain"
    assert f"there is no folder {stick}" in await home.reason("note")
    stick.mkdir()
    await files.next_look()
    assert await home.status("note") == "monitoring"


async def test_nothing_is_written_to_a_mount_point_with_no_drive(files, home):
    await files.start(NOTE, "folder = 'folder'\nmount = 'folder'")
    assert "is not mounted" in await home.reason("note")
    assert list(files.folder.iterdir()) == []


async def test_the_hubs_daily_backups_are_kept_on_a_stick(files, home, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as stick:  # a drive of its own, on any Linux
        settings = f"folder = '{stick}'\nmount = '/dev/shm'\nsources.backups = 'state/backups'"
        await files.start(goal("copy", "mirror", path="backups", source="@backups", only="automatic-*.zip"), settings)
        assert await home.status("copy") == "uncertain"
        await home.ask("backups.create")  # on its way to a browser, and not to be copied
        await backups.back_up_if_due(home.hub)
        await files.next_look()
        assert await home.status("copy") == "monitoring"
        [copy] = Path(stick, "backups").iterdir()
        assert backup.STORE in backup.unpack(copy, tmp_path / "restored", lambda name: True).files


async def test_a_folder_with_too_much_in_it_is_refused(files, home, monkeypatch):
    monkeypatch.setattr(disk, "MAX_ENTRIES", 5)
    files.put(files.folder, dict.fromkeys("abcdef", b""))
    await files.start(NOTE)
    assert "more than 5 files and folders" in await home.reason("note")


@pytest.mark.parametrize(
    ("there", "why"),
    [
        ("notes", "notes should be a folder, but is a file"),
        ("notes/één.txt/x", "notes/één.txt should be a file, but is a folder"),
        ("NOTES/x", "there is already a NOTES; spell the path that way"),
        ("notes/e\u0301e\u0301n.txt", "there is already a notes/e\u0301e\u0301n.txt; spell the path that way"),
    ],
)
async def test_what_is_in_the_way_is_named_and_kept(files, home, there, why):
    files.put(files.folder, {there: b"mine"})
    await files.start(NOTE)
    assert (await home.status("note"), await home.reason("note")) == ("degraded", why)
    assert files.read(files.folder) == {there: b"mine"}


@pytest.mark.parametrize(
    ("parameters", "why"),
    [
        ({"path": "../outside", "source": "a"}, "leaves the folder"),
        ({"path": "a/../../outside", "source": "b"}, "leaves the folder"),
        ({"path": "/tmp/a", "source": "b"}, "leaves the folder"),
        ({"path": "a", "source": "@outbox/../outside"}, "leaves the folder"),
        ({"path": "@outbox/a", "source": "b"}, "those are only read"),
        ({"path": ".", "source": "@outbox"}, "names nothing"),
        ({"path": "a\0", "source": "b"}, "names nothing"),
        ({"path": "a/" * 40, "source": "b"}, "at most 1000 characters and 32 parts"),
        ({"path": "a\\b", "source": "c"}, "with / between its parts"),
        ({"path": "a/b", "source": "A"}, "one within the other"),
        ({"path": "a", "source": "@inbox"}, "declares no source @inbox; it has @outbox"),
        ({"path": "a", "source": "b", "only": "x/*.zip"}, "holds no /"),
    ],
)
async def test_a_bad_path_is_refused_before_it_is_a_goal(files, home, parameters, why):
    await files.start()
    with pytest.raises(Refusal, match=f"goals.toml:3: copy.with: .*{why}"):
        await home.activate(goal("copy", "mirror", **parameters))


@pytest.mark.parametrize("folder", [".", "..", "goals", "state/plugins", "outbox/copies"])
async def test_the_folder_holds_neither_the_hub_nor_a_source(files, home, folder):
    await files.start(settings=f"folder = '{folder}'")
    assert (await home.ask("plugins.inspect", name="filesystem"))["state"] == "refused"
    (home.directory / "engine.toml").write_text(f"[filesystem]\nfolder = '{folder}'\nsources.outbox = 'outbox'")
    with pytest.raises(Refusal, match=r"engine\.toml:1: filesystem: .*(hub's own files|one within the other)"):
        check(home.directory, [])


@pytest.mark.parametrize("link", ["notes", "notes/één.txt"])
async def test_a_link_is_neither_followed_nor_replaced(files, home, link):
    files.put(files.outside, {"één.txt": b"mine"})
    (files.folder / link).parent.mkdir(exist_ok=True)
    (files.folder / link).symlink_to(files.outside / link.removeprefix("notes").lstrip("/"))
    await files.start(NOTE)
    assert "is a link or a special file" in await home.reason("note")
    assert files.read(files.outside) == {"één.txt": b"mine"}
    assert (files.folder / link).is_symlink()


async def test_links_and_pipes_are_neither_copied_nor_pruned_through(files, home):
    files.put(files.outside, {"secret": b"mine"})
    files.put(files.outbox, {"a": b"1"})
    (files.outbox / "file").symlink_to(files.outside / "secret")
    (files.outbox / "folder").symlink_to(files.outside)
    os.mkfifo(files.outbox / "pipe")
    (files.folder / "copies").mkdir()
    (files.folder / "copies/out").symlink_to(files.outside)
    await files.start(PRUNED)
    assert await home.status("copy") == "monitoring"
    assert sorted(each.name for each in (files.folder / "copies").iterdir()) == ["a", "out"]
    assert files.read(files.outside) == {"secret": b"mine"}


async def test_a_name_that_is_not_utf_8_is_named_and_the_rest_is_copied(files, home):
    files.put(files.outbox, {"a": b"1", os.fsdecode(b"caf\xe9"): b"2"})
    await files.start(COPY)
    assert files.read(files.folder) == {"copies/a": b"1"}
    assert await home.reason("copy") == "@outbox/caf? is unreadable"
