"""Current conditions from Open-Meteo. No error here may quote a request, since a request holds the location."""

import asyncio
import importlib
import math
from collections.abc import Awaitable, Callable, Mapping

from engine_sdk import PropertySpec, Value, ValueKind
from engine_sdk.backoff import pause_after
from engine_sdk.outside_json import parse_json
from engine_sdk.properties import quantity

DEFAULT_URL = "https://api.open-meteo.com"
REFRESH_SECONDS = 900  # as often as its current conditions change
STALE_SECONDS = 3600
FIRST_RETRY = 60.0
LONGEST_RETRY = 1800.0
TIMEOUT_SECONDS = 15
MAX_REPLY_BYTES = 64 * 1024
COORDINATE_DECIMALS = 1  # about 11 km

PROPERTIES = {
    "temperature": quantity("temperature"),
    "humidity": quantity("humidity"),
    "wind_speed": PropertySpec(ValueKind.NUMBER, "m/s", 0),
    "precipitation": PropertySpec(ValueKind.NUMBER, "mm/h", 0),
    "cloud_cover": PropertySpec(ValueKind.NUMBER, "%", 0, 100),
}
_VARIABLES = {
    "temperature": "temperature_2m",
    "humidity": "relative_humidity_2m",
    "wind_speed": "wind_speed_10m",
    "precipitation": "precipitation",
    "cloud_cover": "cloud_cover",
}


class NoWeather(Exception):
    """Why not, in words for the owner."""


async def follow(
    ask: Callable[[], Awaitable[Mapping[str, Value]]],
    report: Callable[[Mapping[str, Value]], None],
    report_health: Callable[[str | None], None],
) -> None:
    """Keep asking. A failure reports no readings, so the last ones age and go stale."""
    failures = 0
    while True:
        try:
            report(await ask())
        except NoWeather as error:
            if not failures:
                report_health(f"There is no weather: {error}.")
            failures += 1
            await asyncio.sleep(pause_after(failures, FIRST_RETRY, LONGEST_RETRY))
        else:
            if failures:
                report_health(None)
            failures = 0
            await asyncio.sleep(REFRESH_SECONDS)


async def fetch(url: str, latitude: float, longitude: float) -> dict[str, Value]:
    await asyncio.to_thread(importlib.import_module, "aiohttp")  # the first time, that would hold up every goal
    import aiohttp

    query = {
        "latitude": f"{latitude:.{COORDINATE_DECIMALS}f}",
        "longitude": f"{longitude:.{COORDINATE_DECIMALS}f}",
        "current": ",".join(_VARIABLES.values()),
        "wind_speed_unit": "ms",
    }
    address = f"{url.rstrip('/')}/v1/forecast"
    body = b""
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            aiohttp.request("GET", address, params=query, allow_redirects=False) as reply,
        ):
            if reply.status != 200:
                raise NoWeather(f"the service answered with status {reply.status}")
            async for chunk in reply.content.iter_any():
                if len(body := body + chunk) > MAX_REPLY_BYTES:
                    raise NoWeather("the service's answer is too large")
    except TimeoutError:
        raise NoWeather(f"the service did not answer within {TIMEOUT_SECONDS} s") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise NoWeather(f"the service cannot be reached ({type(error).__name__})") from None
    return _readings(body)


def _readings(body: bytes) -> dict[str, Value]:
    try:
        current = parse_json(body, parse_int=float)["current"]
        values = {name: _number(current.get(variable)) for name, variable in _VARIABLES.items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NoWeather("the service's answer is not a weather report") from None
    # The service gives precipitation as a sum over its interval, not as a rate.
    fallen = values["precipitation"]
    seconds = _number(current.get("interval"))
    return {**values, "precipitation": round(fallen * 3600 / seconds, 2) if fallen is not None and seconds else None}


def _number(value: object) -> float | None:
    return value if isinstance(value, float) and math.isfinite(value) else None
