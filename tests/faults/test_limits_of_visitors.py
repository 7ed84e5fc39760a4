"""The limits on the page's and the socket's visitors that take time, or a login, under a cap on memory and time."""

import asyncio
import contextlib

import aiohttp
import pytest

from hub.control.accounts.access import Access
from hub.control.unix_socket import serving
from hub.places import SOCKET_NAME, state_dir
from tests.hub.web.conftest import door, owner, stranger

__all__ = ["door", "owner", "stranger"]
pytestmark = pytest.mark.usefixtures("cap")


async def test_sessions(home, owner):
    for more, signed_in in (49, True), (1, False):
        for _ in range(more):
            Access(home.directory).open_session()
        assert ((await owner.get("/more")).path == "/more") is signed_in


@pytest.mark.virtual
async def test_guesses(home, door, stranger):
    await home.ask("password.set", password="correct horse")
    await stranger.get("/login")
    assert [(await stranger.post("/login", password="guess")).status for _ in range(6)] == [401] * 5 + [429]


@pytest.mark.parametrize(("past", "said"), [(0, "no backup of a hub"), (1, "larger than 512 MiB")])
async def test_a_backup_upload(owner, past, said):
    async def zeros():
        for size in [2**20] * 512 + [past]:
            yield bytes(size)

    form = aiohttp.FormData({"csrf": owner.csrf})
    form.add_field("file", zeros(), filename="backup.zip")
    assert said in (await owner.request("POST", "/backup/restore", data=form)).text


async def is_answered(connection, request, after):
    reader, writer = await connection
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        await asyncio.sleep(after)
        writer.write(request)
        return bool(await reader.readline())
    return False


@pytest.mark.virtual
async def test_a_connection_without_a_request(door, stranger):
    await stranger.get("/healthz")  # the server starts at its first visit
    for after, answered in (29, True), (31.1, False):
        connection = asyncio.open_connection("127.0.0.1", door.port)
        assert await is_answered(connection, b"GET /healthz HTTP/1.0\r\n\r\n", after) is answered


@pytest.mark.virtual
async def test_a_slow_request_on_the_socket(home):
    await home.start()
    async with serving(home.hub):
        for after, answered in (59, True), (61, False):
            connection = asyncio.open_unix_connection(state_dir(home.directory) / SOCKET_NAME)
            assert await is_answered(connection, b'{"operation": "status", "arguments": {}}\n', after) is answered
