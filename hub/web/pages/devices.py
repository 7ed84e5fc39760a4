"""Devices by area: their readings, their controls, and the owner's names and areas for them."""

from urllib.parse import urlencode

from aiohttp import web

from hub.control.panels import panel
from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web.house.lists import devices_of
from hub.web.house.tiles import details_of
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit, address
from hub.words import listing

MAX_CHIPS = 24

page = Page(Link("Devices", "/devices", "tabs", icon="devices"))


@page.get("/devices", role="member")
async def by_area(visit: Visit) -> web.Response:
    hub, area, search = visit.hub, visit.query.get("area", ""), visit.query.get("search", "")
    ticked, areas = tuple(visit.form.getall("device", ())), panel.areas(hub)
    piece = devices_of(area, search, visit.asked_number("page") or 1, "welcome" in visit.query, ticked)
    return await visit.render(
        "devices.html",
        **await visit.showing(piece, "devices", area=area, search=search, welcome=str("welcome" in visit.query)),
        areas=areas,
        chips=areas if len(areas) <= MAX_CHIPS else [],
        area=area,
        search=search,
    )


@page.post("/devices", again=by_area)
async def assign(visit: Visit) -> web.Response:
    chosen = [panel.name_now(visit.hub, id) for id in visit.form.getall("device", [])]
    if not chosen:
        raise Refusal(Cause.INVALID_VALUE, say("tick the devices first"))
    placed = (await visit.ask("devices.assign", devices=chosen, area=visit["area"]))["devices"]
    names = listing([each["called"] for each in placed], 3)
    return visit.done(
        say("Put {names} in {area}.", names=names, area=placed[0]["area_label"] or say("no room")),
        visit.request.raw_path,
    )


@page.post("/areas/{area}")
async def rename_area(visit: Visit) -> web.Response:
    area = await visit.ask("areas.rename", area=_meant(visit, "area"), name=visit["name"])
    return visit.done(
        say("The room is now {label}.", label=area["label"]), f"/devices?{urlencode({'area': area['name']})}"
    )


@page.get("/devices/{device}", role="guest")
async def one(visit: Visit) -> web.Response:
    hub, device = visit.hub, await visit.ask("devices.show", name=_meant(visit, "device"))
    piece = details_of(hub, device["id"], visit.account.favourites)
    return await visit.render(
        "device.html",
        here=f"{address('devices', device['name'])}?{urlencode({'id': device['id']})}",
        device=device,
        areas=panel.areas(hub) if visit.may("devices.assign") else [],
        **await visit.showing(piece, "device", device["id"]),
    )


@page.post("/devices/{device}", again=one)
async def rename(visit: Visit) -> web.Response:
    """Only what was changed in the form. The rest may have been changed elsewhere since it was opened."""
    device = await visit.ask("devices.show", name=_meant(visit, "device"))
    now = {"name": (device["called"], device["name"]), "area": (device["area_label"] or "", device["area"])}
    changes = {key: visit[key] for key in now if visit.is_edited(key) and visit[key] not in now[key]}
    [changed] = (await visit.ask("devices.assign", devices=[device["name"]], **changes))["devices"]
    return visit.done(say("Saved."), address("devices", changed["name"]))


@page.post("/devices/{device}/role", again=one)
async def set_role(visit: Visit) -> web.Response:
    part = await visit.ask("devices.role", device=_meant(visit, "device"), part=visit["part"], role=visit["role"])
    return visit.done(
        say("{label} now has the role {role}.", label=part["label"], role=part["role"]),
        address("devices", part["device"]),
    )


def _meant(visit: Visit, part: str) -> str:
    """The name in that part of the address, unless the request says by id which one its page showed."""
    id = visit["id"] or visit.query.get("id")
    if id and not visit.sees(id):
        raise Refusal(Cause.UNKNOWN_NAME, say("that device is no longer here"))
    return panel.name_now(visit.hub, id) if id else visit[part]
