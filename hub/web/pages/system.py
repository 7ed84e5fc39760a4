"""What an owner with no shell needs of the machine: updates, and arming Homey."""

import asyncio

from aiohttp import web

from hub.appliance import arming, places, updates
from hub.errors import Cause, Refusal
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

page = Page(Link("System", "/system", "Settings", "Updates, and arming Homey", shown=lambda hub: places.is_service()))


@page.get("/system")
async def show(visit: Visit) -> web.Response:
    version = updates.running_version() if places.is_appliance() else None
    update = updates.current_update() if version else None
    return await visit.render(
        "system.html",
        version=version,
        update=update and update.text,
        busy=bool(update and update.stage in updates.UNDER_WAY),
        armed=arming.is_armed(),
    )


@page.post("/system/update", again=show)
async def update(visit: Visit) -> web.Response:
    with updates.receiving() as take:
        async for piece in visit.upload(updates.MAX_BUNDLE_BYTES):
            await asyncio.to_thread(take, piece)
    visit.hub.journal.did(visit.actor, "handed in an update")
    return visit.done("The update has arrived.", "/system")


@page.get("/system/arming")
async def arming_form(visit: Visit) -> web.Response:
    return await visit.render("arming.html", armed=arming.is_armed(), service=places.is_service())


@page.post("/system/arming", again=arming_form)
async def arm(visit: Visit) -> web.Response:
    if not places.is_service():
        raise Refusal(Cause.NOT_PERMITTED, f"this hub was started by hand; start it with {arming.VARIABLE}=1")
    await visit.check_password()
    await arming.set_armed(visit.hub, True)
    return visit.done("Homey is armed.", "/system/arming")


@page.post("/system/disarming", again=arming_form)
async def disarm(visit: Visit) -> web.Response:
    await arming.set_armed(visit.hub, False)
    return visit.done("Homey is disarmed.", "/system/arming")
