"""How a person wants temperatures and times shown."""

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

page = Page(Link("Display", "/display", "Settings", "°C or °F, and the clock", "sun"))


@page.get("/display", role="guest")
async def show(visit: Visit) -> web.Response:
    return await visit.render("display.html", display=await visit.ask("display.show"))


@page.post("/display", again=show, role="guest")
async def save(visit: Visit) -> web.Response:
    await visit.ask("display.set", **{name: visit[name] for name in ("temperature", "clock") if visit.is_edited(name)})
    return visit.done(say("Saved."), "/display")
