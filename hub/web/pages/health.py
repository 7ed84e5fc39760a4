"""How the hub itself fares."""

import json

from aiohttp import web

from hub.control.system.health import diagnostics, health
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext, attachment
from hub.web.site import MenuEntry

page = Page(MenuEntry("Health", "/health", "Upkeep", "Problems, sizes and diagnostics", "pulse"))


@page.get("/health")
async def show(ctx: RequestContext) -> web.Response:
    return await ctx.render("health.html", health=await health(ctx.hub))


@page.post("/health/verify")
async def verify(ctx: RequestContext) -> web.Response:
    return ctx.done(
        say("The journal is whole: {entries} entries.", entries=(await ctx.ask("log.verify"))["entries"]), "/health"
    )


@page.get("/health/diagnostics")
async def download(ctx: RequestContext) -> web.Response:
    text = json.dumps(await diagnostics(ctx.hub), indent=1, default=str)
    return web.json_response(text=text, headers=attachment("engine-diagnostics.json"))
