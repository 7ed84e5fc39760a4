"""What may change between a look and a step."""

import asyncio
import threading

import pytest

from integrations.filesystem import load_plugin
from integrations.filesystem.disk import Disk, FolderPaths, WorkCancelled
from integrations.filesystem.survey import Action, PathChange
from tests.integrations.lender import Lender
from tests.support.mosquitto import until


@pytest.fixture
def disk(tmp_path):
    for name in "folder", "outside":
        (tmp_path / name).mkdir()
    (tmp_path / "outside/file").write_text("mine")
    yield Disk(FolderPaths(tmp_path / "folder", {}))
    assert {each.name: each.read_text() for each in (tmp_path / "outside").iterdir()} == {"file": "mine"}


@pytest.mark.parametrize(
    "step",
    [
        PathChange(Action.WRITE, "link/file", "text"),
        PathChange(Action.MAKE, "link/new"),
        PathChange(Action.REMOVE, "link/file"),
        PathChange(Action.COPY, "copy", "link/file"),
        PathChange(Action.COPY, "copy", "file_link"),
    ],
)
def test_a_link_that_turns_up_late_leads_nowhere(tmp_path, disk, step):
    (tmp_path / "folder/link").symlink_to(tmp_path / "outside")
    (tmp_path / "folder/file_link").symlink_to(tmp_path / "outside/file")
    with pytest.raises(OSError):
        disk.take(step, threading.Event())
    assert not (tmp_path / "folder/copy").exists()


@pytest.mark.parametrize("name", ["file", ".engine-draft"])
@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_write_never_goes_through_what_is_there(tmp_path, disk, name, link):
    getattr(tmp_path / "folder" / name, link)(tmp_path / "outside/file")
    disk.take(PathChange(Action.WRITE, "file", "new"), threading.Event())
    assert (tmp_path / "folder/file").read_text() == "new"


def test_a_copy_that_is_called_off_leaves_the_old_file_whole(tmp_path, disk):
    (tmp_path / "folder/new").write_text("new")
    (tmp_path / "folder/copy").write_text("old")
    called_off = threading.Event()
    called_off.set()
    with pytest.raises(WorkCancelled):
        disk.take(PathChange(Action.COPY, "copy", "new"), called_off)
    assert {each.name: each.read_text() for each in (tmp_path / "folder").iterdir()} == {"new": "new", "copy": "old"}


async def test_the_loop_runs_on_while_the_drive_keeps_a_look_waiting(tmp_path, monkeypatch):
    waiting, answered, survey = threading.Event(), threading.Event(), Disk.survey

    def slowly(*arguments):
        waiting.set()
        assert answered.wait(30)
        return survey(*arguments)

    monkeypatch.setattr(Disk, "survey", slowly)
    lender = Lender(tmp_path)
    plugin = await lender.start(load_plugin(), folder="files")
    await until(waiting.is_set)
    await asyncio.sleep(0)
    assert lender.values("filesystem:folder", "count") == []
    answered.set()
    assert await until(lambda: lender.values("filesystem:folder", "count")) == [0]
    await plugin.stop()
