"""The secret URL by which a phone's shortcut says that its owner has come or gone."""

from aiohttp import web

from hub.control.household.people import URL_PREFIX, owner_of
from hub.rate_limit import RateLimit
from hub.web.guard import failure, public
from hub.web.site import GUESS_WINDOW, SITE, limit_on_guesses

_STRANGERS = web.AppKey("presence_strangers", RateLimit)
_CALLERS = web.AppKey("presence_callers", RateLimit)
MAX_CALLS = 20  # a minute, for one person


def add_to(app: web.Application) -> None:
    app[_STRANGERS] = limit_on_guesses()
    app[_CALLERS] = RateLimit(MAX_CALLS, GUESS_WINDOW)
    for method in "GET", "POST":  # a shortcut sends GET unless it is told otherwise
        app.router.add_route(method, URL_PREFIX + "/{secret}/{state:home|away}", _called)


@public
async def _called(request: web.Request) -> web.Response:
    """Wrong calls are counted apart, so that they cannot shut a phone out. The answer tells nothing of the house."""
    hub = request.app[SITE].hub
    name = owner_of(hub, request.match_info["secret"])
    now = hub.clock.now()
    if name is None:
        admitted = request.app[_STRANGERS].admit(now, request.remote or "")
        return failure(404, "UNKNOWN_NAME", "this URL is wrong or revoked") if admitted else _too_often()
    if not request.app[_CALLERS].admit(now, name):
        return _too_often()
    hub.people.url_called(name, request.match_info["state"] == "home")
    await hub.store.save()
    return web.json_response({"noted": request.match_info["state"]})


def _too_often() -> web.Response:
    response = failure(429, "TOO_OFTEN", "wait a minute")
    response.headers["Retry-After"] = f"{GUESS_WINDOW:g}"
    return response
