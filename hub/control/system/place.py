"""The home's time zone and place, and whether a weather service is told of it."""

import asyncio
import functools
import zoneinfo

from pydantic import ValidationError

from hub.actors import OWNER, Actor
from hub.control.hub import Hub, Json
from hub.control.results.system import PlaceInfo
from hub.control.settings_file import changed, read_table, write_table
from hub.control.system.coordinates import parse_place
from hub.errors import Cause, Refusal
from hub.places import SETTINGS_NAME
from hub.plugins.catalog import configured
from hub.settings import HomeSettings, load_settings
from hub.words import fold


@functools.cache
def zones() -> list[str]:
    return sorted(zone for zone in zoneinfo.available_timezones() if "/" in zone and not zone.startswith("Etc/"))


async def show(hub: Hub) -> PlaceInfo:
    return _shown(hub.settings.home, hub.settings.plugins.get("context", {}).get("share_location", False))


async def change(
    hub: Hub,
    timezone: str | None = None,
    latitude: str | None = None,
    longitude: str | None = None,
    weather: bool | None = None,
    *,
    actor: Actor = OWNER,
) -> PlaceInfo:
    """What is left out stays, and empty coordinates remove the place. After a change, the hub opens anew."""
    typed: Json = {} if timezone is None else {"timezone": await _zone_of_city(timezone)}
    if latitude is not None or longitude is not None:
        typed["latitude"], typed["longitude"] = parse_place(latitude or "", longitude or "")
    try:
        home = await asyncio.to_thread(HomeSettings.model_validate, changed(read_table(hub.directory, "home"), typed))
    except ValidationError as error:
        faults = (fault["msg"].removeprefix("Value error, ") for fault in error.errors())
        raise Refusal(Cause.INVALID_VALUE, *faults) from None
    context = read_table(hub.directory, "context")
    shared = context.get("share_location", False)
    weather = shared if weather is None else weather
    if weather and home.latitude is None:
        raise Refusal(Cause.INVALID_VALUE, "the weather needs a latitude and a longitude")
    configured(load_settings(hub.directory / SETTINGS_NAME), hub.host.catalog)  # a hand's mistake would end the hub
    await asyncio.to_thread(write_table, hub.directory, "home", home.model_dump(exclude_unset=True))
    if weather != shared:
        await asyncio.to_thread(write_table, hub.directory, "context", context | {"share_location": weather})
    if _shown(home, weather) != await show(hub):
        hub.journal.did(actor, "changed the home's time zone, place or weather")
        hub.reopening.set()
    return _shown(home, weather)


async def _zone_of_city(typed: str) -> str:
    """`New York` is America/New_York."""
    found = [zone for zone in await asyncio.to_thread(zones) if fold(zone.rpartition("/")[2]) == fold(typed)]
    return found[0] if len(found) == 1 else typed


def _shown(home: HomeSettings, weather: bool) -> PlaceInfo:
    return {"timezone": home.timezone, "latitude": home.latitude, "longitude": home.longitude, "weather": weather}
