"""What is on the network: adopting it, and saying what the hub may write to behind another hub."""

from urllib.parse import quote

from aiohttp import web

from hub.control.connections.announcements import adopters
from hub.control.connections.flows.declared import title_of
from hub.control.hub import Hub, Json
from hub.control.panels.panel import name_now
from hub.control.system import arming
from hub.errors import Cause, Refusal
from hub.places import is_service
from hub.sentences.language import say
from hub.web.page import Page
from hub.web.request_context import RequestContext
from hub.web.site import MenuEntry
from hub.words import slug

page = Page(MenuEntry("Network", "/network", "Settings", "Devices and other hubs on your network", "network"))


@page.get("/network")
async def show(ctx: RequestContext) -> web.Response:
    products = {name: title_of(ctx.hub.host.catalog, name) for name in adopters(ctx.hub).values()}
    return await ctx.render("network.html", products=products, **await ctx.ask("discovery.list"))


async def ask_for_secret(ctx: RequestContext) -> web.StreamResponse:
    """Ask for a secret, once the device has said that it wants one. The form names the address that will get it."""
    if ctx.status != web.HTTPForbidden.status_code or not ctx["address"]:
        return await show(ctx)
    reason = ctx.errors
    if not ctx["secret"]:  # being asked is no mistake
        ctx.errors = ()
        ctx.status = 200
    product = title_of(ctx.hub.host.catalog, ctx["plugin"])
    return await ctx.render("network_secret.html", product=product, reason=() if ctx.errors else reason)


@page.post("/network/adopt", again=ask_for_secret)
async def adopt(ctx: RequestContext) -> web.Response:
    secret = ctx.form.get("secret") or None
    adopted = await ctx.ask("discovery.adopt", plugin=ctx["plugin"], address=ctx["address"], secret=secret)
    to = f"/network/{quote(adopted['plugin'])}" if adopted["permit"] else "/network"
    return ctx.done(say("Adopted {name}.", name=adopted["name"]), to)


@page.post("/network/confirm", again=show)
async def confirm_move(ctx: RequestContext) -> web.Response:
    moved = await ctx.ask("discovery.confirm", plugin=ctx["plugin"], name=ctx["name"], address=ctx["address"])
    return ctx.done(say("{name} is now at {address}.", name=moved["name"], address=moved["address"]), "/network")


@page.post("/network/forget", again=show)
async def forget(ctx: RequestContext) -> web.Response:
    await ctx.ask("discovery.forget", plugin=ctx["plugin"], name=ctx["name"])
    return ctx.done(say("Forgot {name}.", name=ctx["name"]), "/network")


@page.get("/network/{plugin}")
async def permission(ctx: RequestContext) -> web.Response:
    plugin = ctx["plugin"]
    listed = (await ctx.ask("discovery.list"))["adopted"]
    adopted = next((device for device in listed if device["plugin"] == plugin and device["permit"]), None)
    if adopted is None:
        raise Refusal(Cause.UNKNOWN_NAME, say("nothing of this kind is adopted"))
    areas = _movable(ctx.hub, plugin)
    names = ctx.hub.layout.names
    allowed = {name: names.find(slug(name)) for name in adopted["permit"]["allow"]}  # a former name still counts
    offered = {*areas, *(id for ids in areas.values() for id in ids)}
    return await ctx.render(
        "network_permit.html",
        adopted=adopted,
        product=title_of(ctx.hub.host.catalog, plugin),
        areas=areas,
        allowed=set(allowed.values()),
        others=[name for name, id in allowed.items() if id not in offered],
        arming=arming.armable(ctx.hub.host.catalog).get(plugin),
        service=is_service(),
    )


@page.post("/network/{plugin}", again=permission)
async def permit(ctx: RequestContext) -> web.Response:
    mode = "act" if ctx["act"] else "observe"
    allow = [*(name_now(ctx.hub, id) for id in ctx.form.getall("allow", [])), *ctx.form.getall("absent", [])]
    await ctx.ask("discovery.permit", plugin=ctx["plugin"], mode=mode, allow=allow)
    return ctx.done(say("Saved."), f"/network/{quote(ctx['plugin'])}")


def _movable(hub: Hub, plugin: str) -> Json:
    """Return the ids of the plugin's devices that take commands, by area."""
    layout = hub.layout
    areas = dict[str, list[str]]()
    targets = {target for target, (hosted, _) in hub.registry.providers.items() if hosted.name == plugin}
    for id, placed in layout.devices.items():
        if any(part.target_id in targets and hub.registry.capabilities(part) for part in layout.parts(id)):
            areas.setdefault(placed.area or "", []).append(id)
    return {area: sorted(areas[area], key=layout.names.of) for area in sorted(areas, key=layout.names.of)}
