"""The home's time zone and place, the weather, and the clock where the machine has none."""

import asyncio

from aiohttp import web

from hub.control.hub import Json
from hub.control.system.place import zones
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

page = Page(Link("Time and place", "/settings/place", "Settings", "Time zone, sun and weather", "place"))


@page.get("/settings/place")
async def show(visit: Visit) -> web.Response:
    settings = visit.hub.settings
    return await visit.render(
        "place.html",
        home=settings.home,
        guess="timezone" not in settings.home.model_fields_set and not visit.form,
        zones=await asyncio.to_thread(zones),
        weather=settings.plugins.get("context", {}).get("share_location", False),
        clock=await visit.ask("clock"),
    )


@page.post("/settings/place", again=show)
async def save(visit: Visit) -> web.Response:
    changes: Json = {"timezone": visit["timezone"]} if visit.is_edited("timezone") else {}
    if visit.is_edited("latitude") or visit.is_edited("longitude"):
        changes |= {"latitude": visit["latitude"], "longitude": visit["longitude"]}
    if visit.is_edited("weather"):
        changes["weather"] = "weather" in visit.form
    await visit.ask("place.set", **changes)
    first_step = next((link.path for link in visit.site.links if link.welcome), "/devices")
    to = first_step if "welcome" in visit.query else "/settings/place"
    return visit.reopen(say("Saved."), to) if visit.hub.reopening.is_set() else visit.done(say("Saved."), to)


@page.post("/settings/clock", again=show)
async def set_clock(visit: Visit) -> web.Response:
    await visit.ask("clock", time=visit["time"])
    return visit.done(say("The clock is set."), "/settings/place")
