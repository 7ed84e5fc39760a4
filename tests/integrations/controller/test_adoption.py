"""Adopting and forgetting a port, by the operations and on the page."""

import asyncio
import os
import socket

import pytest

from hub.control.accounts.access import Access
from hub.errors import Refusal
from hub.web.listener import Listener, answering
from integrations.controller import ports
from integrations.simulator.tabletop import Tabletop
from tests.hub.web.client import Client
from tests.integrations.controller.rig import table
from tests.support.flows import follow, press
from tests.support.mosquitto import until


@pytest.fixture
async def by_id(home, beside, tmp_path, monkeypatch):
    """A folder of stable names, with an arm and a camera in it, and a hub that has adopted neither."""
    (folder := tmp_path / "by-id").mkdir()
    monkeypatch.setattr(ports, "BY_ID", folder)
    beside(Tabletop(folder).run())
    (tmp_path / "engine.toml").write_text("# Mine.\n")
    await home.start()
    return folder


def opened(port):
    """How often this process, which holds the far end once itself, has the port open besides."""
    links = (f"/proc/self/fd/{each}" for each in os.listdir("/proc/self/fd"))  # noqa: PTH208
    return sum(os.path.realpath(each) == str(port.resolve()) for each in links) - 1


@pytest.mark.virtual
async def test_a_port_is_opened_only_between_adopting_and_forgetting_it(home, by_id, tmp_path):
    arm, camera = by_id / "table.port", by_id / "camera.port"
    assert await home.ask("controllers.list") == {"controllers": [], "ports": [str(camera), str(arm)]}
    adopted = await home.ask("controllers.adopt", name="Büro Table", port=str(arm.resolve()))
    assert adopted == {"name": "buro_table", "port": str(arm)}
    await asyncio.sleep(1)
    listed = await home.ask("controllers.list")
    assert [each["state"] for each in listed["controllers"]] == ["connected"] and listed["ports"] == [str(camera)]
    assert (opened(arm), opened(camera)) == (1, 0)
    assert (tmp_path / "engine.toml").read_text().split() == ["#", "Mine.", *table("buro_table", arm).split()]
    await home.ask("controllers.forget", name="BURO table")
    assert opened(arm) == 0 and "buro" not in (tmp_path / "engine.toml").read_text()


@pytest.mark.virtual
async def test_adopting_another_board_or_moving_one_keeps_the_goals(home, by_id, tmp_path):
    for name in "table", "camera":
        await home.ask("controllers.adopt", name=name, port=str(by_id / f"{name}.port"))
    await asyncio.sleep(1)
    await home.activate('[tidy]\nmaintain = "camera_red.place == \'tray\'"\nusing = ["table_arm"]')
    await asyncio.sleep(1)
    (moved := tmp_path / "elsewhere").symlink_to(by_id / "table.port")
    await home.ask("controllers.adopt", name="table", port=str(moved), baud=57_600)
    await asyncio.sleep(10)
    assert await home.status("tidy") == "monitoring"
    assert [each["body"]["result"] for each in await home.journal("outcome")] == ["measured"]


@pytest.mark.virtual
async def test_what_cannot_be_adopted_changes_nothing(home, by_id, tmp_path):
    arm = str(by_id / "table.port")
    await home.ask("controllers.adopt", name="table", port=arm)
    before = (tmp_path / "engine.toml").read_text()
    for arguments, why in [
        ({"name": "x", "port": str(tmp_path / "engine.toml")}, "is not a serial port"),
        ({"name": "x", "port": str(tmp_path / "none")}, "there is no port"),
        ({"name": "x", "port": "\0"}, "is not a serial port"),
        ({"name": "x", "port": arm}, "have the same line"),
        ({"name": "table", "port": arm, "baud": 3}, "9600"),
        ({"name": "!", "port": arm}, "a letter or a digit"),
    ]:
        with pytest.raises(Refusal, match=why):
            await home.ask("controllers.adopt", **arguments)
    with pytest.raises(Refusal, match="the nearest is 'table'"):
        await home.ask("controllers.show", name="tabel")
    await asyncio.sleep(1)
    assert (tmp_path / "engine.toml").read_text() == before
    assert (await home.ask("controllers.show", name="table"))["state"] == "connected"


async def test_the_page_adopts_shows_and_forgets(home, by_id):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with answering(home.hub, door := Listener(listener)), Client(door.url) as owner:
            session = Access(home.directory).open_session()
            owner.http.cookie_jar.update_cookies({f"engine_session_{door.port}": session})
            page = await follow(owner, await owner.get("/more"), "Controllers")
            assert "camera.port table.port" in page.text
            unlisted = await press(owner, page, "Adopt", name="x", port=str((by_id / "table.port").resolve()))
            assert "not among the choices" in unlisted.text
            adopted = await press(owner, page, "Adopt", name="<i>Table", port=str(by_id / "table.port"))
            await until(lambda: home.hub.world.reading(("controller:i_table/arm", "state")), 60)
            shown = await follow(owner, adopted, "i_table")
            assert all(it in shown.text for it in ("simulated arm", "Safe state still; lease 10s", "WELCOME"))
            assert "camera.port table.port" in (await press(owner, shown, "Forget")).text
