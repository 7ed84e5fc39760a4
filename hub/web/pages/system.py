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
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry

page = Page(MenuEntry("System", "/system", "Settings", "Updates, and arming", shown=lambda hub: is_service()))


@page.get("/system")
async def show(ctx: RequestContext) -> web.Response:
    version = updates.running_version() if places.is_appliance() else None
    update = updates.current_update() if version else None
    return await ctx.render(
        "system.html",
        version=version,
        update=update and update.text,
        busy=bool(update and update.stage in updates.UNDER_WAY),
        armable=arming.armable(ctx.hub.host.catalog).values(),
    )


@page.post("/system/update", again=show)
async def update(ctx: RequestContext) -> web.Response:
    with updates.receiving() as take:
        async for piece in ctx.upload(updates.MAX_BUNDLE_BYTES):
            await asyncio.to_thread(take, piece)
    ctx.hub.journal.did(ctx.actor, "handed in an update")
    return ctx.done(say("The update has arrived."), "/system")


@page.get("/system/arming")
async def arming_form(ctx: RequestContext) -> web.Response:
    return await ctx.render("arming.html", plugin=_chosen(ctx), service=is_service())


@page.post("/system/arming", again=arming_form)
async def arm(ctx: RequestContext) -> web.Response:
    plugin = _chosen(ctx)
    await ctx.check_password()
    await ctx.ask("plugins.arm", name=plugin["name"], armed=True)
    return ctx.done(say("{title} is armed.", title=plugin["title"]), f"/system/arming?plugin={plugin['name']}")


@page.post("/system/disarming", again=arming_form)
async def disarm(ctx: RequestContext) -> web.Response:
    plugin = _chosen(ctx)
    await ctx.ask("plugins.arm", name=plugin["name"], armed=False)
    return ctx.done(say("{title} is disarmed.", title=plugin["title"]), f"/system/arming?plugin={plugin['name']}")


def _chosen(ctx: RequestContext) -> ArmingInfo:
    """Return the plugin to arm. It need not be named while there is only one."""
    armable = arming.armable(ctx.hub.host.catalog)
    name = ctx["plugin"] or ctx.query.get("plugin") or (next(iter(armable)) if len(armable) == 1 else "")
    if name not in armable:
        raise Refusal(Cause.UNKNOWN_NAME, say("no such plugin can be armed; choose one on the System page"))
    return armable[name]
