"""A goal file's text: its mistakes in place, a preview, and then activation of exactly what was previewed."""

import re

from aiohttp import web

from hub.control.authoring import editing
from hub.control.results.authoring import SetupResult
from hub.errors import Refusal
from hub.web import previews
from hub.web.page import Page
from hub.web.request_context import RequestContext, address
from hub.words import listing, titled

MAX_SHOWN = 30

page = Page()


@page.get("/files/{file}")
async def open_file(ctx: RequestContext) -> web.Response:
    return await _editor(ctx, ctx["file"], _typed(ctx) if ctx.form else editing.read(ctx.hub, ctx["file"]))


@page.get("/goals/{goal}/edit")
async def open_goal(ctx: RequestContext) -> web.Response:
    version = ctx.asked_number("version")
    file, text = await editing.with_version(ctx.hub, ctx["goal"], version)
    return await (previewed if version else _editor)(ctx, file, text)


@page.post("/files/{file}", again=open_file)
async def submit(ctx: RequestContext) -> web.Response:
    file = ctx["file"]
    text = _typed(ctx)
    rebind = "rebind" in ctx.form
    preview = await editing.preview(ctx.hub, file, text, rebind)
    if "activate" not in ctx.form or ctx["previewed"] != previews.mark_of(text, preview):
        return await _editor(ctx, file, text, preview)
    try:
        result = await editing.activate(ctx.hub, file, text, ctx["mark"], rebind, actor=ctx.actor)
    except Refusal:
        ctx.form["mark"] = editing.mark_of(editing.read(ctx.hub, file))  # now the owner has been told
        raise
    changed = [goal["id"] for goal in result["goals"] if goal["change"] != "unchanged"]
    done = {"Activated": changed, "Retired": result["gone"]}
    said = [f"{verb} {listing([titled(id) for id in goals])}." for verb, goals in done.items() if goals]
    to = "/" if "welcome" in ctx.query else address("goals", changed[0]) if len(changed) == 1 else "/goals"
    return ctx.done(" ".join(said) or "Saved. No goal changed.", to)


async def previewed(ctx: RequestContext, file: str, text: str) -> web.Response:
    """The editor, with what this text would do or what is wrong in it."""
    try:
        preview = await editing.preview(ctx.hub, file, text)
    except Refusal as refusal:
        ctx.reject(refusal)
        preview = None
    return await _editor(ctx, file, text, preview)


async def _editor(ctx: RequestContext, file: str, text: str, preview: SetupResult | None = None) -> web.Response:
    lines = text.split("\n")
    path = re.escape(str(editing.path_of(ctx.hub, file)))
    faults = []
    for error in ctx.errors[:MAX_SHOWN]:
        match = re.match(rf"{path}:(\d+): (.*)", error, re.DOTALL)
        number = min(int(match[1]), len(lines)) if match else None
        faults.append({"line": number, "source": number and lines[number - 1], "text": match[2] if match else error})
    notable = (
        [goal for goal in preview["goals"] if goal["change"] != "unchanged" or goal["offered"] or goal["warnings"]]
        if preview
        else []
    )
    return await ctx.render(
        "editor.html",
        file=file,
        text=text,
        rows=min(max(len(lines) + 2, 10), 28),
        mark=ctx["mark"] or editing.mark_of(editing.read(ctx.hub, file)),
        previewed=preview and previews.mark_of(text, preview),
        faults=faults,
        preview=preview,
        notable=notable,
        replays=preview and await previews.last_week(ctx, {str(editing.path_of(ctx.hub, file)): text}, preview),
        most=MAX_SHOWN,
    )


def _typed(ctx: RequestContext) -> str:
    return ctx.form.get("text", "").replace("\r\n", "\n").removeprefix("\ufeff")
