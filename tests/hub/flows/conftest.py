import socket

import pytest

from hub.control.accounts.access import Access
from hub.control.connections.plugin_settings import change_plugin
from hub.web.listener import Listener, answering
from tests.hub.web.client import Client
from tests.support.coop import Coop
from tests.support.home import as_installed, installed


@pytest.fixture
async def home(home):
    """The coop, notifications and MQTT are installed, and off."""
    (home.directory / "engine.toml").write_text("# Mine.\n[mqtt]\nenabled = false\n")
    home.catalog |= {"coop": as_installed("coop", Coop), "ntfy": installed()["ntfy"], "mqtt": installed()["mqtt"]}
    await home.start(settings="[mqtt]\nenabled = false")
    return home


@pytest.fixture
async def coop(home):
    await change_plugin(home.hub, "coop", {})
    return home.hub.registry.plugins["coop"].plugin


@pytest.fixture
async def door(home):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with answering(home.hub, door := Listener(listener)):
            yield door


@pytest.fixture
async def owner(home, door):
    async with Client(door.url) as client:
        client.http.cookie_jar.update_cookies({f"engine_session_{door.port}": Access(home.directory).open_session()})
        await client.get("/more")
        yield client
