"""Each limit on what another server answers, at its edge and just past it, under a cap on memory and time."""

import asyncio
import contextlib
import json

import pytest
from aiohttp import web

from hub.brains.model.canary import sing
from hub.brains.model.settings import endpoint_of
from hub.errors import Refusal
from hub.settings import parse_settings
from hub.toml_file import TomlFile
from integrations.context import weather
from integrations.simulator import Lamp, Relay
from tests.faults.capped import capped
from tests.support.daemon import NO_BROKER, Daemon, eventually
from tests.support.lan import SECRET, lan
from tests.support.model import Raw, Server, completion, decision

__all__ = ["lan"]
MIB = 2**20


@contextlib.asynccontextmanager
async def hub_for(lan):
    """A real one in a process of its own, as the test's servers take as much memory as it does."""
    with Daemon(lan.directory / "hub", NO_BROKER + lan.tables, program=capped(lan.directory)) as hub:
        (hub.directory / "secret").write_text(SECRET)
        await asyncio.to_thread(hub.start)
        yield hub
        assert "Traceback" not in hub.log and hub.process.poll() is None, hub.log[-3000:]


async def comes_true(condition):
    return await asyncio.to_thread(eventually, condition)


async def has(hub, entities):
    """Beside the sun and the time."""
    await comes_true(lambda: (hub.ask("health.show") or {}).get("entities", 0) >= entities)


async def complains(hub, said):
    await comes_true(lambda: said in str((hub.ask("status") or {}).get("problems")))


def stuff(things, key, size, whole):
    """Grow each thing by a text, until all take that many bytes as JSON."""
    for each in things:
        each[key] = [""]
    text = "x" * ((size - len(json.dumps(whole))) // len(things) - 1)
    for each in things:
        each[key] = [text]
    things[0][key] = [*things[0][key], ""]
    things[0][key][-1] = "x" * (size - len(json.dumps(whole)))


@pytest.mark.parametrize(("count", "size", "said"), [(5001, 8, "more than 5000 devices"), (5000, 32, "than 32 MiB")])
async def test_a_homey(lan, count, size, said):
    server = await lan.homey(Lamp(lan.house, "lamp"), mode="observe", allow=[])
    (lamp,) = server.held.values()
    server.held = {f"d{number}": lamp | {"id": f"d{number}", "name": f"Lamp {number}"} for number in range(5000)}
    stuff(list(server.held.values()), "settings", size * MIB, server.held)
    async with hub_for(lan) as hub:
        await has(hub, 5000)
        server.held["d0"]["name"] += "!"
        server.held |= {"more": lamp | {"id": "more"}} if count > 5000 else {}
        server.hang_up()
        await complains(hub, said)


async def test_json_that_is_short_but_would_fill_the_memory(lan):
    homey = await lan.homey(Lamp(lan.house, "lamp"), mode="observe", allow=[])
    assistant = await lan.home_assistant(Lamp(lan.house, "other"), mode="observe", allow=[])
    for thing in *homey.held.values(), *assistant.states.values():
        thing["context"] = [[[[[]]]]] * 500_000
    async with hub_for(lan) as hub:
        await comes_true(lambda: str((hub.ask("status") or {}).get("problems")).count("192 MiB of memory") == 2)


@pytest.mark.virtual
async def test_a_homey_devices_capabilities(lan, cap):
    server = await lan.homey(Lamp(lan.house, "lamp"))
    (lamp,) = server.held.values()
    reading = {"type": "number", "getable": True, "value": 20}
    lamp["capabilitiesObj"] = {f"measure_temperature.n{number}": reading for number in range(501)}
    await lan.start()
    await asyncio.sleep(5)
    assert len((await lan.ask("devices.show", name="lamp"))["entities"]) == 500


@pytest.mark.parametrize(("count", "size", "said"), [(20_001, 8, "than 20000 entities"), (20_000, 32, "than 32 MiB")])
async def test_a_home_assistant(lan, count, size, said):
    server = await lan.home_assistant(Lamp(lan.house, "lamp"), mode="observe", allow=[])
    for number in range(19_999):
        server.write(f"sensor.t{number}", "20", device_class="temperature", unit_of_measurement="°C")
    states = list(server.states.values())
    stuff(states, "context", size * MIB - 1, {"id": 10, "type": "result", "success": True, "result": states})
    async with hub_for(lan) as hub:
        await has(hub, 20_000)
        states[0]["context"][-1] += "!!"
        server.states |= {"sensor.more": states[1] | {"entity_id": "sensor.more"}} if count > 20_000 else {}
        server.hang_up()
        await complains(hub, said)


@pytest.mark.parametrize("kind", ["shelly", "wled"])
async def test_the_number_of_devices(lan, kind):
    for number in range(250):
        await getattr(lan, kind)(Lamp(lan.house, f"lamp{number}"))
    async with hub_for(lan) as hub:
        await has(hub, 250)
        with (hub.directory / "engine.toml").open("a") as settings:
            settings.write(f'[{kind}.devices.more]\naddress = "127.0.0.1:9"\n')
        assert "at most 250" in await asyncio.to_thread(hub.engine, "check", status=3)


@pytest.mark.virtual
async def test_a_shellys_components(lan, cap):
    await lan.shelly(*(Relay(lan.house, f"relay{number}") for number in range(201)))
    await lan.start()
    await asyncio.sleep(5)
    assert (await lan.value("relay199.on"), await lan.seen("relay200.on")) == (False, None)


@pytest.mark.virtual
@pytest.mark.parametrize("kind", ["shelly", "wled"])
async def test_a_devices_message(lan, cap, kind):
    server = await getattr(lan, kind)(Lamp(lan.house, "lamp"))
    await lan.start()
    await asyncio.sleep(5)
    (peer,) = server.peers
    message = json.dumps(server._both() if kind == "wled" else {"method": "NotifyEvent", "params": {"events": []}})
    for size, connected in (MIB, True), (MIB + 1, False):
        peer.send(message.ljust(size))
        await asyncio.sleep(5)
        assert (peer in server.peers) is connected
    await lan.shows("lamp.on", False, within=65)


async def test_the_weather_service(aiohttp_server, cap):
    sizes, app = iter([64 * 1024, 64 * 1024 + 1]), web.Application()

    async def forecast(request):
        return web.Response(text=json.dumps({"current": {"temperature_2m": 7}}).ljust(next(sizes)))

    app.router.add_get("/v1/forecast", forecast)
    url = str((await aiohttp_server(app)).make_url("/"))
    assert (await weather.fetch(url, 1, 2))["temperature"] == 7
    with pytest.raises(weather.NoWeather, match="too large"):
        await weather.fetch(url, 1, 2)


async def test_a_model(tmp_path, cap):
    with Server() as server:

        def endpoint(timeout):
            return endpoint_of(
                parse_settings(TomlFile("engine.toml", f'{server.settings}timeout = "{timeout}s"')), tmp_path
            )

        server.says(*(Raw(200, completion(decision("wait")).body.ljust(256 * 1024 + past)) for past in (0, 1)))
        assert "sensible" in await sing(endpoint(600))
        with pytest.raises(Refusal, match="more than 256 KiB"):
            await sing(endpoint(600))
        with pytest.raises(Refusal, match="timeout"):
            endpoint(601)
