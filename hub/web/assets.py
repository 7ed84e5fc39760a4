"""The style sheet, the script and the icons. An address holds its file's hash, so browsers keep it for good."""

import hashlib
from importlib import resources

from aiohttp import web

_TYPES = {
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
    "png": "image/png",
    "webmanifest": "application/manifest+json",
}
_FILES = {file.name: file.read_bytes() for file in (resources.files("hub.web") / "static").iterdir()}
URLS = {name: f"/static/{name}?v={hashlib.sha256(body).hexdigest()[:8]}" for name, body in _FILES.items()}
VERSION = hashlib.sha256(repr(sorted(URLS.values())).encode()).hexdigest()[:8]
"""A page that has been open since before an update loads itself again."""


async def asset(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    if name not in _FILES:
        raise web.HTTPNotFound
    kept = {"Cache-Control": "max-age=31536000, immutable"}
    return web.Response(body=_FILES[name], headers=kept | {"Content-Type": _TYPES[name.rpartition(".")[2]]})
