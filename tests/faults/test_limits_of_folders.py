"""Each limit on a kept folder, at its edge and just past it, under a cap on memory and time."""

import pytest

from tests.integrations.filesystem.conftest import files
from tests.integrations.filesystem.test_goals import COPY, NOTE

__all__ = ["files"]
pytestmark = [pytest.mark.virtual, pytest.mark.usefixtures("cap")]


async def test_files_and_folders_in_all(files, home):
    files.put(files.folder, {str(number): b"" for number in range(10_000 - 2)})  # the goal adds a folder and a file
    await files.start(NOTE)
    await files.next_look()
    assert await home.status("note") == "monitoring"
    files.put(files.folder, {"more": b""})
    await files.next_look()
    assert "more than 10000 files and folders" in await home.reason("note")


async def test_depth(files, home):
    fits = "d/" * 30 + "file"  # and one more part in front
    files.put(files.outbox, {fits: b"fits"})
    await files.start(COPY)
    await files.next_look()
    assert files.read(files.folder) == {f"copies/{fits}": b"fits"}
    files.put(files.outbox, {f"d/{fits}": b"too deep"})
    await files.next_look()
    assert len(files.read(files.folder)) == 1 and await home.status("copy") == "degraded"


async def test_a_files_size(files, home):
    with (files.outbox / "film").open("wb") as file:
        file.truncate(4 * 2**30)
    await files.start(COPY)
    await files.next_look()
    assert "4 GiB or larger" in await home.reason("copy") and files.read(files.folder) == {}
