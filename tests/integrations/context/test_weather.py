import asyncio
import json

import pytest
from aiohttp import web

from integrations.context import load_plugin, weather
from tests.integrations.lender import Lender
from tests.support.mosquitto import free_port, until

CURRENT = {
    "time": "2026-03-02T09:00",
    "interval": 900,
    "temperature_2m": 7.4,
    "relative_humidity_2m": 81,
    "wind_speed_10m": 5.2,
    "precipitation": 0.3,
    "cloud_cover": 100,
}


@pytest.fixture
def serve(aiohttp_server):
    async def serve(answer):
        async def forecast(request):
            serve.queries.append(dict(request.query))
            return answer or await asyncio.Event().wait()

        app = web.Application()
        app.router.add_get("/v1/forecast", forecast)
        return str((await aiohttp_server(app)).make_url("/"))

    serve.queries = []
    return serve


async def test_with_consent_a_rounded_place_is_sent_and_our_units_come_back(tmp_path, serve):
    hub, url = Lender(tmp_path), await serve(web.json_response({"current": CURRENT}))
    silent = await Lender(tmp_path).start(load_plugin(), weather_url=url)
    plugin = await hub.start(load_plugin(), weather_url=url, share_location=True)
    await until(lambda: hub.value("weather", "temperature"))
    await plugin.stop()
    assert {name: hub.value("weather", name) for name in hub.entities["weather"].properties} == {
        "temperature": 7.4,
        "humidity": 81,
        "wind_speed": 5.2,
        "precipitation": 1.2,
        "cloud_cover": 100,
    }
    [query] = serve.queries
    assert (query["latitude"], query["longitude"], query["wind_speed_unit"]) == ("52.4", "4.9", "ms")
    assert hub.entities["weather"].silent_after == 3600
    assert "weather" not in silent.providers[0].entities


async def test_an_odd_value_is_unknown_and_spoils_no_other(serve):
    odd = CURRENT | {"temperature_2m": None, "cloud_cover": True, "wind_speed_10m": 10**400, "interval": 0}
    readings = await weather.fetch(await serve(web.Response(text=json.dumps({"current": odd}))), 1, 2)
    assert readings == dict.fromkeys(weather.PROPERTIES) | {"humidity": 81}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 429}, "status 429"),
        ({"status": 302, "headers": {"Location": "/v1/forecast"}}, "status 302"),
        ({"text": '{"current": {"temp'}, "not a weather report"),
        ({"text": '{"current": []}'}, "not a weather report"),
        ({"text": "[" * 60_000}, "not a weather report"),
        ({"text": " " * 1_000_000}, "too large"),
        (None, "did not answer"),
    ],
)
async def test_a_failure_names_its_cause_and_never_the_place(serve, monkeypatch, answer, cause):
    if not answer:
        monkeypatch.setattr(weather, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(weather.NoWeather, match=cause) as failure:
        await weather.fetch(await serve(answer and web.Response(**answer)), 52.37, 4.89)
    assert "52." not in str(failure.value)


async def test_a_closed_port_is_a_failure_like_any_other():
    with pytest.raises(weather.NoWeather, match="cannot be reached"):
        await weather.fetch(f"http://127.0.0.1:{free_port()}", 1, 2)


@pytest.mark.virtual
async def test_an_outage_backs_off_and_is_told_once_each_way():
    asked, reported, health = [], [], []

    async def ask():
        asked.append(now := asyncio.get_running_loop().time())
        if 0 < now < 5000:
            raise weather.NoWeather(f"fault {len(asked)}")
        return {"temperature": now}

    following = asyncio.create_task(weather.follow(ask, reported.append, health.append))
    await asyncio.sleep(7000)
    following.cancel()
    assert asked == [0, 900, 960, 1080, 1320, 1800, 2760, 4560, 6360]
    assert reported == [{"temperature": 0}, {"temperature": 6360}]
    assert health == ["There is no weather: fault 2.", None]
