"""The application, and serving it on the listener's socket."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from aiohttp import web
from aiohttp.http import HttpProcessingError

from hub.control.hub import Hub
from hub.web import api, assets, flows, guard, monitoring, presence, stream
from hub.web.feed import ChangeFeed
from hub.web.listener import Listener
from hub.web.page import Page, no_page
from hub.web.pages import PAGES, place
from hub.web.push import Pusher
from hub.web.site import SITE, MenuEntry, Site

MAX_BODY_BYTES = 4 * 2**20
MAX_CONNECTIONS = 200
IDLE_SECONDS = 30.0
_FAREWELL_SECONDS = 0.5


def application(hub: Hub, listener: Listener) -> web.Application:
    app = web.Application(middlewares=[guard.guard], client_max_size=MAX_BODY_BYTES)
    pages = _pages(hub)
    app[SITE] = Site(hub, listener, _links(pages), ChangeFeed(hub), Pusher(hub))
    app[guard.NO_PAGE] = no_page
    app.on_response_prepare.append(guard.add_headers)
    app.on_shutdown.append(stream.end_all)
    app.router.add_get("/static/{name}", guard.public(assets.asset))
    for routes in (monitoring.routes, stream.routes, api.routes(hub.host.catalog), *(page.routes for page in pages)):
        app.add_routes(routes)
    presence.add_to(app)
    return app


def _pages(hub: Hub) -> list[Page]:
    """Return all pages in menu order. Plugins' flows come after the place of the home."""
    of_flows = flows.pages(hub.host.catalog, {route.path for page in PAGES for route in page.routes})
    after = PAGES.index(place.page) + 1
    return [*PAGES[:after], *of_flows, *PAGES[after:]]


def _links(pages: Sequence[Page]) -> list[MenuEntry]:
    """Return the menu's entries, each with the role that its page needs."""
    views = {route.path: route.handler for page in pages for route in page.routes if route.method == "GET"}
    links = (page.link for page in pages if page.link)
    return [replace(link, role=guard.role_needed(views[link.path]) or "guest") for link in links]


async def serve(hub: Hub, listener: Listener) -> None:
    """Serve the page and the API until cancelled."""
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    runner = web.AppRunner(
        application(hub, listener),
        access_log=None,
        auto_decompress=False,
        keepalive_timeout=IDLE_SECONDS,
        shutdown_timeout=_FAREWELL_SECONDS,
    )
    await runner.setup()

    def protocol() -> asyncio.Protocol:
        server = runner.server
        return server() if server and len(server.connections) < MAX_CONNECTIONS else _HangUp()

    loop = asyncio.get_running_loop()
    listening = await loop.create_server(protocol, sock=listener.sock.dup(), ssl=listener.tls)
    try:
        await listener.reopening.wait()  # the visitor's next request must wait for the new hub, so accept no more
        listening.close()
        await loop.create_future()
    finally:
        listening.close()
        await runner.cleanup()


class _HangUp(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A client that speaks no HTTP, or leaves in mid-request, is not worth a traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | ConnectionError))
