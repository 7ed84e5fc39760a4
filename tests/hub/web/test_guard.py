import asyncio
import re
import socket

import pytest

from hub.control.accounts.access import Access
from hub.web.server import MAX_BODY_BYTES, application
from hub.web.site import GUESS_WINDOW, GUESSES_IN_ALL, limit_on_guesses
from tests.hub.web.client import PASSWORD, Client

OPEN = {"/claim", "/login", "/healthz", "/static/{name}"}
BY_SECRET = {"/presence/{secret}/{state}", "/join/{secret}"}
PARTS = {"state": "home", "answer": "reject", "deed": "pause", "kind": "goals", "file": "house.toml", "device": "lamp"}


def every_route(home, door):
    for route in application(home.hub, door).router.routes():
        pattern = route.resource.canonical
        yield route.method, pattern, re.sub(r"\{(\w+)\}", lambda part: PARTS.get(part[1], "hall"), pattern)


async def guess(door, password, **fields):
    async with Client(door.url) as client:
        return await client.post("/login", password=password, **fields)


@pytest.mark.parametrize("claimed", [False, True])
async def test_no_route_serves_the_house_without_credentials(home, door, stranger, claimed):
    if claimed:
        await home.ask("password.set", password=PASSWORD)
    before, routes = len(await home.journal()), list(every_route(home, door))
    for method, pattern, path in routes:
        seen = await stranger.request(method, path, allow_redirects=False)
        assert not re.search(r"hall|lamp|Amsterdam", seen.text), path
        if pattern in BY_SECRET:
            assert seen.status in (400, 404, 429), method
        elif pattern not in OPEN:
            assert seen.status == (401 if path.startswith(("/api/", "/metrics")) else 303), (method, path)
    assert len(routes) > 100 and len(await home.journal()) == before
    assert (await stranger.get("/api/v1/no/such/thing")).status == 401


async def test_no_form_works_without_its_token_and_no_cookie_acts_in_the_api(home, door, owner):
    before = len(await home.journal())
    for method, pattern, path in every_route(home, door):
        if method == "POST" and pattern not in OPEN:
            seen = await owner.request(method, path, data={"csrf": "ünknown", "mode": "paused"}, allow_redirects=False)
            assert seen.status in ((400, 404) if pattern in BY_SECRET else (403,)), path
    assert len(await home.journal()) == before


async def test_a_form_from_another_site_is_refused(home, owner):
    form = {"csrf": owner.csrf, "mode": "paused"}
    for origin in "http://other.example", "http://127.0.0.1:1", "null":
        assert (await owner.request("POST", "/mode", data=form, headers={"Origin": origin})).status == 403
    assert home.hub.modes.mode.name == "supervised"
    await owner.request("POST", "/mode", data=form, headers={"Origin": owner.url})
    assert home.hub.modes.mode.name == "paused"


async def test_only_the_hubs_own_names_are_served(program):
    own = socket.gethostname().partition(".")[0]
    for host in "localhost:80", "127.0.0.1", "[::1]:8420", f"{own.upper()}.local.":
        assert (await program.get("/api/v1/status", headers={"Host": host})).status == 200, host
    for host in "other.example", "localhost.other.example", "192.0.2.7", "[", f"{own}.example":
        for path in "/api/v1/status", "/claim":
            assert (await program.get(path, headers={"Host": host})).status == 403, host


async def test_a_hub_is_claimed_once_and_only_with_its_code(home, door, stranger):
    assert (await stranger.get("/")).path == "/claim"
    assert "not the code" in (await stranger.post("/claim", code="", password=PASSWORD)).text
    short = await stranger.post("/claim", code=door.claim_code, password="short")
    assert "from 8 to 256" in short.text and short.value("code") == door.claim_code
    typed = door.claim_code.lower().replace("-", " ")
    assert (await stranger.post("/claim", code=typed, password=PASSWORD)).path == "/settings/place?welcome"
    async with Client(door.url) as late:
        assert (await late.post("/claim", code=door.claim_code, password="another one")).status == 409
    assert Access(home.directory).is_password(PASSWORD)


async def test_the_appliances_window_needs_no_code(home, stranger):
    (home.directory / "state/claim-open").touch()
    assert "Claim code" not in (await stranger.get("/claim")).text
    await stranger.post("/claim", password=PASSWORD)
    assert "Hall" in (await stranger.get("/")).text


async def test_guesses_are_limited_even_when_made_at_once(home, door):
    await home.ask("password.set", password=PASSWORD)
    answers = await asyncio.gather(*(guess(door, f"guess {each}") for each in range(9)))
    assert sorted(each.status for each in answers) == [401] * 5 + [429] * 4
    assert (await guess(door, PASSWORD)).status == 429


def test_the_limit_on_guesses_spans_addresses_and_passes(cap):
    guesses = limit_on_guesses()
    assert sum(guesses.admit(0, f"10.0.0.{host}") for host in range(100)) == GUESSES_IN_ALL
    assert guesses.admit(GUESS_WINDOW, "10.0.0.1")


async def test_signing_in_leads_back_but_never_away(home, door):
    await home.ask("password.set", password="caf\u00e9 au lait")
    for back, reached in ("/goals/hall", "/goals/hall"), ("//localhost:1/", "/"), ("/\\localhost:1", "/"):
        assert (await guess(door, "cafe\u0301 au lait", next=back)).path == reached


async def test_a_new_password_or_signing_out_ends_a_session(home, door, owner, stranger):
    await home.ask("password.set", password=PASSWORD)
    assert (await owner.get("/")).path == "/login"
    await stranger.post("/login", password=PASSWORD)
    cookies = {each.key: each.value for each in stranger.http.cookie_jar}
    await stranger.post("/logout")
    assert (await stranger.get("/", cookies=cookies)).path == "/login"


async def test_secrets_are_kept_only_as_hashes(home, stranger):
    await home.ask("password.set", password=PASSWORD)
    token = (await home.ask("tokens.create", name="script"))["token"]
    await stranger.post("/login", password=PASSWORD)
    await home.hub.flush()
    [session] = [each.value for each in stranger.http.cookie_jar]
    on_disk = b"".join(path.read_bytes() for path in home.directory.rglob("*") if path.is_file())
    assert not any(secret.encode() in on_disk for secret in (PASSWORD, token, session))
    assert Access(home.directory).path.stat().st_mode & 0o777 == 0o600


async def test_bodies_have_limits(owner, stranger, program):
    assert (await stranger.post("/login", password="x" * 10_000)).status == 413
    assert (await owner.post("/files/house.toml", text="x" * MAX_BODY_BYTES)).status == 413
    assert (await program.request("POST", "/api/v1/setup", json={"x": "x" * MAX_BODY_BYTES})).status == 413


async def test_every_answer_forbids_foreign_and_inline_code(owner):
    for path in "/", "/static/live.js", "/nowhere", "/api/v1/status":
        async with owner.http.get(path) as response:
            policy = response.headers["Content-Security-Policy"]
            assert policy.startswith("default-src 'none'") and "unsafe" not in policy
