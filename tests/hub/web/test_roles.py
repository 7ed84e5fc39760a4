"""Every route as each role. A route that is added later is walked too."""

import asyncio
import contextlib
import inspect
import json
import re
import socket
import typing
from urllib.parse import quote

import pytest
from typing_extensions import is_typeddict

from hub.control.accounts.access import Access
from hub.control.operations import OPERATIONS
from hub.control.rights import ROLES
from hub.web import guard
from hub.web.listener import Listener, answering
from hub.web.server import application
from integrations.simulator import Lamp, Lock, MotionSensor
from tests.hub.web.client import Client

GOALS = """
[house.vault_code]
default = 4

[scene.vault_lit]
set = "vault_lamp.on and bed_lamp.on"

[scene.reading]
set = "bed_lamp.brightness == 40"

[vault_watch]
when     = "vault.occupancy"
maintain = "bed_lamp.on and vault_lamp.on"
alert    = "Someone is in the vault"

[spare]
when     = "vault.occupancy"
maintain = "vault_lamp.on"
"""
CHANGES_BY_GUESTS = {"devices.set", "devices.release", "scenes.set", "display.set"}
CHANGES_BY_MEMBERS = CHANGES_BY_GUESTS | {"flags.set", "flags.add", "alerts.ack", "goals.release"}
CHANGES_BY_MEMBERS |= {"drafts.add", "drafts.discard", "drafts.preview", "recipes.fill"}


@pytest.fixture
async def door(home):
    """The guest has the room spare. All that they must not learn of has the word vault in it."""
    spare, vault = home.house.room("spare"), home.house.room("vault")
    Lamp(spare, "bed_lamp"), Lamp(vault, "vault_lamp"), Lock(vault, "vault_lock")
    MotionSensor(vault, "vault_motion")
    await home.start()
    async with asyncio.timeout(30):
        while not home.hub.layout.names.find("vault_motion"):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await home.activate(GOALS)
        vault.move()
        while not await home.journal("outcome"):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    await home.ask("users.add", name="member", role="member")
    await home.ask("users.add", name="guest", role="guest", rooms=["spare"], until="2d")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with answering(home.hub, door := Listener(listener)):
            yield door


@contextlib.asynccontextmanager
async def signed_in(home, door, user):
    """With a cookie for the pages, and a token for the API."""
    token = (await home.ask("tokens.create", name=user, user=user))["token"]
    async with Client(door.url, headers={"Authorization": f"Bearer {token}"}) as client:
        client.http.cookie_jar.update_cookies(
            {f"engine_session_{door.port}": Access(home.directory).open_session(user)}
        )
        await client.get("/more")
        yield client


def routes(home, door):
    for route in application(home.hub, door).router.routes():
        if route.method != "HEAD" and route.resource.canonical != "/api/v1/events":
            yield route, guard.role_needed(route.handler)


def path_to(route, name):
    """With the name in each part of the path, or the last of the words that the part allows."""
    pattern = route.resource.get_info().get("pattern")
    fixed = dict(re.findall(r"\(\?P<(\w+)>(?:\w+\|)*(\w+)\)", pattern.pattern if pattern else ""))
    return re.sub(r"\{(\w+)\}", lambda part: fixed.get(part[1], name), route.resource.canonical)


@pytest.mark.parametrize("role", ROLES)
async def test_a_route_refuses_just_those_below_its_role(home, door, role):
    async with signed_in(home, door, role) as client:
        before, refused = len(await home.journal("owner")), 0
        for route, needed in routes(home, door):
            too_low = needed and ROLES.index(role) > ROLES.index(needed)
            if too_low or route.method == "GET":
                data = {"csrf": client.csrf} if route.method == "POST" else None
                seen = await client.request(route.method, path_to(route, "bed_lamp"), data=data, allow_redirects=False)
                assert (seen.status == 403) == bool(too_low) and seen.status < 500, (route, seen.text)
                refused += bool(too_low)
        assert len(await home.journal("owner")) == before and (refused > 80 or role == "owner")


async def test_members_and_guests_change_only_what_their_role_says(home, door):
    for role, expected in ("member", CHANGES_BY_MEMBERS), ("guest", CHANGES_BY_GUESTS):
        async with signed_in(home, door, role) as client:
            posts = (route.resource.canonical for route, _ in routes(home, door) if route.method == "POST")
            open_paths = [
                path
                for path in posts
                if path.startswith("/api/") and (await client.request("POST", path, json={"no": 1})).status != 403
            ]
        assert {path.removeprefix("/api/v1/").replace("/", ".") for path in open_paths} == expected


