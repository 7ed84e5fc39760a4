"""A goal from the owner's words: the hub drafts it or asks back, and the owner reads it and decides."""

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit, address

_ABOUT = "Draft a goal from a sentence"
_ANSWER = "answer-"

page = Page(Link("Say it in words", "/ask", "House", _ABOUT, "speech", lambda hub: hub.settings.names_a_model))


@page.get("/ask")
async def form(visit: Visit) -> web.Response:
    return await visit.render("words.html", draft=None, question=None)


@page.post("/ask", again=form)
async def draft(visit: Visit) -> web.Response:
    fields = (name for name in visit.form if name.startswith(_ANSWER))
    answers = {name.removeprefix(_ANSWER): ", ".join(visit.form.getall(name)) for name in fields}
    result = await visit.ask("ask", request=visit["request"], answers=answers)
    if result["question"]:
        return await visit.render("words.html", draft=None, request=visit["request"], **result)
    return await visit.render("words.html", draft=result, question=None)


@page.post("/ask/accept", again=form)
async def accept(visit: Visit) -> web.Response:
    text = visit.form.get("text", "").replace("\r\n", "\n")
    await visit.ask("ask.accept", file=visit["file"], text=text, mark=visit["mark"])
    return visit.done(say("It is active."), address("goals", visit["name"]))
