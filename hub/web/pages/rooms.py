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
from hub.web.request_context import RequestContext, quick_answer
from hub.words import slug
from hub.world.names import AREA

REFUSED_WITHIN = 0.4  # after that the tile tells how it goes, and the browser has its connection back

page = Page()


@page.get("/rooms/{room}", role="guest")
async def show(ctx: RequestContext) -> web.Response:
    names = ctx.hub.layout.names
    typed = ctx["room"]
    area = NO_AREA if typed == NO_AREA else names.find(slug(typed)) or ""
    piece = view(ctx, area)
    label = label_of_room(ctx.hub, area)
    return await ctx.render("room.html", label=label, name=names.of(area), **await ctx.showing(piece, "room", area))


def view(ctx: RequestContext, area: str) -> Piece:
    if not (area == NO_AREA or area.startswith(AREA)) or not ctx.sees(area):
        raise Refusal(Cause.UNKNOWN_NAME, say("there is no such room"))
    return room_of(area, ctx.asked_number("page") or 1, ctx.account.favourites)


@page.post("/control", role="guest")
async def control(ctx: RequestContext) -> web.Response:
    """The form names its device by id, so it still means the same one after a rename."""
    layout = ctx.hub.layout
    id = ctx["id"]
    if not (id in layout.entities or id in layout.residents) or not ctx.sees(id):
        raise Refusal(Cause.UNKNOWN_NAME, say("that device is no longer here"))
    target = layout.full_name(layout.entities[id]) if id in layout.entities else f"{layout.names.of(id)}.lights"
    command = asyncio.ensure_future(ctx.ask("devices.set", name=target, words=[_word(ctx, id)]))
    if ctx.is_quick:
        ctx.hub.tasks.spawn(_seen_through(command))
        await asyncio.wait([command], timeout=REFUSED_WITHIN)
        if not command.done():
            return quick_answer()
    results = (await command)["results"]
    return quick_answer() if ctx.is_quick else ctx.done(" ".join(result["text"] for result in results))


async def _seen_through(command: Awaitable[object]) -> None:
    with contextlib.suppress(Refusal):
        await command


def _word(ctx: RequestContext, id: str) -> str:
    name, value = ctx.setting()
    if name == controls.HUE:
        return f"color={controls.color_of(value)}"
    if name == "brightness" and value == "0":
        return "off"
    if ctx["unit"] == FAHRENHEIT and (entity := ctx.hub.layout.entities.get(id)):
        spec = entity.properties.get(name)
        if spec and spec.unit != FAHRENHEIT:
            value = controls.celsius_of(value, spec.step, *entity.limits.get(name, (None, None)))
    return f"{name}={value}"


def _device(ctx: RequestContext) -> str:
    if ctx["id"] not in ctx.hub.layout.devices or not ctx.sees(ctx["id"]):
        raise Refusal(Cause.UNKNOWN_NAME, say("that device is no longer here"))
    return ctx.hub.layout.names.of(ctx["id"])


@page.post("/hand-back", role="guest")
async def hand_back(ctx: RequestContext) -> web.Response:
    await ctx.ask("devices.release", name=_device(ctx))
    ctx.site.pusher.touch([ctx["id"]])
    return ctx.done()


@page.post("/favourites", role="guest")
async def star(ctx: RequestContext) -> web.Response:
    await ctx.ask("display.set", **{"add" if ctx["starred"] == "true" else "remove": [_device(ctx)]})
    return ctx.done()
