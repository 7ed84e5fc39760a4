"""Downloading a backup, and going back to one."""

import asyncio
import tempfile
from pathlib import Path

from aiohttp import web

from hub.control.system import backups, restore
from hub.errors import Cause, Refusal
from hub.places import state_dir
from hub.sentences.language import say
from hub.store.backup import MAX_BYTES
from hub.web.page import Page
from hub.web.request_context import RequestContext, attachment
from hub.web.site import MenuEntry

_CHUNK = 2**18
_STALL_SECONDS = 60

page = Page(MenuEntry("Backup", "/backup", "Upkeep", "Download one, or go back to one", "box"))


@page.get("/backup")
async def show(ctx: RequestContext) -> web.Response:
    return await ctx.render("backup.html", **await backups.backups(ctx.hub), kept=backups.KEPT)


@page.post("/backup", again=show)
async def download(ctx: RequestContext) -> web.StreamResponse:
    with ctx.site.alone("a backup or restore"):
        made = await backups.create(ctx.hub)
        response = web.StreamResponse(headers=attachment(made["name"]) | {"Content-Type": "application/zip"})
        response.content_length, path = made["bytes"], Path(made["path"])
        with await asyncio.to_thread(path.open, "rb") as file:
            path.unlink()
            await response.prepare(ctx.request)
            while chunk := await asyncio.to_thread(file.read, _CHUNK):
                await asyncio.wait_for(response.write(chunk), _STALL_SECONDS)
    return response


@page.post("/backup/restore", again=show)
async def from_upload(ctx: RequestContext) -> web.Response:
    with (
        ctx.site.alone("a backup or restore"),
        tempfile.TemporaryDirectory(dir=state_dir(ctx.hub.directory), prefix=".upload-") as folder,
    ):
        path = Path(folder) / "the file"
        try:
            with path.open("wb") as file:
                async for chunk in ctx.upload(MAX_BYTES):
                    await asyncio.to_thread(file.write, chunk)
        except OSError as error:
            raise Refusal(
                Cause.INVALID_FILE, say("the file cannot be taken in: {error}", error=error.strerror or error)
            ) from None
        return await _go_back(ctx, path)


@page.post("/backup/restore-automatic", again=show)
async def from_automatic(ctx: RequestContext) -> web.Response:
    for path in backups.automatic(ctx.hub.directory):
        if path.name == ctx["name"]:
            with ctx.site.alone("a backup or restore"):
                return await _go_back(ctx, path)
    raise Refusal(Cause.UNKNOWN_NAME, say("that backup is no longer kept"))


async def _go_back(ctx: RequestContext, path: Path) -> web.Response:
    staged = await restore.stage(ctx.hub.directory, path)
    done = f"Restored the backup of {staged['made_at'][:16].replace('T', ' ')}."
    return ctx.reopen(" ".join((done, *staged["remarks"])), "/")
