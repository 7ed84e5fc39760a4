"""What an owner with no shell needs of the machine: updates, and arming plugins."""

import asyncio

from aiohttp import web

from hub.appliance import places, updates
from hub.control.results.system import ArmingInfo
from hub.control.system import arming
from hub.errors import Cause, Refusal
from hub.places import is_service
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit

page = Page(Link("System", "/system", "Settings", "Updates, and arming", shown=lambda hub: is_service()))


@page.get("/system")
async def show(visit: Visit) -> web.Response:
    version = updates.running_version() if places.is_appliance() else None
    update = updates.current_update() if version else None
    return await visit.render(
        "system.html",
        version=version,
        update=update and update.text,
        busy=bool(update and update.stage in updates.UNDER_WAY),
        armable=arming.armable(visit.hub.host.catalog).values(),
    )


@page.post("/system/update", again=show)
async def update(visit: Visit) -> web.Response:
    with updates.receiving() as take:
        async for piece in visit.upload(updates.MAX_BUNDLE_BYTES):
            await asyncio.to_thread(take, piece)
    visit.hub.journal.did(visit.actor, "handed in an update")
    return visit.done(say("The update has arrived."), "/system")


@page.get("/system/arming")
async def arming_form(visit: Visit) -> web.Response:
    return await visit.render("arming.html", plugin=_chosen(visit), service=is_service())


@page.post("/system/arming", again=arming_form)
async def arm(visit: Visit) -> web.Response:
    plugin = _chosen(visit)
    await visit.check_password()
    await visit.ask("plugins.arm", name=plugin["name"], armed=True)
    return visit.done(say("{title} is armed.", title=plugin["title"]), f"/system/arming?plugin={plugin['name']}")


@page.post("/system/disarming", again=arming_form)
async def disarm(visit: Visit) -> web.Response:
    plugin = _chosen(visit)
    await visit.ask("plugins.arm", name=plugin["name"], armed=False)
    return visit.done(say("{title} is disarmed.", title=plugin["title"]), f"/system/arming?plugin={plugin['name']}")


def _chosen(visit: Visit) -> ArmingInfo:
    """It need not be named while there is only one."""
    armable = arming.armable(visit.hub.host.catalog)
    name = visit["plugin"] or visit.query.get("plugin") or (next(iter(armable)) if len(armable) == 1 else "")
    if name not in armable:
        raise Refusal(Cause.UNKNOWN_NAME, say("no such plugin can be armed; choose one on the System page"))
    return armable[name]
