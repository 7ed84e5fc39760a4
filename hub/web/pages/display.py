"""How a person wants temperatures and times shown."""

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

page = Page(MenuEntry("Display", "/display", "Settings", "°C or °F, and the clock", "sun"))


@page.get("/display", role="guest")
async def show(ctx: RequestContext) -> web.Response:
    return await ctx.render("display.html", display=await ctx.ask("display.show"))


@page.post("/display", again=show, role="guest")
async def save(ctx: RequestContext) -> web.Response:
    await ctx.ask("display.set", **{name: ctx[name] for name in ("temperature", "clock") if ctx.is_edited(name)})
    return ctx.done(say("Saved."), "/display")
