"""The menu of all that has no tab of its own."""

from aiohttp import web

from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

page = Page(MenuEntry("More", "/more", "tabs", icon="more"))


@page.get("/more", role="guest")
async def more(ctx: RequestContext) -> web.Response:
    return await ctx.render("more.html")
