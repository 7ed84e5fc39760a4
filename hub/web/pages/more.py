"""The menu of all that has no tab of its own."""

from aiohttp import web

from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

page = Page(Link("More", "/more", "tabs", icon="more"))


@page.get("/more", role="guest")
async def more(visit: Visit) -> web.Response:
    return await visit.render("more.html")
