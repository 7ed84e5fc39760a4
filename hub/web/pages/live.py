"""The stream of an open page. It gets each piece that has changed, and a word when its other live parts may have."""

import asyncio
import contextlib

from aiohttp import web

from hub.errors import Cause, Refusal
from hub.sentences.language import say
from hub.web import assets
from hub.web.feed import event
from hub.web.guard import caller_of
from hub.web.house import frame, lists
from hub.web.house.overview import home_of
from hub.web.house.tiles import details_of
from hub.web.page import Page
from hub.web.pages import rooms
from hub.web.pieces import Piece, as_viewer
from hub.web.request_context import RequestContext
from hub.web.stream import MAX_STREAMS, STALL_SECONDS

PING_EVERY = 10.0

page = Page()


@page.get("/live", role="guest")
async def stream(ctx: RequestContext) -> web.StreamResponse:
    """Stream updates to an open page. Nothing waits for a reader, so one that stalls is dropped."""
    request = ctx.request
    site = ctx.site
    clock = ctx.hub.clock
    if request.method != "GET" or "text/event-stream" not in request.headers.get("Accept", ""):
        raise Refusal(Cause.INVALID_VALUE, say("this address is for the page's script"))
    if len(site.pusher.pages) >= MAX_STREAMS:
        raise Refusal(
            Cause.CONFLICT, say("a hub keeps at most {max_streams} pages up to date at once", max_streams=MAX_STREAMS)
        )
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    with (
        site.pusher.open(as_viewer(ctx.account), _roots(ctx)) as opened,
        contextlib.suppress(TimeoutError, ConnectionError),
    ):
        await response.prepare(request)
        news = event("hello", assets.VERSION)
        marks = _marks(ctx)
        ping_at = 0.0
        forms = site.pusher.forms
        while request.transport and not site.closing:
            if pieces := await site.pusher.news(opened):
                news += event("pieces", pieces)
            before = marks
            marks = _marks(ctx)
            news += b"".join(event("changed", kind) for kind in marks if marks[kind] != before[kind])
            if news or clock.now() >= ping_at or forms != site.pusher.forms:
                forms = site.pusher.forms
                caller = caller_of(request)
                if caller is None or caller.account != ctx.account:
                    await response.write(event("again", ""))
                    return response
                async with asyncio.timeout(STALL_SECONDS):
                    await response.write(news or event("ping", ""))
                news = b""
                ping_at = clock.now() + PING_EVERY
            await opened.due.wait()
    if request.transport and not site.closing:
        request.transport.abort()
    return response


def _roots(ctx: RequestContext) -> list[Piece]:
    view = ctx.query.get("view")
    id = ctx.query.get("id", "")
    favourites = ctx.account.favourites
    sheet = ctx.asked_number("page") or 1
    search = ctx.query.get("search", "")
    roots = [frame.COUNT, frame.PAUSE]
    if view == "home":
        roots.append(home_of(sheet, favourites))
    elif view == "room":
        roots.append(rooms.view(ctx, id))
    elif view == "device":
        roots.append(details_of(ctx.hub, id, favourites))
    elif view == "goals" and ctx.may("goals.list"):
        roots.append(lists.goals_of(search, sheet))
    elif view == "devices" and ctx.account.has_role("member"):
        roots.append(lists.devices_of(ctx.query.get("area", ""), search, sheet, ctx.query.get("welcome") == "True"))
    return roots


def _marks(ctx: RequestContext) -> dict[str, int]:
    """Counters that rise with what the page follows. A guest is not told even when something changes elsewhere."""
    hub = ctx.hub
    follows = ctx.query.get("follows")
    if not follows or ctx.account.role == "guest":
        return {}
    marks = {"status": hub.journal.last_sequence + ctx.site.pusher.goal_changes}
    return marks | {"readings": hub.world.revision} if follows == "readings" else marks
