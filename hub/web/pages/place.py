"""The home's time zone and place, the weather, and the clock where the machine has none."""

import asyncio
import functools
import zoneinfo

from aiohttp import web
from pydantic import ValidationError

from hub.control.settings_file import changed, read_table, write_table
from hub.errors import Cause, Refusal
from hub.places import SETTINGS_NAME
from hub.plugins.catalog import configured
from hub.settings import Home, load_settings
from hub.web.coordinates import parse_place
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit
from hub.words import fold

page = Page(Link("Time and place", "/settings/place", "Settings", "Time zone, sun and weather", "place"))


@functools.cache
def _zones() -> list[str]:
    return sorted(zone for zone in zoneinfo.available_timezones() if "/" in zone and not zone.startswith("Etc/"))


async def _zone_of_city(typed: str) -> str:
    """`New York` is America/New_York."""
    found = [zone for zone in await asyncio.to_thread(_zones) if fold(zone.rpartition("/")[2]) == fold(typed)]
    return found[0] if len(found) == 1 else typed


@page.get("/settings/place")
async def show(visit: Visit) -> web.Response:
    settings = visit.hub.settings
    return await visit.render(
        "place.html",
        home=settings.home,
        guess="timezone" not in settings.home.model_fields_set and not visit.form,
        zones=await asyncio.to_thread(_zones),
        weather=settings.plugins.get("context", {}).get("share_location", False),
        clock=await visit.ask("clock"),
    )


@page.post("/settings/place", again=show)
async def save(visit: Visit) -> web.Response:
    hub, weather = visit.hub, "weather" in visit.form
    latitude, longitude = parse_place(visit["latitude"], visit["longitude"])
    typed = {"latitude": latitude, "longitude": longitude, "timezone": await _zone_of_city(visit["timezone"])}
    table = changed(read_table(hub.directory, "home"), typed)
    try:
        home = await asyncio.to_thread(Home.model_validate, table)
    except ValidationError as error:
        faults = (it["msg"].removeprefix("Value error, ") for it in error.errors())
        raise Refusal(Cause.INVALID_VALUE, *faults) from None
    if weather and home.latitude is None:
        raise Refusal(Cause.INVALID_VALUE, "the weather needs a latitude and a longitude")
    configured(load_settings(hub.directory / SETTINGS_NAME), hub.host.catalog)  # a hand's mistake would end the hub
    await asyncio.to_thread(write_table, hub.directory, "home", home.model_dump(exclude_unset=True))
    first_step = next((link.path for link in visit.site.links if link.welcome), "/devices")
    context, to = (
        read_table(hub.directory, "context"),
        first_step if "welcome" in visit.query else "/settings/place",
    )
    if weather != context.get("share_location", False):
        await asyncio.to_thread(write_table, hub.directory, "context", context | {"share_location": weather})
    elif home.model_dump() == hub.settings.home.model_dump():
        return visit.done("Saved.", to)
    hub.journal.did(visit.actor, "changed the home's time zone, place or weather")
    return visit.reopen("Saved.", to)


@page.post("/settings/clock", again=show)
async def set_clock(visit: Visit) -> web.Response:
    await visit.ask("clock", time=visit["time"])
    return visit.done("The clock is set.", "/settings/place")
