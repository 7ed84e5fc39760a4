"""The ways to add a device, and what plugins offer unasked."""

from aiohttp import web

from hub.web.flows import ADD_A_DEVICE, link_to
from hub.web.page import Page
from hub.web.visit import Visit

page = Page()


@page.get(ADD_A_DEVICE, role="member")
async def show(visit: Visit) -> web.Response:
    listed = await visit.ask("flows.list")
    ways = [flow for flow in listed["flows"] if flow["adds_devices"]]
    return await visit.render("add_device.html", ways=ways, offers=listed["offers"], link_to=link_to)


@page.post("/offers/dismiss", role="member")
async def dismiss(visit: Visit) -> web.Response:
    await visit.ask("flows.dismiss", offer=visit["offer"])
    return visit.done(to=ADD_A_DEVICE if visit["from"] == ADD_A_DEVICE else "/")
