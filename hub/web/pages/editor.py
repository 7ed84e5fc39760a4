"""A goal file's text: its mistakes in place, a preview, and then activation of exactly what was previewed."""

import re

from aiohttp import web

from hub.control.authoring import editing
from hub.control.results.authoring import SetupResult
from hub.errors import Refusal
from hub.web import previews
from hub.web.page import Page
from hub.web.visit import Visit, address
from hub.words import listing, titled

MAX_SHOWN = 30

page = Page()


@page.get("/files/{file}")
async def open_file(visit: Visit) -> web.Response:
    return await _editor(visit, visit["file"], _typed(visit) if visit.form else editing.read(visit.hub, visit["file"]))


@page.get("/goals/{goal}/edit")
async def open_goal(visit: Visit) -> web.Response:
    version = visit.asked_number("version")
    file, text = await editing.with_version(visit.hub, visit["goal"], version)
    return await (previewed if version else _editor)(visit, file, text)


@page.post("/files/{file}", again=open_file)
async def submit(visit: Visit) -> web.Response:
    file, text, rebind = visit["file"], _typed(visit), "rebind" in visit.form
    preview = await editing.preview(visit.hub, file, text, rebind)
    if "activate" not in visit.form or visit["previewed"] != previews.mark_of(text, preview):
        return await _editor(visit, file, text, preview)
    try:
        result = await editing.activate(visit.hub, file, text, visit["mark"], rebind, actor=visit.actor)
    except Refusal:
        visit.form["mark"] = editing.mark_of(editing.read(visit.hub, file))  # now the owner has been told
        raise
    changed = [each["id"] for each in result["goals"] if each["change"] != "unchanged"]
    done = {"Activated": changed, "Retired": result["gone"]}
    said = [f"{verb} {listing([titled(id) for id in goals])}." for verb, goals in done.items() if goals]
    to = "/" if "welcome" in visit.query else address("goals", changed[0]) if len(changed) == 1 else "/goals"
    return visit.done(" ".join(said) or "Saved. No goal changed.", to)


async def previewed(visit: Visit, file: str, text: str) -> web.Response:
    """The editor, with what this text would do or what is wrong in it."""
    try:
        preview = await editing.preview(visit.hub, file, text)
    except Refusal as refusal:
        visit.reject(refusal)
        preview = None
    return await _editor(visit, file, text, preview)


async def _editor(visit: Visit, file: str, text: str, preview: SetupResult | None = None) -> web.Response:
    lines, path = text.split("\n"), re.escape(str(editing.path_of(visit.hub, file)))
    faults = []
    for error in visit.errors[:MAX_SHOWN]:
        match = re.match(rf"{path}:(\d+): (.*)", error, re.DOTALL)
        number = min(int(match[1]), len(lines)) if match else None
        faults.append({"line": number, "source": number and lines[number - 1], "text": match[2] if match else error})
    notable = (
        [it for it in preview["goals"] if it["change"] != "unchanged" or it["offered"] or it["warnings"]]
        if preview
        else []
    )
    return await visit.render(
        "editor.html",
        file=file,
        text=text,
        rows=min(max(len(lines) + 2, 10), 28),
        mark=visit["mark"] or editing.mark_of(editing.read(visit.hub, file)),
        previewed=preview and previews.mark_of(text, preview),
        faults=faults,
        preview=preview,
        notable=notable,
        replays=preview and await previews.last_week(visit, {str(editing.path_of(visit.hub, file)): text}, preview),
        most=MAX_SHOWN,
    )


def _typed(visit: Visit) -> str:
    return visit.form.get("text", "").replace("\r\n", "\n").removeprefix("\ufeff")
