"""The hub under a service manager: readiness, the watchdog, and arming from the page."""

import asyncio
import re
import socket
import threading

import aiohttp
import pytest

from hub.appliance import health
from hub.clock.machine import LinuxMachine
from hub.control.accounts.access import Access
from hub.daemon.assembly import open_hub
from hub.daemon.systemd import supervised
from hub.places import SERVICE_DIR
from hub.settings import load_settings
from tests.support.daemon import NO_BROKER, Daemon

PASSWORD = "the password"


@pytest.fixture
def manager():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")  # the kernel picks an abstract name
        manager.settimeout(60)
        yield manager


def address(manager):
    return f"@{manager.getsockname()[1:].decode()}"


def test_the_hub_answers_once_it_says_that_it_is_ready(tmp_path, manager):
    with Daemon(tmp_path) as hub:
        hub.spawn(NOTIFY_SOCKET=address(manager), WATCHDOG_USEC="40000")
        assert manager.recv(99) == b"READY=1"
        assert hub.ask("status")
        assert [manager.recv(99), manager.recv(99)] == [b"WATCHDOG=1"] * 2


async def test_the_watchdog_starves_while_the_store_hangs(tmp_path, manager, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", address(manager))
    monkeypatch.setenv("WATCHDOG_USEC", "4000")
    manager.setblocking(False)
    loop, disk_answers = asyncio.get_running_loop(), threading.Event()
    async with open_hub(tmp_path, load_settings(tmp_path / "engine.toml"), LinuxMachine(), {}) as hub:
        stuck = asyncio.create_task(hub.store._database.on_thread(lambda _: disk_answers.wait(60)))
        async with supervised(hub):
            assert await loop.sock_recv(manager, 99) == b"READY=1"
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(loop.sock_recv(manager, 99), 0.1)
            disk_answers.set()
            assert await loop.sock_recv(manager, 99) == b"WATCHDOG=1"
        await stuck


@pytest.fixture
def served(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free, Daemon(tmp_path) as hub:
        port = free.getsockname()[1]
        free.close()
        (tmp_path / "engine.toml").write_text(f"[web]\nport = {port}\n[discovery]\nenabled = false\n{NO_BROKER}")
        hub.env.pop("ENGINE_HOMEY_ARMED", None)
        hub.url = f"http://127.0.0.1:{port}"
        Access(tmp_path).set_password(PASSWORD)
        yield hub


async def visit(hub, path=None, **fields):
    """Sign in and perhaps send a form. Returns its status, and whether the page then shows Homey as armed."""
    async with aiohttp.ClientSession(hub.url, cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        await browser.post("/login", data={"password": PASSWORD})
        csrf = re.search(r'name="csrf" value="(\w+)"', await (await browser.get("/system")).text())[1]
        status = path and (await browser.post(path, data=fields | {"csrf": csrf})).status
        return status, "<b>Homey is armed." in await (await browser.get("/system/arming")).text()


async def test_arming_takes_the_password_and_lasts_only_in_the_service(served):
    service = {"STATE_DIRECTORY": str(SERVICE_DIR)}
    served.start(**service)
    assert await visit(served, "/system/arming", password="a guess") == (403, False)
    assert await visit(served, "/system/arming", password=PASSWORD) == (200, True)

    served.kill()
    served.start()
    assert await visit(served, "/system/arming", password=PASSWORD) == (403, False)

    served.kill()
    served.start(**service)
    assert await visit(served) == (None, True)
    assert await visit(served, "/system/disarming") == (200, False)
    assert not (served.directory / "state/homey-armed").exists()
    served.engine("plugins", "arm", "homey")
    assert await visit(served) == (None, True)


def test_a_slot_is_healthy_only_if_its_page_answers(served):
    assert "does not answer" in health.probe(served.directory)
    served.start()
    assert health.probe(served.directory) is None
