"""The home's time zone and place, the weather, and the clock where the machine has none."""

import asyncio

from aiohttp import web

from hub.control.hub import Json
from hub.control.system.place import zones
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

page = Page(MenuEntry("Time and place", "/settings/place", "Settings", "Time zone, sun and weather", "place"))


@page.get("/settings/place")
async def show(ctx: RequestContext) -> web.Response:
    settings = ctx.hub.settings
    return await ctx.render(
        "place.html",
        home=settings.home,
        guess="timezone" not in settings.home.model_fields_set and not ctx.form,
        zones=await asyncio.to_thread(zones),
        weather=settings.plugins.get("context", {}).get("share_location", False),
        clock=await ctx.ask("clock"),
    )


@page.post("/settings/place", again=show)
async def save(ctx: RequestContext) -> web.Response:
    changes: Json = {"timezone": ctx["timezone"]} if ctx.is_edited("timezone") else {}
    if ctx.is_edited("latitude") or ctx.is_edited("longitude"):
        changes |= {"latitude": ctx["latitude"], "longitude": ctx["longitude"]}
    if ctx.is_edited("weather"):
        changes["weather"] = "weather" in ctx.form
    await ctx.ask("place.set", **changes)
    first_step = next((link.path for link in ctx.site.links if link.welcome), "/devices")
    to = first_step if "welcome" in ctx.query else "/settings/place"
    return ctx.reopen(say("Saved."), to) if ctx.hub.reopening.is_set() else ctx.done(say("Saved."), to)


@page.post("/settings/clock", again=show)
async def set_clock(ctx: RequestContext) -> web.Response:
    await ctx.ask("clock", time=ctx["time"])
    return ctx.done(say("The clock is set."), "/settings/place")
