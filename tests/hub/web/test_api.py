import asyncio
import json
import socket

import fastjsonschema
import pytest

from hub.control.operations import OPERATIONS
from hub.store.chain import EntryKind
from hub.web import api, stream
from hub.web.server import application
from tests.hub.web.client import Client
from tests.support.mosquitto import until


async def call(program, method, path, body=None):
    seen = await program.request(method, f"/api/v1/{path}", json=body)
    return seen.status, json.loads(seen.source)


async def next_event(response, name):
    async with asyncio.timeout(20):
        while (await response.content.readline()).decode() != f"event: {name}\n":
            pass
        return json.loads((await response.content.readline()).removeprefix(b"data: "))


async def test_a_program_reads_and_steers_the_house(home, program):
    assert (await call(program, "GET", "goals/show?name=Hall"))[1]["may_move"] == ["lamp"]
    assert (await call(program, "POST", "goals/pause", {"name": "hall"}))[1]["paused"]
    assert (await call(program, "POST", "devices/set", {"name": "lamp", "words": ["on"]}))[0] == 200
    assert home.house.devices["lamp"].on
    observing = {"mode": "observe", "paused": False, "paused_until": None, "protection_off": [], "left_running": []}
    assert await call(program, "POST", "mode", {"name": "observe"}) == (200, observing)


async def test_a_read_only_token_changes_nothing_and_a_revoked_one_sees_nothing(home, door):
    token = (await home.ask("tokens.create", name="panel", read_only=True))["token"]
    before = len(await home.journal("owner"))
    async with Client(door.url, headers={"Authorization": f"bearer {token}"}) as reader:
        for each in api.endpoints():
            seen = await reader.request(each.method, each.path, params={"name": "paused"})
            assert seen.status == 403 if each.method == "POST" else seen.status in (200, 400, 404), each
        assert len(await home.journal("owner")) == before and home.hub.modes.mode.name == "supervised"
        assert (await reader.get("/metrics")).status == 200
        await home.ask("tokens.revoke", name="Panel")
        assert (await reader.get("/metrics")).status == 401


async def test_a_token_leads_to_no_other_secret(program):
    for name in (each for each in OPERATIONS if each.startswith(("password", "tokens", "backups"))):
        assert (await call(program, "POST", name.replace(".", "/"), {}))[0] == 404


@pytest.mark.parametrize(
    "body",
    ["{", "[]", '{"flag": 1}', '{"flag": "\\ud800", "value": true}', '{"flag": "a", "value": NaN}', '{"hub": 1}'],
)
async def test_a_bad_body_is_refused_with_its_cause(program, body):
    seen = await program.request("POST", "/api/v1/flags/set", data=body)
    assert (seen.status, json.loads(seen.source)["cause"]) == (400, "INVALID_VALUE")


async def test_no_query_crashes_an_operation(program):
    for each in (each for each in api.endpoints() if each.method == "GET"):
        for query in {"name": ""}, {"name": "\0.<é>"}, {"after": "9" * 30}, {"name": "lamp", "since": "0001-01-01"}:
            assert (await program.get(each.path, params=query)).status < 500, (each.path, query)


async def test_the_description_has_every_route_of_the_api(home, door, program):
    _, description = await call(program, "GET", "openapi.json")
    described = {(method.upper(), path) for path, methods in description["paths"].items() for method in methods}
    routes = {(each.method, each.resource.canonical) for each in application(home.hub, door).router.routes()}
    served = {each for each in routes if each[0] != "HEAD" and each[1].startswith(("/api/", "/metrics", "/healthz"))}
    assert described == served
    body = description["paths"]["/api/v1/flags/set"]["post"]["requestBody"]["content"]["application/json"]
    assert body["schema"]["required"] == ["flag", "value"]


async def test_the_description_has_each_result_and_role_and_the_answers_fit_it(program):
    _, description = await call(program, "GET", "openapi.json")
    fitted = 0
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            if "tags" not in operation:
                continue
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            assert operation["x-role"] in ("owner", "member", "guest"), path
            if method == "get" and "discovery" not in path:
                named = any(each["required"] for each in operation["parameters"])
                seen = await program.get(path, params={"name": "lamp"} if named else {})
                if seen.status == 200:
                    fastjsonschema.validate(schema | {"components": description["components"]}, json.loads(seen.source))
                    fitted += 1
    assert fitted > 25


async def test_metrics_count_the_goals_and_healthz_follows_the_store(home, program, stranger):
    await until(lambda: home.hub.heart.goals["hall"].status.status == "monitoring")
    lines = (await program.get("/metrics")).source.splitlines()
    assert {'engine_goals{status="monitoring"} 1', "engine_devices 7", 'engine_plugin_up{plugin="home"} 1'} <= {*lines}
    assert (await stranger.get("/healthz")).status == 200
    home.hub.store.fault = "disk I/O error"
    assert (await stranger.get("/healthz")).status == 503


async def test_events_tell_what_happens_until_the_token_is_revoked(home, program):
    async with program.http.get("/api/v1/events") as events:
        assert (await next_event(events, "status"))["mode"] == "supervised"
        home.house.rooms["hall"].enter()
        while (entry := await next_event(events, "journal"))["kind"] != "intent":
            pass
        assert entry["text"] == "The goal hall set lamp to on."
        await home.ask("tokens.revoke", name="test")
        assert b"revoked" not in await asyncio.wait_for(events.read(), 20)


async def test_streams_are_limited_and_a_closed_one_makes_room(home, program, cap):
    listeners = len(home.hub.heart.listeners)
    streams = [await program.http.get("/api/v1/events") for _ in range(stream.MAX_STREAMS + 1)]
    assert [each.status for each in streams] == [200] * stream.MAX_STREAMS + [429]
    for each in streams:
        each.close()
    await until(lambda: len(home.hub.heart.listeners) == listeners)
    async with program.http.get("/api/v1/events") as again:
        assert again.status == 200


async def test_a_reader_that_stalls_is_dropped_while_goals_go_on(home, door, program, monkeypatch):
    monkeypatch.setattr(stream, "STALL_SECONDS", 0.1)
    listeners, token = len(home.hub.heart.listeners), program.http.headers["Authorization"]
    with socket.create_connection(("127.0.0.1", door.port)) as stalled:
        stalled.sendall(f"GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}\r\n\r\n".encode())
        await until(lambda: len(home.hub.heart.listeners) > listeners)
        for _ in range(200):
            home.hub.journal.write(EntryKind.NOTE, {"text": "x" * 50_000})
        home.house.rooms["hall"].enter()
        await until(lambda: home.house.devices["lamp"].on and len(home.hub.heart.listeners) == listeners, 60)