@pytest.mark.parametrize("role", ["member", "guest"])
async def test_no_page_links_or_posts_to_what_the_person_may_not_use(home, door, role):
    patterns = [
        (route.method, re.compile(info["pattern"].pattern if "pattern" in info else re.escape(info["path"])), needed)
        for route, needed in routes(home, door)
        if (info := route.resource.get_info())
    ]
    async with signed_in(home, door, role) as client:
        found, pages = {"/"}, ["/"]
        while pages:
            seen = await client.get(page := pages.pop())
            assert seen.status == 200, page
            links = [("GET", path) for path in re.findall(r'<a [^>]*href="(/[^"?#]*)', seen.source)]
            forms = [("POST", path) for path in re.findall(r'<form [^>]*"post" action="(/[^"?#]*)', seen.source)]
            for method, path in links + forms:
                needed = next(it for verb, pattern, it in patterns if verb == method and pattern.fullmatch(path))
                assert ROLES.index(role) <= ROLES.index(needed or "guest"), (page, method, path)
            pages += (new := {path for _, path in links} - found)
            found |= new
    assert "/settings/access" in found


async def test_no_route_tells_a_guest_of_another_room(home, door):
    layout = home.hub.layout
    names = ["bed_lamp", "spare", "house.lights", "vault_lamp", "vault_watch", "vault_lam", "reading"]
    names += layout.names.find("vault"), layout.parts(layout.names.find("vault_lamp"))[0].id
    async with signed_in(home, door, "guest") as client:
        for route, needed in routes(home, door):
            for name in names if needed == "guest" and route.resource.canonical != "/logout" else ():
                path, in_api = path_to(route, quote(name, safe="")), route.resource.canonical.startswith("/api/")
                if route.method == "GET":
                    queries = (
                        [{}, {"name": name}]
                        if in_api
                        else [dict.fromkeys(("area", "id", "name", "goal", "about"), name)]
                    )
                    answers = [await client.get(path, params=query) for query in queries]
                elif in_api:
                    bodies = {"name": name}, {"name": name, "words": ["off"]}
                    answers = [await client.request("POST", path, json=body) for body in bodies]
                else:
                    fields = dict.fromkeys(("target", "scene", "device", "goal", "id", "area"), name)
                    answers = [await client.post(path, name="on", value="false", next="/more", **fields)]
                for seen in answers:
                    echoes = re.compile(re.sub("[_:/]", "(?:[_:/ ]|%3A|%2F)", name), re.IGNORECASE)
                    assert "vault" not in echoes.sub("", seen.source).lower(), (path, name, seen.text)
                    assert seen.status < 500 and not (in_api and seen.status == 200 and "vault" in seen.source)
    assert home.house.devices["vault_lamp"].on


async def test_a_guests_stream_has_their_room_alone_and_ends_when_they_are_removed(home, door):
    async with signed_in(home, door, "guest") as client, client.http.get("/api/v1/events") as stream:
        heard = [await stream.content.readuntil(b"\n\n")]
        await home.ask("devices.set", name="vault_lamp", words=["brightness=10"])
        await home.ask("devices.set", name="bed_lamp", words=["brightness=20"])
        async with asyncio.timeout(20):
            while (
                not heard[-1].startswith(b"event: journal") or b"20" not in json.loads(heard[-1][21:])["text"].encode()
            ):
                heard.append(await stream.content.readuntil(b"\n\n"))
            await home.ask("users.remove", name="guest")
            heard.append(await stream.content.read())
        assert b"vault" not in b"".join(heard)
        assert (await client.get("/api/v1/status")).status == 401
        assert (await client.get("/more", allow_redirects=False)).status == 303


@pytest.mark.parametrize(("view", "name"), [("home", "spare"), ("room", "spare"), ("device", "bed_lamp")])
async def test_a_guests_open_page_is_pushed_their_room_alone(home, door, view, name):
    def live(name):
        query = {"view": view, "id": home.hub.layout.names.find(name), "follows": "readings"}
        return client.http.get("/live", params=query, headers={"Accept": "text/event-stream"})

    async with signed_in(home, door, "guest") as client, asyncio.timeout(20):
        async with live("vault" if view == "room" else "vault_lamp") as other, live(name) as stream:
            heard = await stream.content.readuntil(b"event: pieces")
            await home.ask("devices.set", name="vault_lamp", words=["brightness=10"])
            await home.ask("users.remove", name="guest")
            await home.ask("devices.set", name="bed_lamp", words=["off"])
            heard += await stream.content.read() + (await other.content.read() if other.ok else b"")
        assert b"vault" not in heard.lower() and b"event: again" in heard


def test_an_operation_for_guests_knows_who_asks_and_takes_the_same_arguments():
    def arguments(function):
        return [it for it in inspect.signature(function).parameters.values() if it.name not in ("actor", "account")]

    for name, operation in OPERATIONS.items():
        if operation.role == "guest":
            function = operation.for_guests or operation.function
            assert "account" in inspect.signature(function).parameters, name
            assert arguments(function) == arguments(operation.function), name


def test_every_operation_declares_the_type_of_its_result():
    for name, operation in OPERATIONS.items():
        declared = typing.get_type_hints(operation.function)["return"]
        for result in typing.get_args(declared) or [declared]:
            assert is_typeddict(result) and result.__module__.startswith("hub.control.results."), name
        if operation.for_guests:
            assert typing.get_type_hints(operation.for_guests)["return"] is declared, name
