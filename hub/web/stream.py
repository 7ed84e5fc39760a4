"""Server-sent events. Nothing waits for a reader: one that stalls or falls behind is dropped."""

import asyncio
import contextlib

from aiohttp import web

from hub.control.system import state
from hub.web.feed import GuestEvents, event
from hub.web.guard import account_of, caller_of, failure, open_to
from hub.web.site import SITE

MAX_STREAMS = 32
PING_EVERY = 15.0
STALL_SECONDS = 10.0

routes = web.RouteTableDef()


@routes.get("/api/v1/events", allow_head=False)
@open_to("guest")
async def events(request: web.Request) -> web.StreamResponse:
    site = request.app[SITE]
    if len(site.feed.readers) >= MAX_STREAMS:
        return failure(429, "CONFLICT", f"a hub serves at most {MAX_STREAMS} streams at once")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    with site.feed.reading() as queue, contextlib.suppress(TimeoutError, ConnectionError):
        await response.prepare(request)
        account = account_of(request)
        own = None if account.has_role("member") else GuestEvents(site.hub, account)
        news = event("status", await state.status(site.hub, in_words=False))
        ping_at = 0.0
        while request.transport and not site.closing and not queue.full():
            if news or site.hub.clock.now() >= ping_at:
                caller = caller_of(request)
                if caller is None or caller.account != account:
                    return response
                if own:
                    news = await own.news()
            if news or site.hub.clock.now() >= ping_at:
                async with asyncio.timeout(STALL_SECONDS):
                    await response.write(news or b": ping\n\n")
                ping_at = site.hub.clock.now() + PING_EVERY
            news = await queue.get()
    if request.transport and not site.closing:
        request.transport.abort()
    return response


async def end_all(app: web.Application) -> None:
    app[SITE].closing = True
