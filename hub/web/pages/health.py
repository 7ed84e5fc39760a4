"""How the hub itself fares."""

import json

from aiohttp import web

from hub.control.system.health import diagnostics, health
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit, attachment

page = Page(Link("Health", "/health", "Upkeep", "Problems, sizes and diagnostics", "pulse"))


@page.get("/health")
async def show(visit: Visit) -> web.Response:
    return await visit.render("health.html", health=await health(visit.hub))


@page.post("/health/verify")
async def verify(visit: Visit) -> web.Response:
    return visit.done(
        say("The journal is whole: {entries} entries.", entries=(await visit.ask("log.verify"))["entries"]), "/health"
    )


@page.get("/health/diagnostics")
async def download(visit: Visit) -> web.Response:
    text = json.dumps(await diagnostics(visit.hub), indent=1, default=str)
    return web.json_response(text=text, headers=attachment("engine-diagnostics.json"))
