"""Devices by area: their readings, their controls, and the owner's names and areas for them."""

from urllib.parse import urlencode

from aiohttp import web

from hub.control.panels import panel
from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web.house.lists import devices_of
from hub.web.house.tiles import details_of
from hub.web.page import Page
from hub.web.request_context import RequestContext, address
from hub.web.site import MenuEntry
from hub.words import listing

MAX_CHIPS = 24

page = Page(MenuEntry("Devices", "/devices", "tabs", icon="devices"))


@page.get("/devices", role="member")
async def by_area(ctx: RequestContext) -> web.Response:
    hub = ctx.hub
    area = ctx.query.get("area", "")
    search = ctx.query.get("search", "")
    ticked = tuple(ctx.form.getall("device", ()))
    areas = panel.areas(hub)
    piece = devices_of(area, search, ctx.asked_number("page") or 1, "welcome" in ctx.query, ticked)
    return await ctx.render(
        "devices.html",
        **await ctx.showing(piece, "devices", area=area, search=search, welcome=str("welcome" in ctx.query)),
        areas=areas,
        chips=areas if len(areas) <= MAX_CHIPS else [],
        area=area,
        search=search,
    )


@page.post("/devices", again=by_area)
async def assign(ctx: RequestContext) -> web.Response:
    chosen = [panel.name_now(ctx.hub, id) for id in ctx.form.getall("device", [])]
    if not chosen:
        raise Refusal(Cause.INVALID_VALUE, say("tick the devices first"))
    placed = (await ctx.ask("devices.assign", devices=chosen, area=ctx["area"]))["devices"]
    names = listing([device["called"] for device in placed], 3)
    return ctx.done(
        say("Put {names} in {area}.", names=names, area=placed[0]["area_label"] or say("no room")),
        ctx.request.raw_path,
    )


@page.post("/areas/{area}")
async def rename_area(ctx: RequestContext) -> web.Response:
    area = await ctx.ask("areas.rename", area=_meant(ctx, "area"), name=ctx["name"])
    return ctx.done(
        say("The room is now {label}.", label=area["label"]), f"/devices?{urlencode({'area': area['name']})}"
    )


@page.get("/devices/{device}", role="guest")
async def one(ctx: RequestContext) -> web.Response:
    hub = ctx.hub
    device = await ctx.ask("devices.show", name=_meant(ctx, "device"))
    piece = details_of(hub, device["id"], ctx.account.favourites)
    return await ctx.render(
        "device.html",
        here=f"{address('devices', device['name'])}?{urlencode({'id': device['id']})}",
        device=device,
        areas=panel.areas(hub) if ctx.may("devices.assign") else [],
        **await ctx.showing(piece, "device", device["id"]),
    )


@page.post("/devices/{device}", again=one)
async def rename(ctx: RequestContext) -> web.Response:
    """Save only what was changed in the form. The rest may have been changed elsewhere since it was opened."""
    device = await ctx.ask("devices.show", name=_meant(ctx, "device"))
    now = {"name": (device["called"], device["name"]), "area": (device["area_label"] or "", device["area"])}
    changes = {key: ctx[key] for key in now if ctx.is_edited(key) and ctx[key] not in now[key]}
    [changed] = (await ctx.ask("devices.assign", devices=[device["name"]], **changes))["devices"]
    return ctx.done(say("Saved."), address("devices", changed["name"]))


@page.post("/devices/{device}/role", again=one)
async def set_role(ctx: RequestContext) -> web.Response:
    part = await ctx.ask("devices.role", device=_meant(ctx, "device"), part=ctx["part"], role=ctx["role"])
    return ctx.done(
        say("{label} now has the role {role}.", label=part["label"], role=part["role"]),
        address("devices", part["device"]),
    )


def _meant(ctx: RequestContext, part: str) -> str:
    """The name in that part of the address, unless the request says by id which one its page showed."""
    id = ctx["id"] or ctx.query.get("id")
    if id and not ctx.sees(id):
        raise Refusal(Cause.UNKNOWN_NAME, say("that device is no longer here"))
    return panel.name_now(ctx.hub, id) if id else ctx[part]
