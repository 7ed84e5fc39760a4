"""Devices by area: their readings, their controls, and the owner's names and areas for them."""

from urllib.parse import urlencode

from aiohttp import web

from hub.control import panel
from hub.errors import Cause, Refusal
from hub.web.page import Page
from hub.web.paging import sheet_of
from hub.web.site import Link
from hub.web.visit import Visit, address
from hub.words import listing

PER_SHEET = 60
MAX_CHIPS = 24

page = Page(Link("Devices", "/devices", "tabs", icon="devices"))


@page.get("/devices")
async def by_area(visit: Visit) -> web.Response:
    hub, area, search = visit.hub, visit.query.get("area", ""), visit.query.get("search", "")
    sheet, areas = sheet_of(visit, panel.find(hub, area, search), PER_SHEET), panel.areas(hub)
    rows = [panel.row(hub, id) for id in sheet.items]
    return await visit.render(
        "devices.html",
        sheet=sheet,
        groups={area: [row for row in rows if row["area"] == area] for area in (row["area"] for row in rows)},
        areas=areas,
        chips=areas if len(areas) <= MAX_CHIPS else [],
        area=area,
        search=search,
    )


@page.post("/devices", again=by_area)
async def assign(visit: Visit) -> web.Response:
    chosen = visit.form.getall("device", [])
    if not chosen:
        raise Refusal(Cause.INVALID_VALUE, "tick the devices first")
    placed = (await visit.ask("devices.assign", devices=chosen, area=visit["area"]))["devices"]
    names = listing([each["called"] for each in placed], 3)
    return visit.done(f"Put {names} in {placed[0]['area_label'] or 'no area'}.", visit.request.raw_path)


@page.post("/areas/{area}")
async def rename_area(visit: Visit) -> web.Response:
    area = await visit.ask("areas.rename", area=visit["area"], name=visit["name"])
    return visit.done(f"The area is now {area['label']}.", f"/devices?{urlencode({'area': area['name']})}")


@page.post("/set")
async def command(visit: Visit) -> web.Response:
    results = (await visit.ask("devices.set", name=visit["target"], words=[f"{visit['name']}={visit['value']}"]))[
        "results"
    ]
    return visit.done(" ".join(each["text"] for each in results))


@page.get("/devices/{device}")
async def one(visit: Visit) -> web.Response:
    hub, device = visit.hub, await visit.ask("devices.show", name=visit["device"])
    parts = hub.layout.parts(device["id"])
    return await visit.render(
        "device.html",
        device=device,
        controls={part.id: list(panel.controls(hub, part)) for part in parts},
        properties={part.id: list(part.properties) for part in parts},
        areas=panel.areas(hub),
    )


@page.post("/devices/{device}", again=one)
async def rename(visit: Visit) -> web.Response:
    device = await visit.ask("devices.show", name=visit["device"])
    shown = {"name": (device["called"], device["name"]), "area": (device["area_label"] or "", device["area"])}
    changes = {key: visit[key] for key, spellings in shown.items() if visit[key] not in spellings}
    [changed] = (await visit.ask("devices.assign", devices=[device["name"]], **changes))["devices"]
    return visit.done("Saved.", address("devices", changed["name"]))


@page.post("/devices/{device}/role", again=one)
async def set_role(visit: Visit) -> web.Response:
    part = await visit.ask("devices.role", device=visit["device"], part=visit["part"], role=visit["role"])
    return visit.done(f"{part['label']} now has the role {part['role']}.", address("devices", part["device"]))
