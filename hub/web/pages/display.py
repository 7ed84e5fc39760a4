"""How a person wants temperatures and times shown."""

from aiohttp import web

from hub.control import display
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

page = Page(Link("Display", "/display", "Settings", "°C or °F, and the clock", "sun"))


@page.get("/display", role="guest")
async def show(visit: Visit) -> web.Response:
    return await visit.render("display.html", display=await display.show(visit.hub, account=visit.account))


@page.post("/display", again=show, role="guest")
async def save(visit: Visit) -> web.Response:
    await display.change(
        visit.hub,
        temperature="F" if visit["temperature"] == "F" else "C",
        clock="12" if visit["clock"] == "12" else "24",
        account=visit.account,
    )
    return visit.done(say("Saved."), "/display")
