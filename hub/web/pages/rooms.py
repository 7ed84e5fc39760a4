"""A room's page, and what the controls on any tile post to."""

import asyncio
import contextlib
from collections.abc import Awaitable

from aiohttp import web

from hub.control.panels.panel import NO_AREA
from hub.errors import Cause, Refusal
from hub.sentences.formats import FAHRENHEIT
from hub.sentences.language import say
from hub.web.house import controls
from hub.web.house.rooms import label_of_room, room_of
from hub.web.page import Page
from hub.web.pieces import Piece
from hub.web.visit import Visit, quick_answer
from hub.words import slug
from hub.world.names import AREA

REFUSED_WITHIN = 0.4  # after that the tile tells how it goes, and the browser has its connection back

page = Page()


@page.get("/rooms/{room}", role="guest")
async def show(visit: Visit) -> web.Response:
    names, typed = visit.hub.layout.names, visit["room"]
    area = NO_AREA if typed == NO_AREA else names.find(slug(typed)) or ""
    piece = view(visit, area)
    label = label_of_room(visit.hub, area)
    return await visit.render("room.html", label=label, name=names.of(area), **await visit.showing(piece, "room", area))


def view(visit: Visit, area: str) -> Piece:
    if not (area == NO_AREA or area.startswith(AREA)) or not visit.sees(area):
        raise Refusal(Cause.UNKNOWN_NAME, say("there is no such room"))
    return room_of(area, visit.asked_number("page") or 1, visit.account.favourites)


@page.post("/control", role="guest")
async def control(visit: Visit) -> web.Response:
    """The form names its device by id, so it still means the same one after a rename."""
    layout, id = visit.hub.layout, visit["id"]
    if not (id in layout.entities or id in layout.residents) or not visit.sees(id):
        raise Refusal(Cause.UNKNOWN_NAME, say("that device is no longer here"))
    target = layout.full_name(layout.entities[id]) if id in layout.entities else f"{layout.names.of(id)}.lights"
    command = asyncio.ensure_future(visit.ask("devices.set", name=target, words=[_word(visit, id)]))
    if visit.is_quick:
        visit.hub.tasks.spawn(_seen_through(command))
        await asyncio.wait([command], timeout=REFUSED_WITHIN)
        if not command.done():
            return quick_answer()
    results = (await command)["results"]
    return quick_answer() if visit.is_quick else visit.done(" ".join(each["text"] for each in results))


async def _seen_through(command: Awaitable[object]) -> None:
    with contextlib.suppress(Refusal):
        await command


def _word(visit: Visit, id: str) -> str:
    name, value = visit.setting()
    if name == controls.HUE:
        return f"color={controls.color_of(value)}"
    if name == "brightness" and value == "0":
        return "off"
    if visit["unit"] == FAHRENHEIT and (entity := visit.hub.layout.entities.get(id)):
        spec = entity.properties.get(name)
        if spec and spec.unit != FAHRENHEIT:
            value = controls.celsius_of(value, spec.step, *entity.limits.get(name, (None, None)))
    return f"{name}={value}"


def _device(visit: Visit) -> str:
    if visit["id"] not in visit.hub.layout.devices or not visit.sees(visit["id"]):
        raise Refusal(Cause.UNKNOWN_NAME, say("that device is no longer here"))
    return visit.hub.layout.names.of(visit["id"])


@page.post("/hand-back", role="guest")
async def hand_back(visit: Visit) -> web.Response:
    await visit.ask("devices.release", name=_device(visit))
    visit.site.pusher.touch([visit["id"]])
    return visit.done()


@page.post("/favourites", role="guest")
async def star(visit: Visit) -> web.Response:
    await visit.ask("display.set", **{"add" if visit["starred"] == "true" else "remove": [_device(visit)]})
    return visit.done()
