"""The ways to add a device, and what plugins offer unasked."""

from aiohttp import web

from hub.web.flows import ADD_A_DEVICE, link_to
from hub.web.page import Page
from hub.web.request_context import RequestContext

page = Page()


@page.get(ADD_A_DEVICE, role="member")
async def show(ctx: RequestContext) -> web.Response:
    listed = await ctx.ask("flows.list")
    ways = [flow for flow in listed["flows"] if flow["adds_devices"]]
    return await ctx.render("add_device.html", ways=ways, offers=listed["offers"], link_to=link_to)


@page.post("/offers/dismiss", role="member")
async def dismiss(ctx: RequestContext) -> web.Response:
    await ctx.ask("flows.dismiss", offer=ctx["offer"])
    return ctx.done(to=ADD_A_DEVICE if ctx["from"] == ADD_A_DEVICE else "/")
