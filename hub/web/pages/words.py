"""A goal from the owner's words: a model drafts it, and the owner reads it and decides."""

from aiohttp import web

from hub.sentences.language import say
from hub.web.page import Page
from hub.web.site import Link
from hub.web.visit import Visit, address

_ABOUT = "Have the model draft a goal"

page = Page(Link("Say it in words", "/ask", "House", _ABOUT, "speech", lambda hub: hub.settings.names_a_model))


@page.get("/ask")
async def form(visit: Visit) -> web.Response:
    return await visit.render("words.html", draft=None)


@page.post("/ask", again=form)
async def draft(visit: Visit) -> web.Response:
    return await visit.render("words.html", draft=await visit.ask("ask", request=visit["request"]))


@page.post("/ask/accept", again=form)
async def accept(visit: Visit) -> web.Response:
    text = visit.form.get("text", "").replace("\r\n", "\n")
    await visit.ask("ask.accept", file=visit["file"], text=text, mark=visit["mark"])
    return visit.done(say("It is active."), address("goals", visit["name"]))
